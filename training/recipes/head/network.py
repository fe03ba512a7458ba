"""The network of a head model, and what it learns."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from stroke_eit.edge.features.head import HeadFeatures
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.manifest import DISTANCE, LOG_ML, OUTPUTS
from stroke_eit.edge.verdicts.verdict import BLEED, NONE
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.network import Network
from stroke_eit.training.learning.objective import Objective
from stroke_eit.training.recipes.head.conditions import TAUGHT_AXES

BOUND = 6.0  # standard deviations; stranger inputs level off
SIDED_WEIGHT, VOLUME_WEIGHT = 0.5, 0.3
# Simulated volumes have a median of 22 mL. Weighed by this power they have that of real bleeds, 14 mL.
VOLUME_POWER = -0.6


class Gated(nn.Module):
    """The gate is bounded, or products of products could overflow in training."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate, self.value, self.output = (nn.Linear(width, width) for _ in range(3))
        nn.init.zeros_(self.output.weight)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.output(torch.tanh(self.gate(x)) * self.value(x))


class HeadNetwork(Network):
    """Gives `OUTPUTS`. While it trains, it also guesses the leading axes of the lesion's own signal."""

    centre: Tensor
    scale: Tensor

    def __init__(self, features: HeadFeatures, mode: Mode, width: int, depth: int) -> None:
        super().__init__()
        estimates = features.estimates(mode)
        self.signal = estimates * len(features.rows(features.lesions))
        self.misfits = slice(self.signal, self.signal + estimates)
        self.plain = (
            self.misfits.stop + 6 * (mode != "single") + features.shown_axes + len(features.strengths) + 3
        )
        inputs = self.plain + features.vhed
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))
        first, last = nn.Linear(inputs + 1, width), nn.Linear(width, len(OUTPUTS) - 1 + TAUGHT_AXES)
        nn.init.zeros_(first.weight[:, self.plain : inputs])  # inputs that few rows have start out harmless
        self.body = nn.Sequential(first, *(Gated(width) for _ in range(depth)), last)

    def prepare(self, examples: Examples) -> None:
        """A lesion's axis is scaled by its spread in healthy heads, and counts less if it is faint."""
        values = torch.tensor(examples.values)
        healthy = values[torch.tensor((examples.label == NONE) & (np.abs(examples.snr_db - 60) < 8))]
        healthy = healthy if len(healthy) > 20 else values
        self.centre[: self.plain] = healthy.median(dim=0).values[: self.plain]
        self.scale[:] = 1 / values.std(dim=0).clamp(min=0.1)
        seen, spread = (
            1.5 * (each - self.centre).abs().median(dim=0).values + 1e-6 for each in (values, healthy)
        )
        signal = slice(self.signal)
        self.scale[signal] = (seen[signal] / seen[signal].max()).sqrt() / spread[signal]
        if len(vhed := values[values[:, self.plain :].any(dim=1), self.plain :]) > 1:
            self.scale[self.plain :] = 0.25 / (vhed.std(dim=0) + 1e-6)

    def forward(self, features: Tensor) -> Tensor:
        x = (features - self.centre) * self.scale
        # Lesions span decades, so a large one is shown by its shape and the logarithm of its size.
        size = (1 + x[:, : self.signal].square().mean(dim=1, keepdim=True)).sqrt()
        rest = BOUND * torch.tanh(x[:, self.signal :] / BOUND)
        outputs = self.body(
            torch.cat([1.5 * x[:, : self.signal] / size, rest, 2 * size.log()], dim=1)
        ).float()
        distance = features[:, self.misfits.stop - 1 : self.misfits.stop]
        end = None if self.training else len(OUTPUTS) - 1
        return torch.cat([outputs[:, :DISTANCE], distance, outputs[:, DISTANCE:end]], dim=1)


@dataclass(frozen=True)
class SidedObjective(Objective):
    """Adds the odds of a bleed against ischemia, given the lesion's side, and more weight on its volume."""

    def __call__(
        self, outputs: Tensor, label: Tensor, covered: Tensor, left: Tensor, ml: Tensor, extra: Tensor
    ) -> Tensor:
        usual, sided, taught = outputs.tensor_split([LOG_ML + 1, len(OUTPUTS)], dim=1)
        odds = torch.where(left == 1, sided[:, 0], sided[:, 1])
        misses = binary_cross_entropy_with_logits(odds, (label == BLEED).float(), reduction="none")
        loss = super().__call__(torch.cat([usual, taught], dim=1), label, covered, left, ml, extra)
        volumes = ml.nan_to_num(1)
        off = (outputs[:, LOG_ML] - volumes.log()).abs() * (volumes / 14) ** VOLUME_POWER
        return (
            loss
            + SIDED_WEIGHT * (misses * left.isfinite()).mean()
            + VOLUME_WEIGHT * (off * ml.isfinite()).mean()
        )
