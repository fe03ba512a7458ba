"""Bleeds and ischemia. A lesion's volume is what lies inside the brain."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.spatial.transform import Rotation

from stroke_eit.arrays import Indices, Reals
from stroke_eit.training.simulation.head.fem.mesh import BRAIN
from stroke_eit.training.simulation.head.population.anatomy import Anatomy

HARD_BLEEDS = ("deep", "midline", "below the belt", "subdural", "bilateral", "inside ischemia")
KINDS = ("ischemia", "bleed", *HARD_BLEEDS)
MILLILITRES = 5, 100
MIRROR = np.array([-1, 1, 1])

# Four points in each element, each standing for a quarter of it.
_CORNER_WEIGHTS = np.full((4, 4), 0.1381966) + 0.4472136 * np.eye(4)


@dataclass(frozen=True)
class Lesion:
    kind: str
    millilitres: float
    centre: Reals
    elements: Indices
    extra: Reals
    """(2, elements): the S/m that they gain, at the high frequency and at the low."""


class Brain:
    """Places lesions in one anatomy."""

    def __init__(self, anatomy: Anatomy) -> None:
        mesh, inside = anatomy.mesh, anatomy.mesh.tissue == BRAIN
        self._elements, self._sigma = np.flatnonzero(inside), anatomy.sigma[:, inside]
        self._points = (_CORNER_WEIGHTS @ mesh.points[mesh.tets[inside]]).reshape(-1, 3)
        self._millilitres = mesh.volumes[inside].repeat(4) * 1e6 / 4
        self._cortex = mesh.points[mesh.nodes_of(inside) & mesh.nodes_of(~inside)]
        self._outwards = self._cortex / np.linalg.norm(self._cortex, axis=1, keepdims=True)

    def draw(self, kind: str, rng: np.random.Generator, wider: bool = False) -> Lesion:
        """`wider` stretches the lesion, and lets ischemia keep one contrast at both frequencies."""
        millilitres = float(np.exp(rng.uniform(*np.log(MILLILITRES))))
        centre = self._centre(kind, rng)
        metric = np.eye(3)
        if wider:
            metric = np.exp(rng.uniform(-0.4, 0.4, (3, 1))) * Rotation.random(rng=rng).as_matrix()
        distance = self._distance(kind, centre, metric)
        ischemia = np.array([rng.uniform(0.7, 0.9), rng.uniform(0.4, 0.7)])
        if wider and rng.random() < 0.5:
            ischemia[:] = rng.uniform(0.5, 0.9)
        blood = rng.uniform(0.6, 0.8)
        if kind == "ischemia":
            return self._mixed(kind, millilitres, centre, distance, blood, ischemia, (0, millilitres))
        around = rng.uniform(1.5, 3) if kind == "inside ischemia" else 1
        return self._mixed(
            kind, millilitres, centre, distance, blood, ischemia, (millilitres, around * millilitres)
        )

    def sphere(self, centre: Reals, millilitres: float, sigma: float) -> Lesion:
        """A round bleed of that conductivity."""
        distance = _squared_distances(self._points, centre, np.eye(3), 0.0)
        return self._mixed(
            "bleed", millilitres, centre, distance, sigma, np.ones(2), (millilitres, millilitres)
        )

    def cortex(self, direction: Reals) -> Reals:
        """Where the ray from the head's centre leaves the brain."""
        direction = direction / np.linalg.norm(direction)
        return direction * np.linalg.norm(self._cortex[(self._outwards @ direction).argmax()])

    def _centre(self, kind: str, rng: np.random.Generator) -> Reals:
        direction = rng.normal(size=3)
        direction[2] = abs(direction[2]) * (-1 if kind == "below the belt" else 1)
        if kind == "midline":
            direction[0] = 0
        share = {"deep": (0.1, 0.5), "midline": (0, 1), "subdural": (1, 1)}.get(kind, (0.5, 1))
        return self.cortex(direction) * rng.uniform(*share)

    def _distance(self, kind: str, centre: Reals, metric: Reals) -> Reals:
        """The order in which the lesion takes the brain's points. Most keep to their own hemisphere."""
        if kind == "subdural":
            low, high = self._cortex.min(axis=0), self._cortex.max(axis=0)
            x, c = ((each - (high + low) / 2) / (high - low) for each in (self._points, centre))
            r, own = np.sqrt(np.vecdot(x, x)), self._points[:, 0] * centre[0] > 0
            return np.where(
                own, 2 - 2 * (x @ c) / (r * np.linalg.norm(c)) + (10 * (r.max() - r)) ** 2, np.inf
            )
        distance = _squared_distances(self._points, centre, metric, 0.0 if kind == "midline" else centre[0])
        if kind == "bilateral":
            return np.minimum(distance, _squared_distances(self._points, centre * MIRROR, metric, -centre[0]))
        return distance

    def _mixed(
        self,
        kind: str,
        millilitres: float,
        centre: Reals,
        distance: Reals,
        blood: float,
        ischemia: Reals,
        ends: tuple[float, float],
    ) -> Lesion:
        """Blood out to the first volume, then ischemia out to the second."""
        bled, whole = (_filled(distance, self._millilitres, each) for each in ends)
        touched = np.flatnonzero(whole)
        sigma, bled, starved = self._sigma[:, touched], bled[touched], (whole - bled)[touched]
        # Maxwell Garnett's rule gives a partly filled element the dipole of what it holds.
        dipole = (
            bled * (blood - sigma) / (blood + 2 * sigma)
            + starved * ((ischemia - 1) / (ischemia + 2))[:, None]
        )
        return Lesion(kind, millilitres, centre, self._elements[touched], sigma * 3 * dipole / (1 - dipole))


def compass_bleeds(anatomy: Anatomy, millilitres: float) -> list[Lesion]:
    """After McDermott et al. (2018): front, back, right and left, in the belt's plane, near the cortex."""
    brain, radius = Brain(anatomy), (3e-6 * millilitres / (4 * np.pi)) ** (1 / 3)
    ways = np.array([[0, 1, 0], [0, -1, 0], [1, 0, 0], [-1, 0, 0]])
    centres = [brain.cortex(way) - (radius + 0.003) * way + [0, 0, anatomy.belt.height] for way in ways]
    return [brain.sphere(centre, millilitres, 0.7) for centre in centres]


@njit(cache=True, fastmath={"contract", "reassoc"})
def _squared_distances(points: Reals, centre: Reals, metric: Reals, side: float) -> Reals:
    out = np.zeros(len(points))
    for i in range(len(points)):
        x, y, z = points[i, 0] - centre[0], points[i, 1] - centre[1], points[i, 2] - centre[2]
        for row in range(3):
            out[i] += (metric[row, 0] * x + metric[row, 1] * y + metric[row, 2] * z) ** 2
        if points[i, 0] * side < 0:
            out[i] = np.inf
    return out


@njit(cache=True)
def _filled(distance: Reals, millilitres: Reals, volume: float) -> Reals:
    """The share of each element that the nearest `volume` covers."""
    shares = np.zeros(len(distance) // 4)
    limit = 1e-5 + distance.min()
    while volume and np.sum(millilitres * (distance < limit)) < volume and limit < np.inf:
        limit *= 2
    near = np.flatnonzero(distance < limit)
    for point in near[np.argsort(distance[near])]:
        if volume <= 0:
            break
        shares[point // 4] += min(1, volume / millilitres[point]) / 4
        volume -= millilitres[point]
    return shares
