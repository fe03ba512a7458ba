"""Round saline tanks of unit radius and conductivity. Points are complex numbers."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.disc import electrode_angles
from stroke_eit.edge.verdicts.verdict import BLEED, CLASSES, ISCHEMIA, NONE
from stroke_eit.training.simulation.planar.mesh import disc_mesh
from stroke_eit.training.simulation.planar.solver import DiscSolver, ElectrodeArcs

Points = NDArray[np.complex128]

RING_SHARE, LINING_SHARE = 0.18, 0.07


def log_uniform(rng: Generator, low: float, high: float, size: tuple[int, ...] = ()) -> Reals:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


@dataclass(frozen=True)
class Outline:
    """A circle, bent by a few harmonics into ellipses, rounded triangles and blobs."""

    centre: complex
    radius: float
    harmonics: Points
    """The complex amplitudes of harmonics 2, 3, ..., as shares of the radius."""

    def depth(self, points: Points) -> Reals:
        """About how far inside each point lies; negative outside."""
        offset = points - self.centre
        distance = np.abs(offset) + 1e-12
        turn = offset / distance
        return self.radius * (1 + (turn * turn * np.polyval(self.harmonics[::-1], turn)).real) - distance

    @property
    def reach(self) -> float:
        return self.radius * (1 + np.abs(self.harmonics).sum())


@dataclass(frozen=True)
class Inclusion:
    outline: Outline
    sigma: float

    @property
    def strength(self) -> float:
        """Its share of the tank's area times its contrast |mu|."""
        return self.outline.radius**2 * abs(1 - self.sigma) / (1 + self.sigma)


@dataclass(frozen=True)
class Tank:
    electrodes: ElectrodeArcs
    water: Reals
    """The log conductivity's terms in x, y and 1 - r^2: gradients, and depth below the electrodes."""
    ring: Outline | None = None
    """The inner edge of a resistive ring or lining."""
    ring_thickness: float = 0.0
    ring_sigma: float = 1.0
    objects: tuple[Inclusion, ...] = ()

    def strength(self, label: int) -> float:
        """That of the objects which decide the class. Any conductive object makes the case a bleed."""
        return sum(each.strength for each in self.objects if (each.sigma > 1) == (label == BLEED))


@lru_cache(1)
def _grid() -> tuple[DiscSolver, Points, float]:
    rings = 21
    mesh = disc_mesh(rings, 128)
    return DiscSolver(mesh), (mesh.p[0] + 1j * mesh.p[1])[mesh.t].mean(axis=0), 1 / rings


def impedance(tank: Tank) -> Reals:
    solver, centroids, spacing = _grid()

    def filled(depth: Reals) -> Reals:
        """The share of each triangle that lies inside an edge."""
        return np.clip(0.5 + 2 * depth / spacing, 0, 1)

    log_sigma = tank.water @ [centroids.real, centroids.imag, 1 - np.abs(centroids) ** 2]
    if tank.ring:
        depth = tank.ring.depth(centroids)
        log_sigma += np.log(tank.ring_sigma) * (filled(depth + tank.ring_thickness) - filled(depth))
    for each in tank.objects:
        near = np.abs(centroids - each.outline.centre) < each.outline.reach + spacing
        log_sigma[near] += np.log(each.sigma) * filled(each.outline.depth(centroids[near]))
    return solver.impedance(np.exp(log_sigma), tank.electrodes)


