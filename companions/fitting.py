"""Torch networks and scikit-learn classifiers behind one call. Torch is imported only for a network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from sys import modules
from typing import Any

import numpy as np

from stroke_eit.companions.declaration import CompanionMethod, Rows, TrainingSet

ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Fitted:
    original: Any

    @classmethod
    def of(cls, method: CompanionMethod, training_set: TrainingSet) -> "Fitted":
        fit: Callable[[TrainingSet], Any] = resolve_name(method.fit)
        if torch := modules.get("torch"):
            torch.manual_seed(training_set.seed)
        return cls(fit(training_set))

    @property
    def is_network(self) -> bool:
        return not hasattr(self.original, "predict_proba")

    def outputs(self, rows: Rows) -> Rows:
        if not self.is_network:
            return self.original.predict_proba(rows)
        from stroke_eit.training.learning.loop import predict

        return predict(self.original, rows, ROWS_AT_ONCE)

    def behind(self, front: str) -> "Fitted":
        from torch.nn import Sequential

        return Fitted(Sequential(frozen(front).original, self.original))

    def outputs_by_case(self, cases: Sequence[Rows]) -> list[Rows]:
        return np.split(self.outputs(np.concatenate(cases)), np.cumsum([len(rows) for rows in cases[:-1]]))


@cache
def frozen(front: str) -> Fitted:
    return Fitted(resolve_name(front)())
