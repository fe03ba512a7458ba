"""The head's network: gated residual layers, whose products can undo how nuisances combine."""

import numpy as np
import torch
from torch import Tensor, nn

from edge.features.belt import CONTEXT, VHED, BeltFeatures, deep_modes
from edge.manifest import DISTANCE, LEFT_LOGIT, LOG_ML
from edge.verdict import Mode
from training.examples import Examples
from training.head.mirrors import mirrors
from training.network import Network

BOUND = 6.0  # standard deviations; stranger inputs level off
BASELINE_AXES = 32


class Gated(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.widen, self.narrow = nn.Linear(width, 2 * width), nn.Linear(width, width)
        nn.init.zeros_(self.narrow.weight)

    def forward(self, x: Tensor) -> Tensor:
        gate, value = self.widen(x).chunk(2, dim=1)
        return x + self.narrow(nn.functional.silu(gate) * value)


class BeltNetwork(Network):
    """Its extra outputs guess what the lesion adds to the deep modes. They serve training alone."""

    centre: Tensor
    scale: Tensor
    strangeness: Tensor
    turns: Tensor
    shifts: Tensor

    def __init__(self, features: BeltFeatures, mode: Mode, width: int, depth: int) -> None:
        super().__init__()
        scan, difference = len(features.scan.axes), features.differences.get(mode)
        # A change is judged from the head's broad build alone, so that an unfamiliar head can be followed.
        self.unused = slice(min(BASELINE_AXES, scan) if mode == "change" else scan, scan)
        self.axes = self.unused.start + (len(difference.axes) if difference else 0)
        inputs = self.axes + VHED + CONTEXT + features.electrodes
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))
        # Real heads will differ from simulated ones, so a strange scan counts less than a strange difference.
        weights = torch.tensor([0.1] * self.unused.start + [1.0] * (self.axes - self.unused.start))
        self.register_buffer("strangeness", nn.functional.pad(weights**2 / scan, (0, inputs - self.axes)))
        spreads = [features.scan, difference] if difference else [features.scan]
        maps = zip(
            *(mirror.of_features(spreads) for mirror in mirrors(features.electrodes)[1:3]), strict=True
        )
        for name, arrays in zip(("turns", "shifts"), maps, strict=True):
            self.register_buffer(name, torch.tensor(np.array(arrays, np.float32)), persistent=False)
        outputs = LOG_ML + len(deep_modes(features.electrodes))
        first = nn.Linear(inputs, width)
        nn.init.zeros_(first.weight[:, self.axes :])  # inputs that few rows have start out harmless
        self.body = nn.Sequential(first, *(Gated(width) for _ in range(depth)), nn.Linear(width, outputs))

    def prepare(self, examples: Examples) -> None:
        """The axes come standardised. This sees to the VHED coefficients and the two scales."""
        values, loose = self._used(torch.tensor(examples.values)), slice(self.axes, self.axes + VHED + 2)
        values = values[values[:, self.axes] != 0, loose]
        self.centre[self.axes + VHED] = values[:, VHED].mean()
        self.scale[loose] = 1 / (values.std(dim=0) + 1e-6)
        self.scale[self.axes : self.axes + VHED] /= 4

    def forward(self, features: Tensor) -> Tensor:
        """Once trained, it averages its answers for the head and the head's three mirror images."""
        if self.training:
            return self._answer(features)
        views = features
        for mirror in range(2):
            views = torch.cat([views, nn.functional.linear(views, self.turns[mirror], self.shifts[mirror])])
        own, across, along, both = self._answer(views).reshape(4, features.shape[0], -1).unbind()
        mean, lean = (own + across + along + both) / 4, (own - across + along - both) / 4
        left, volume = lean[:, LEFT_LOGIT:LOG_ML], mean[:, LOG_ML : LOG_ML + 1]
        return torch.cat([mean[:, :LEFT_LOGIT], left, volume], dim=1)

    def _answer(self, features: Tensor) -> Tensor:
        x = (self._used(features) - self.centre) * self.scale
        distance = (x.square() * self.strangeness).sum(dim=1, keepdim=True).sqrt()
        outputs = self.body(BOUND * torch.tanh(x / BOUND)).float()
        return torch.cat([outputs[:, :DISTANCE], distance, outputs[:, DISTANCE:]], dim=1)

    def _used(self, features: Tensor) -> Tensor:
        if self.unused.start == self.unused.stop:
            return features
        return torch.cat([features[:, : self.unused.start], features[:, self.unused.stop :]], dim=1)
