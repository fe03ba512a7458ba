"""The paper's noise. Its section 3.1 adds it to the DN matrix, and its section 5 also to the ND matrix."""

from typing import Literal, NamedTuple

import numpy as np

from stroke_eit.arrays import Reals


class Noise(NamedTuple):
    power: int
    """Its spectral norm is 10^power of the matrix's."""
    matrix: Literal["DN", "ND"] | None

    def __str__(self) -> str:
        return f"1e{self.power}" + (f" on {self.matrix}" if self.matrix else "")

    def added(self, dn: Reals, rng: np.random.Generator) -> Reals:
        return perturbed(dn, 10.0**self.power, self.matrix, rng) if self.matrix else dn


# At 1e-5 the paper adds nothing: that is its name for the error of its finite elements.
NOISES = (Noise(-5, None), Noise(-3, "DN"), Noise(-3, "ND"), Noise(-2, "DN"), Noise(-2, "ND"))


def perturbed(dn: Reals, level: float, matrix: Literal["DN", "ND"], rng: np.random.Generator) -> Reals:
    """Equation (14), for a stack of DN matrices. The noise is not symmetric."""
    clean, noise = np.linalg.inv(dn) if matrix == "ND" else dn, rng.normal(size=dn.shape)
    sizes = [np.linalg.norm(each, 2, axis=(1, 2), keepdims=True) for each in (clean, noise)]
    noisy = clean + level * noise * sizes[0] / sizes[1]
    return np.linalg.inv(noisy) if matrix == "ND" else noisy
