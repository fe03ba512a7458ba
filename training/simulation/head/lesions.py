"""Bleeds and ischemia. A lesion takes the nearest grey and white matter, and its volume is what it takes."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from stroke_eit.arrays import Indices, Reals
from stroke_eit.edge.kernel import kernel
from stroke_eit.errors import InputError
from stroke_eit.training.simulation.head.fem.mesh import QUARTERS, HeadMesh

HARD_BLEEDS = ("deep", "midline", "below the belt", "subdural", "bilateral", "inside ischemia")
KINDS = ("ischemia", "bleed", "displacing", *HARD_BLEEDS)
MILLILITRES = 5, 100
LARGEST_ML = 300
MIRROR = np.array([-1, 1, 1])
BASAL_GANGLIA_MM = np.array([22, 6, 0])  # where about half of all bleeds start
LOWEST_LOBAR_MM = -28


@dataclass(frozen=True, eq=False)
class Lesion:
    """A lesion of one of `KINDS`, of `ml` millilitres, round `centre_mm` in the head frame.

    A `displacing` bleed also drives out half its volume of CSF.
    """

    kind: str
    ml: float
    centre_mm: ArrayLike
    metric: Reals = field(default_factory=lambda: np.eye(3))
    """Distances are measured through this matrix, which stretches the lesion."""
    surround: float = 2.0
    """For a bleed `inside ischemia`, the volume of both over its own."""

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"there is no lesion {self.kind!r}; choose from {', '.join(KINDS)}")
        if not 0 < self.ml <= LARGEST_ML:
            raise InputError(f"a lesion has over 0 and up to {LARGEST_ML} mL, not {self.ml:g}")


class Inclusion(NamedTuple):
    """One compact part of a lesion."""

    blood: bool
    elements: Indices
    filled: Reals
    """The share of each element."""
    axes: Reals
    """(3, 3): its principal directions, as rows."""
    depolarisation: Reals
    """(3,): along each, as for the ellipsoid of the same moments. A ball has 1/3."""


class Brain:
    """Places lesions in one head. `matter` is the share of each element that is grey or white."""

    def __init__(self, mesh: HeadMesh, matter: Reals) -> None:
        self._elements = inside = mesh.topology.brain
        self._points = (QUARTERS @ mesh.points[mesh.topology.tets[inside]]).reshape(-1, 3)
        self._ml = (mesh.volumes[inside] * matter[inside]).repeat(4) / 4e3 + 1e-9
        self._cortex = mesh.points[mesh.topology.cortex]
        self._radii = np.linalg.norm(self._cortex, axis=1)
        self._outwards = self._cortex / self._radii[:, None]

    def cortex(self, direction: Reals) -> Reals:
        """Where the ray from the head's centre leaves the brain."""
        return direction / np.linalg.norm(direction) * self._radii[(self._outwards @ direction).argmax()]

    def draw(self, kind: str, rng: Generator, clinical: bool) -> Lesion:
        """Unless it is `clinical`, a ball in the upper and outer half of the brain, as in the ellipsoids."""
        ml, centre = float(np.exp(rng.uniform(*np.log(MILLILITRES)))), self._centre(kind, rng, clinical)
        stretch = np.exp(clinical * rng.uniform(-0.3, 0.3, (3, 1)))
        return Lesion(kind, ml, centre, stretch * Rotation.random(rng=rng).as_matrix(), rng.uniform(1.5, 3))

    def inclusions(self, lesion: Lesion) -> list[Inclusion]:
        kind, ml, centre = lesion.kind, lesion.ml, np.asarray(lesion.centre_mm, float)
        if centre.any() and not np.linalg.norm(centre) <= 1.02 * np.linalg.norm(self.cortex(centre)):
            raise InputError(
                f"the lesion's centre, {', '.join(f'{x:g}' for x in centre)} mm, is outside the brain"
            )
        if kind == "bilateral":
            return [
                self._nearest(True, self._distances(lesion, at), ml / 2) for at in (centre, centre * MIRROR)
            ]
        distances = self._distances(lesion, centre)
        core = self._nearest(kind != "ischemia", distances, ml)
        if kind != "inside ischemia":
            return [core]
        # The blood's own ischemia is taken back, as a negative share.
        spared = core._replace(blood=False, filled=-core.filled)
        return [core, spared, self._nearest(False, distances, lesion.surround * ml)]

    def _centre(self, kind: str, rng: Generator, clinical: bool) -> Reals:
        if clinical and kind not in HARD_BLEEDS:
            if rng.random() < 0.45:
                centre = rng.normal(BASAL_GANGLIA_MM, (5, 13, 7)) * (MIRROR if rng.random() < 0.5 else 1)
                return centre * min(1, 0.9 * np.linalg.norm(self.cortex(centre)) / np.linalg.norm(centre))
            while True:
                centre = self.cortex(rng.normal(size=3)) * rng.uniform(0.5, 0.95)
                if centre[2] > LOWEST_LOBAR_MM:
                    return centre
        direction = rng.normal(size=3)
        direction[2] = abs(direction[2]) * (-1 if kind == "below the belt" else 1)
        if kind == "midline":
            direction[0] = 0
        share = {"deep": (0.1, 0.5), "midline": (0, 1), "subdural": (1, 1)}.get(kind, (0.5, 1))
        return self.cortex(direction) * rng.uniform(*share)

    def _distances(self, lesion: Lesion, centre: Reals) -> Reals:
        """The order in which the lesion takes the brain's points. Most keep to their own hemisphere."""
        metric = lesion.metric
        if lesion.kind == "subdural":
            outwards = centre / np.linalg.norm(centre)
            metric = np.eye(3) + 2.5 * np.outer(outwards, outwards)
        return _squared_distances(
            self._points, centre, metric, 0.0 if lesion.kind == "midline" else centre[0]
        )

    def _nearest(self, blood: bool, distances: Reals, ml: float) -> Inclusion:
        near = np.flatnonzero(distances < _reach(distances, self._ml, float(ml)))
        shares, first, second = _filled(near[np.argsort(distances[near])], self._points, self._ml, float(ml))
        touched = np.flatnonzero(shares)
        squares, axes = np.linalg.eigh(second - np.outer(first, first))
        thinness = 1 / np.sqrt(squares.clip(0) + 1)
        return Inclusion(blood, self._elements[touched], shares[touched], axes.T, thinness / thinness.sum())