def draw_tank(rng: Generator, electrodes: int) -> Tank:
    """An empty tank."""
    pitch = 2 * np.pi / electrodes
    belt = ElectrodeArcs(
        angles=electrode_angles(electrodes) + log_uniform(rng, 0.001, 0.012) * rng.normal(size=electrodes),
        widths=pitch * rng.uniform(0.2, 0.7) * (1 + 0.02 * rng.normal(size=electrodes)),
        contact=log_uniform(rng, 0.002, 0.2) * np.exp(0.25 * rng.normal(size=electrodes)),
    )
    # Current from short electrodes spreads downwards, as if the middle conducted better.
    spreading = rng.uniform(0, 0.8) * (rng.random() < 0.15)
    tank = Tank(belt, water=np.array([0, 0, spreading]) + 0.005 * rng.normal(size=3))
    draw = rng.random()
    if draw < RING_SHARE:
        ring = Outline(complex(*rng.normal(0, 0.015, 2)), rng.uniform(0.62, 0.84), _harmonics(rng, 0.03))
        return replace(
            tank,
            ring=ring,
            ring_thickness=rng.uniform(0.05, 0.12),
            ring_sigma=float(log_uniform(rng, 0.08, 0.9)),
        )
    if draw < RING_SHARE + LINING_SHARE:
        ring = Outline(0, rng.uniform(0.85, 0.95), _harmonics(rng, 0.005))
        return replace(tank, ring=ring, ring_thickness=1.0, ring_sigma=float(log_uniform(rng, 0.2, 0.9)))
    return tank


def later(rng: Generator, tank: Tank, label: int) -> Tank:
    """The same tank after a while, with the objects of that class put in."""
    belt, count = tank.electrodes, len(tank.electrodes.angles)
    drift = log_uniform(rng, 0.05, 1)
    return replace(
        tank,
        electrodes=replace(belt, contact=belt.contact * np.exp(0.2 * drift * rng.normal(size=count))),
        water=tank.water + drift * rng.normal(0, [0.01, 0.01, 0.025]),  # warmth, and the water's level
        ring_sigma=tank.ring_sigma * float(np.exp(0.06 * drift * rng.normal())),
        objects=() if label == NONE else _objects(rng, label, tank.ring.radius - 0.02 if tank.ring else 0.96),
    )


def _objects(rng: Generator, label: int, room: float) -> tuple[Inclusion, ...]:
    placed: list[Inclusion] = []
    for index in range(rng.choice([1, 2, 3, 4], p=[0.45, 0.33, 0.14, 0.08])):
        conductive = label != ISCHEMIA and (index == 0 or rng.random() < 0.5)
        # Most are metal or plastic; the rest range down to a faint gel.
        contrast = float(log_uniform(rng, 20, 500) if rng.random() < 0.65 else log_uniform(rng, 1.25, 20))
        outline = Outline(0, room * float(log_uniform(rng, 0.09, 0.38)), _harmonics(rng, 0.3))
        for _ in range(10):
            centre = max(room - outline.reach, 0) * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
            if all(
                abs(centre - other.outline.centre) > outline.reach + other.outline.reach for other in placed
            ):
                placed.append(
                    Inclusion(replace(outline, centre=centre), contrast if conductive else 1 / contrast)
                )
                break
    return tuple(placed)


def _harmonics(rng: Generator, most: float) -> Points:
    return most * rng.random(3) ** 2 * np.exp(2j * np.pi * rng.random(3)) * [1, 0.7, 0.3]


def simulate(rng: Generator, electrodes: int, tanks: int) -> dict[str, np.ndarray]:
    """Each tank empty, and later as a case of each class."""
    empty = [draw_tank(rng, electrodes) for _ in range(tanks)]
    cases = [[later(rng, tank, label) for label in range(len(CLASSES))] for tank in empty]
    return {
        "reference": np.array([impedance(tank) for tank in empty], np.float32),
        "cases": np.array([[impedance(case) for case in row] for row in cases], np.float32),
        "strength": np.array([[case.strength(label) for label, case in enumerate(row)] for row in cases]),
        "ringed": np.array([tank.ring is not None for tank in empty]),
    }


def shard(electrodes: tuple[int, ...], tanks: int, split: str, rng: Generator) -> dict[str, np.ndarray]:
    """Every split is drawn alike. The first count of electrodes is the commoner."""
    return simulate(rng, electrodes[-1 if rng.random() < 0.35 else 0], tanks)
