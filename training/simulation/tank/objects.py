"""What is put in a tank of unit radius, and the mesh that it is painted on. Points are complex numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from stroke_eit.arrays import Reals
from stroke_eit.training.simulation.draws import log_uniform
from stroke_eit.training.simulation.planar.mesh import disc_mesh

Points = NDArray[np.complex128]

RINGS = 21
MESH = disc_mesh(RINGS, 128)
CORNERS = (MESH.p[0] + 1j * MESH.p[1])[MESH.t]
CENTROIDS = CORNERS.mean(axis=0)
AREA_SHARES = np.abs(((CORNERS[1] - CORNERS[0]) * (CORNERS[2] - CORNERS[0]).conj()).imag) / (2 * np.pi)
ROUND = np.zeros(3, complex)


def filled(depth: Reals) -> Reals:
    """The share of each triangle that lies inside an edge."""
    return np.clip(0.5 + 2 * RINGS * depth, 0, 1)


@dataclass(frozen=True, eq=False)
class Outline:
    """A circle, bent by a few harmonics into ellipses, rounded triangles and blobs."""

    centre: complex
    radius: float
    harmonics: Points
    """The complex amplitudes of harmonics 2, 3, ..., as shares of the radius."""
    hole: tuple[complex, float] | None = None
    """A circle that is cut out, by its offset and radius. It leaves a tube, a crescent or a segment."""

    def depth(self, points: Points) -> Reals:
        """About how far inside each point lies; negative outside."""
        offset = points - self.centre
        distance = np.abs(offset) + 1e-12
        turn = offset / distance
        depth = self.radius * (1 + (turn * turn * np.polyval(self.harmonics[::-1], turn)).real) - distance
        return np.minimum(depth, np.abs(offset - self.hole[0]) - self.hole[1]) if self.hole else depth

    @property
    def reach(self) -> float:
        return self.radius * (1 + np.abs(self.harmonics).sum())

    @cached_property
    def shares(self) -> Reals:
        """How much of each triangle it fills."""
        near, shares = np.abs(CENTROIDS - self.centre) < self.reach + 1 / RINGS, np.zeros(len(CENTROIDS))
        shares[near] = filled(self.depth(CENTROIDS[near]))
        return shares


@dataclass(frozen=True)
class Inclusion:
    outline: Outline
    sigma: float

    @property
    def strength(self) -> float:
        """Its share of the tank's area times its contrast |mu|."""
        return float(self.outline.shares @ AREA_SHARES) * abs(1 - self.sigma) / (1 + self.sigma)


def harmonics(rng: Generator, most: float) -> Points:
    return most * rng.random(3) ** 2 * np.exp(2j * np.pi * rng.random(3)) * [1, 0.7, 0.3]


def scattered(
    rng: Generator, conductive: Sequence[bool], room: float, there: Sequence[Inclusion] = (), cut: float = 0.1
) -> list[Inclusion]:
    """One object for each entry, if it fits within `room`. A share `cut` are crescents or segments."""
    placed = list(there)
    for conducts in conductive:
        outline = Outline(0, room * float(log_uniform(rng, 0.09, 0.38)), harmonics(rng, 0.3))
        if rng.random() < cut:
            outline = _cut(rng, replace(outline, radius=room * rng.uniform(0.2, 0.55)))
        for _ in range(6):
            moved = replace(outline, centre=_within(rng, max(room - outline.reach, 0)))
            if not any(moved.shares @ other.outline.shares for other in placed):
                placed.append(Inclusion(moved, _sigma(rng, conducts)))
                break
    return placed[len(there) :]


def walled(rng: Generator, inside: Sequence[bool], room: float) -> list[Inclusion]:
    """Plastic walls, and up to one object between them: a tube that is open on one side, or two segments."""
    radius = room * rng.uniform(0.4, 0.8)
    outline, way = Outline(_within(rng, room - radius), radius, ROUND), np.exp(2j * np.pi * rng.random())
    if rng.random() < 0.5:
        thickness = rng.uniform(0.06, 0.3 * radius + 0.06)
        hollow = radius - thickness
        holes = [(way * thickness * rng.uniform(1.05, 1.6), hollow)]
    else:
        hollow = radius * rng.uniform(0.4, 0.7)
        holes = [(-20 * way * side, 20 + hollow) for side in (1, -np.exp(1j * rng.uniform(-1, 1)))]
    walls = [Inclusion(replace(outline, hole=hole), 1 / float(log_uniform(rng, 20, 500))) for hole in holes]
    size = hollow * rng.uniform(0.3, 0.8)
    held = Outline(outline.centre + _within(rng, hollow - size), size, harmonics(rng, 0.1))
    return [*walls, *(Inclusion(held, _sigma(rng, conducts)) for conducts in inside)]


def _cut(rng: Generator, outline: Outline) -> Outline:
    radius = outline.radius * float(log_uniform(rng, 0.8, 10))
    offset = (radius + outline.radius * rng.uniform(-0.6, 0.1)) * np.exp(2j * np.pi * rng.random())
    return replace(outline, hole=(offset, radius))


def _within(rng: Generator, radius: float) -> complex:
    return radius * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())


def _sigma(rng: Generator, conductive: bool) -> float:
    """Most are metal or plastic; the rest range down to a faint gel."""
    contrast = float(log_uniform(rng, 20, 500) if rng.random() < 0.65 else log_uniform(rng, 1.25, 20))
    return contrast if conductive else 1 / contrast
