"""Whether a case resembles those that a model was trained on. A classifier answers anything with confidence.

Each class is a Gaussian cloud of the companion's descriptors, which no classifier has a part in.
"""

from collections.abc import Sequence

import msgspec
import numpy as np

from stroke_eit.arrays import Indices, Reals
from stroke_eit.companions.declaration import Rows

PRIOR_ROWS = 20  # the weight of the assumption that descriptors are independent, which steadies a small set
SMALLEST_SPREAD = 0.01  # descriptors are shares and logarithms, in which less is no real difference
FAMILIAR = 0.975  # the share of held-out cases that the limit lets through, at least
MARGIN = 1.1


class Cloud(msgspec.Struct, frozen=True):
    centre: list[float]
    whitening: list[list[float]]

    @classmethod
    def around(cls, cases: Sequence[Rows]) -> "Cloud":
        rows = np.concatenate(cases).astype(float)
        centred = rows - rows.mean(axis=0)
        prior = np.diag(rows.var(axis=0) + SMALLEST_SPREAD**2)
        covariance = (centred.T @ centred + PRIOR_ROWS * prior) / (len(rows) + PRIOR_ROWS)
        return cls(rows.mean(axis=0).tolist(), np.linalg.inv(np.linalg.cholesky(covariance)).T.tolist())

    def distances(self, rows: Rows) -> Reals:
        """Mahalanobis's, for each descriptor: near 1 for rows like the cloud's own."""
        return np.sqrt(np.mean(((rows - self.centre) @ self.whitening) ** 2, axis=1))


def clouds(cases: Sequence[Rows], labels: Indices) -> list[Cloud]:
    """One for each label that occurs, in order."""
    members = (np.flatnonzero(labels == each).tolist() for each in np.unique(labels))
    return [Cloud.around([cases[index] for index in each]) for each in members]


def distance(rows: Rows, among: Sequence[Cloud]) -> float:
    """From a case's strangest part to the cloud nearest that part, since a finding may lie in any part."""
    return float(np.min([cloud.distances(rows) for cloud in among], axis=0).max(initial=0))


def distance_limit(held_out: Reals) -> float:
    """Never under 1, which is what a cloud expects of its own cases."""
    return MARGIN * max(float(np.quantile(held_out, FAMILIAR, method="higher")), 1.0)


class NoveltyCheck(msgspec.Struct, frozen=True):
    clouds: list[Cloud]
    """One for each class."""
    limit: float

    def doubt(self, rows: Rows, without: int | None) -> str:
        """Empty if the case resembles the classes other than `without`."""
        far = distance(rows, [cloud for label, cloud in enumerate(self.clouds) if label != without])
        if far <= self.limit:
            return ""
        return f"it is unlike the model's training cases (distance {far:.1f}, limit {self.limit:.1f})"