@kernel
def _squared_distances(points: Reals, centre: Reals, metric: Reals, side: float) -> Reals:
    out = np.zeros(len(points))
    for i in range(len(points)):
        x, y, z = points[i, 0] - centre[0], points[i, 1] - centre[1], points[i, 2] - centre[2]
        for row in range(3):
            out[i] += (metric[row, 0] * x + metric[row, 1] * y + metric[row, 2] * z) ** 2
        if points[i, 0] * side < 0:
            out[i] = np.inf
    return out


@kernel
def _reach(distances: Reals, ml: Reals, volume: float) -> float:
    """A squared distance within which there is more than `volume`, so that only those points need sorting."""
    limit, held = 50 * volume ** (2 / 3), 0.0
    while held < volume and limit < 1e7:
        limit, held = 1.5 * limit, 0.0
        for point in range(len(ml)):
            held += ml[point] * (distances[point] < limit)
    return limit


@kernel
def _filled(order: Indices, points: Reals, ml: Reals, volume: float) -> tuple[Reals, Reals, Reals]:
    """The share of each element that the first `volume` covers, and that volume's two moments."""
    shares, first, second, left = np.zeros(len(ml) // 4), np.zeros(3), np.zeros((3, 3)), 1.0 * volume
    for point in order:
        if left <= 0:
            break
        taken = min(left, ml[point])
        shares[point // 4] += taken / ml[point] / 4
        left -= taken
        for i in range(3):
            first[i] += taken / volume * points[point, i]
            for k in range(3):
                second[i, k] += taken / volume * points[point, i] * points[point, k]
    return shares, first, second
