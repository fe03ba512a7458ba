"""The network for `belt` features, which stored bundles and the study of McDermott et al. use."""

import numpy as np
import torch
from torch import Tensor, nn

from stroke_eit.arrays import Indices, Singles
from stroke_eit.edge.features.belt import CONTEXT, BeltFeatures, deep_modes
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.manifest import DISTANCE, LEFT_LOGIT, LOG_ML
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.network import Network
from stroke_eit.training.recipes.head.mirrors import mirrors
from stroke_eit.training.recipes.head.network import BOUND, Gated

RELEASED_SIZES: dict[Mode, tuple[int, int]] = {
    "single": (128, 4),
    "two_frequency": (128, 4),
    "change": (96, 3),
}
BASELINE_AXES = 32


class BeltNetwork(Network):
    """Its extra outputs guess what the lesion adds to the deep modes. They serve training alone."""

    centre: Tensor
    scale: Tensor
    strangeness: Tensor
    sources: Tensor
    signs: Tensor

    def __init__(self, features: BeltFeatures, mode: Mode, width: int, depth: int) -> None:
        super().__init__()
        scan = len(features.scan.axes)
        # A change is judged from the head's broad build alone, so that an unfamiliar head can be followed.
        build = min(BASELINE_AXES, scan) if mode == "change" else scan
        sources, signs = (np.delete(each, np.s_[build:scan], axis=1) for each in _views(features, mode))
        self.register_buffer("sources", torch.tensor(sources), persistent=False)
        self.register_buffer("signs", torch.tensor(signs), persistent=False)
        inputs = sources.shape[1]
        self.vhed, self.axes = features.vhed, inputs - features.vhed - CONTEXT - features.electrodes
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))
        # Real heads will differ from simulated ones, so a strange scan counts less than a strange difference.
        weights = torch.tensor([0.1] * build + [1.0] * (self.axes - build))
        self.register_buffer("strangeness", nn.functional.pad(weights**2 / scan, (0, inputs - self.axes)))
        outputs = LOG_ML + len(deep_modes(features.electrodes, features.deep_orders))
        first = nn.Linear(inputs, width)
        nn.init.zeros_(first.weight[:, self.axes :])  # inputs that few rows have start out harmless
        self.body = nn.Sequential(first, *(Gated(width) for _ in range(depth)), nn.Linear(width, outputs))

    def prepare(self, examples: Examples) -> None:
        """The axes come standardised. This sees to the VHED coefficients and the two scales."""
        values, loose = (
            torch.tensor(examples.values)[:, self.sources[0]],
            slice(self.axes, self.axes + self.vhed + 2),
        )
        values = values[values[:, self.axes] != 0, loose]
        self.centre[self.axes + self.vhed] = values[:, self.vhed].mean()
        self.scale[loose] = 1 / (values.std(dim=0) + 1e-6)
        self.scale[self.axes : self.axes + self.vhed] /= 4

    def forward(self, features: Tensor) -> Tensor:
        """Once trained, it averages its answers for the head and the head's three mirror images."""
        if self.training:
            return self._answer(features.index_select(1, self.sources[0]))
        views = features.index_select(1, self.sources.flatten()) * self.signs.flatten()
        answers = self._answer(views.reshape(-1, len(self.scale))).reshape(len(features), 4, -1)
        mean = answers[..., : LOG_ML + 1].mean(dim=1)
        left = (answers[..., LEFT_LOGIT] * torch.tensor([1.0, -1, 1, -1])).mean(dim=1, keepdim=True)
        return torch.cat([mean[:, :LEFT_LOGIT], left, mean[:, LOG_ML:]], dim=1)

    def _answer(self, view: Tensor) -> Tensor:
        x = (view - self.centre) * self.scale
        distance = (x.square() * self.strangeness).sum(dim=1, keepdim=True).sqrt()
        outputs = self.body(BOUND * torch.tanh(x / BOUND)).float()
        return torch.cat([outputs[:, :DISTANCE], distance, outputs[:, DISTANCE:]], dim=1)


def _views(features: BeltFeatures, mode: Mode) -> tuple[Indices, Singles]:
    """For each mirror, the feature that each input comes from, and its sign. Mirror images have no VHED."""
    spreads = [features.scan, *([features.differences[mode]] if mode != "single" else [])]
    sources, signs = [], []
    for index, mirror in enumerate(mirrors(features.electrodes)):
        fixed = np.concatenate(
            [*map(mirror.parity, spreads), np.full(features.vhed, index == 0), np.ones(CONTEXT)]
        )
        sources.append(np.r_[: len(fixed), len(fixed) + mirror.electrodes])
        signs.append(np.r_[fixed, np.ones(features.electrodes)])
    return np.array(sources), np.array(signs, np.float32)
