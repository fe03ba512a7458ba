"""One line of results.json: a model on a test set, beside what the paper reports."""

from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from stroke_eit.training.learning.metrics import Mask, share


class Published(NamedTuple):
    accuracy: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    deviation: float | None = None


UNPUBLISHED = Published()


class Row(msgspec.Struct, frozen=True, kw_only=True):
    """Measured figures are means over the repeats. A bleed is the positive class."""

    paper: str
    study: str
    model: str
    input: str
    test_set: str
    noise: str
    published: float | None
    """The paper's accuracy."""
    accuracy: float
    sensitivity: float
    specificity: float
    published_sensitivity: float | None
    published_specificity: float | None
    deviation: float | None
    """The standard deviation of the accuracy over the repeats."""
    published_deviation: float | None
    interval: tuple[float, float]
    """95%, for the accuracy. It counts each subject once."""
    cases: int
    repeats: int

    @classmethod
    def of(
        cls,
        bleed: Mask,
        called: ArrayLike,
        published: Published = UNPUBLISHED,
        subjects: NDArray[np.intp] | None = None,
        **names: str,
    ) -> "Row":
        """`called` is (cases,) or (repeats, cases): true where the model says bleed.

        `names` are the first six fields. Without `subjects`, every case is a subject of its own.
        """
        right = np.atleast_2d(called) == bleed
        accuracy = share(right.ravel(), np.arange(len(bleed)) if subjects is None else subjects)
        assert accuracy, "a test set has cases"
        return cls(
            **names,
            published=published.accuracy,
            accuracy=accuracy["value"],
            sensitivity=round(float(right[:, bleed].mean()), 4),
            specificity=round(float(right[:, ~bleed].mean()), 4),
            published_sensitivity=published.sensitivity,
            published_specificity=published.specificity,
            deviation=round(float(right.mean(axis=1).std(ddof=1)), 4) if len(right) > 1 else None,
            published_deviation=published.deviation,
            interval=(accuracy["low"], accuracy["high"]),
            cases=len(bleed),
            repeats=len(right),
        )
