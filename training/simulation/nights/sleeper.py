"""A head at rest, and how its readings move when its tissues and electrodes do."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from stroke_eit.arrays import Floats, Reals
from stroke_eit.edge.imaging.tables import CELL_MM

TISSUE_WANDER, SCALP_WANDER, PULSE = 0.01, 0.01, 0.001
SCALP_MM = 30.0
"""The distance over which the scalp's wander loses all but 1/e of its correlation."""
TURN_PER_MM = 0.1 / 70
"""The gradient of the CSF's log conductivity that lying on one side gives."""


@dataclass(frozen=True, eq=False)
class Sleeper:
    """In ohms. Rows run over the pairs `np.triu_indices(electrodes, 1)`."""

    resistance: Reals
    """(electrodes, electrodes)"""
    wander: Reals
    """(rows, pairs): the independent slow changes of the tissues, one standard deviation each."""
    pulse: Reals
    """(pairs,): the amplitude of pulse and of breath."""
    lying: Reals
    """(3, pairs): what lying towards x, y and z adds."""
    slides: Reals
    """(electrodes, directions, electrodes): what a millimetre adds to an electrode's own pairs."""

    @classmethod
    def of(cls, solved: Any, electrodes: ArrayLike | None = None) -> "Sleeper":
        """From a benchmark's `SolvedHead`, on some of its electrodes."""
        chosen = np.arange(len(solved.resistance)) if electrodes is None else np.asarray(electrodes)
        scalp = solved.scalp_centres_mm, pairs_of(solved.scalp_slopes, chosen)
        return cls.of_slopes(
            solved.resistance[np.ix_(chosen, chosen)],
            pairs_of(solved.tissue_slopes, chosen),
            scalp,
            pairs_of(solved.csf_gradient, chosen),
            solved.place_slopes[chosen][..., chosen],
        )

    @classmethod
    def of_fields(cls, fields: Any) -> "Sleeper":
        """From what any head's `solve` returns."""
        (scalp_mm, _, scalp), (csf_mm, _, csf) = (fields.blocks([each], CELL_MM) for each in ("scalp", "csf"))
        tissues, gradient = pairs_of(fields.tissue_slopes()), csf_mm.T @ pairs_of(csf)
        return cls.of_slopes(
            fields.resistance, tissues, (scalp_mm, pairs_of(scalp)), gradient, fields.place_slopes()
        )

    @classmethod
    def of_slopes(
        cls, resistance: Reals, tissues: Reals, scalp: tuple[Reals, Reals], csf_gradient: Reals, slides: Reals
    ) -> "Sleeper":
        """Slopes are by log conductivity: of the five tissues, of blocks of scalp, and of CSF per mm."""
        centres, blocks = scalp[0], gauged(scalp[1])
        correlation = np.exp(-cdist(centres, centres, "sqeuclidean") / SCALP_MM**2)
        field = root(blocks.T @ correlation @ blocks, 1e-8)
        wander = np.vstack([TISSUE_WANDER * tissues, SCALP_WANDER * field])
        return cls(
            resistance, wander, PULSE * tissues[[0, 3, 4]].sum(axis=0), TURN_PER_MM * csf_gradient, slides
        )


def pairs_of(matrices: Floats, electrodes: ArrayLike | None = None) -> Reals:
    """(..., electrodes, electrodes) to (..., pairs), on some of the electrodes."""
    chosen = np.arange(matrices.shape[-1]) if electrodes is None else np.asarray(electrodes)
    a, b = np.triu_indices(len(chosen), 1)
    return matrices[..., chosen[a], chosen[b]].astype(float)


def matrix_of(pairs: Floats) -> Reals:
    """(pairs,) to a symmetric matrix with nothing on its diagonal."""
    matrix = np.zeros((_electrodes(pairs),) * 2)
    matrix[np.triu_indices(len(matrix), 1)] = pairs
    return matrix + matrix.T


def gauged(pairs: Floats) -> Reals:
    """Four-electrode channels cannot see a_i + a_j added to each pair, so this removes all of that form."""
    a, b = np.triu_indices(_electrodes(pairs), 1)
    unit = np.eye(b[-1] + 1)
    unseen = np.linalg.qr(unit[a] + unit[b])[0]
    return pairs - pairs @ unseen @ unseen.T


def root(covariance: Reals, smallest: float) -> Reals:
    """Rows R with R' R = covariance, the largest first, down to that share of the largest variance."""
    variances, vectors = np.linalg.eigh(covariance)
    kept = np.flatnonzero(variances > smallest * variances[-1])[::-1]
    return (vectors[:, kept] * np.sqrt(variances[kept])).T


def _electrodes(pairs: Floats) -> int:
    return round((2 * pairs.shape[-1]) ** 0.5 + 0.5)
