"""Labelled feature rows: what a recipe makes, and what training, calibration and metrics consume."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stroke_eit.edge.features.base import Features


@dataclass(frozen=True, eq=False)
class Examples:
    """Every field has one entry per row."""

    values: NDArray[np.float32]
    snr_db: NDArray[np.float64]
    change: NDArray[np.float64]
    lost: NDArray[np.intp]
    label: NDArray[np.intp]
    """An index into `stroke_eit.edge.verdicts.verdict.CLASSES`."""
    covered: NDArray[np.bool_]
    """False for a lesion too faint for the verdict to speak for. It is trained on, but sets no threshold."""
    subject: NDArray[np.intp]
    """Rows of one tank or head share this, and count once towards confidence."""
    kind: NDArray[np.str_]
    stratum: NDArray[np.str_]
    """The sensitivity is held in each stratum, not only on average."""
    left: NDArray[np.float32]
    """1 for a lesion on the left, 0 on the right, otherwise NaN."""
    ml: NDArray[np.float32]
    extra: NDArray[np.float32]
    """(rows, k): further targets for the outputs that follow `LOG_ML`; NaN where there is none."""

    @classmethod
    def of(
        cls,
        features: Features,
        *,
        label: ArrayLike,
        subject: ArrayLike,
        lost: ArrayLike = 0,
        covered: ArrayLike = True,
        kind: ArrayLike = "",
        stratum: ArrayLike = "",
        left: ArrayLike = np.nan,
        ml: ArrayLike = np.nan,
        extra: ArrayLike = (),
    ) -> Examples:
        """A single value stands for every row."""
        rows = len(features.values)

        def column(value: ArrayLike, dtype: type) -> Any:
            return np.broadcast_to(np.asarray(value, dtype), rows)

        return cls(
            *features,
            lost=column(lost, int),
            label=column(label, int),
            covered=column(covered, bool),
            subject=column(subject, int),
            kind=column(kind, str),
            stratum=column(stratum, str),
            left=column(left, np.float32),
            ml=column(ml, np.float32),
            extra=np.asarray(extra, np.float32).reshape(rows, np.size(extra) // rows),
        )

    @classmethod
    def join(cls, parts: Iterable[Examples]) -> Examples:
        columns = zip(*(part.columns().values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def columns(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getitem__(self, rows: Any) -> Examples:
        return Examples(*(column[rows] for column in self.columns().values()))

    def __len__(self) -> int:
        return len(self.label)

    @property
    def finite(self) -> NDArray[np.bool_]:
        """The rows that reach the network. The device answers `bad_signal` to the others."""
        return np.isfinite(self.values.sum(axis=1))
