"""What an EIT network learns from its examples: the class, and where it has outputs for them, the lesion."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, smooth_l1_loss

from stroke_eit.edge.verdicts.manifest import LEFT_LOGIT, LOG_ML
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.loop import Columns

AUXILIARY_WEIGHT = 0.3


def columns(examples: Examples) -> Columns:
    rows = examples if examples.finite.all() else examples[examples.finite]
    return rows.values, rows.label, rows.covered, rows.left, rows.ml, rows.extra


@dataclass(frozen=True)
class Objective:
    """The loss for `columns`."""

    faint_weight: float = 1.0
    """The weight of a lesion that the verdict does not cover, or that is under `faint_ml`."""
    faint_ml: float = 0.0

    def __call__(
        self, outputs: Tensor, label: Tensor, covered: Tensor, left: Tensor, ml: Tensor, extra: Tensor
    ) -> Tensor:
        weight = torch.where(covered & ~(ml < self.faint_ml), 1.0, self.faint_weight)
        loss = (weight * cross_entropy(outputs[:, :3], label, reduction="none")).mean()
        if outputs.shape[1] <= LEFT_LOGIT:
            return loss
        side = binary_cross_entropy_with_logits(outputs[:, LEFT_LOGIT], left.nan_to_num(), reduction="none")
        targets = torch.column_stack([ml.log(), extra])[:, : outputs.shape[1] - LOG_ML]
        guesses = outputs[:, LOG_ML : LOG_ML + targets.shape[1]]
        misses = smooth_l1_loss(guesses, targets.nan_to_num(), reduction="none")
        auxiliary = (side * left.isfinite()).mean() + (misses * targets.isfinite()).mean()
        return loss + AUXILIARY_WEIGHT * auxiliary
