"""Round saline tanks of unit radius and conductivity, of seven kinds."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.disc import depth_impedance, electrode_angles, electrode_basis
from stroke_eit.edge.verdicts.verdict import BLEED, CLASSES, ISCHEMIA, NONE
from stroke_eit.training.simulation.draws import log_uniform
from stroke_eit.training.simulation.planar.solver import DiscSolver, ElectrodeArcs
from stroke_eit.training.simulation.tank.objects import (
    CENTROIDS,
    MESH,
    Inclusion,
    Outline,
    filled,
    harmonics,
    scattered,
    walled,
)

KINDS = {
    "plain": 0.3,
    "ring": 0.13,
    "lining": 0.11,
    "crowded": 0.16,
    "walled": 0.12,
    "uneven": 0.09,
    "deep": 0.09,
}
COVERS = {"single": 0.01, "change": 0.005}
"""The least strength that a verdict speaks for, in each mode."""
SCREENED = 0.25
"""Plastic can hide metal altogether. Where it leaves less than this share of the signal, that counts."""


@dataclass(frozen=True)
class Tank:
    electrodes: ElectrodeArcs
    water: Reals | float = 0.0
    """The log conductivity of each triangle."""
    kind: str = "plain"
    ring: Outline | None = None
    """The inner edge of a resistive ring or lining."""
    ring_thickness: float = 0.0
    ring_sigma: float = 1.0
    depth: Reals | float = 0.0
    """What water above and below the electrodes adds to the impedance matrix."""
    objects: tuple[Inclusion, ...] = ()


@cache
def _solver() -> DiscSolver:
    return DiscSolver(MESH)


def impedance(tank: Tank) -> Reals:
    log_sigma = np.zeros(len(CENTROIDS)) + tank.water
    if tank.ring:
        depth = tank.ring.depth(CENTROIDS)
        log_sigma += np.log(tank.ring_sigma) * (filled(depth + tank.ring_thickness) - filled(depth))
    for each in tank.objects:
        log_sigma += (np.log(each.sigma) - log_sigma) * each.outline.shares
    return _solver().impedance(np.exp(log_sigma), tank.electrodes) + tank.depth


def draw_tank(rng: Generator, electrodes: int, kind: str) -> Tank:
    """As it is at the baseline: empty, but for plastic that some tanks hold already."""
    pitch = 2 * np.pi / electrodes
    angles = electrode_angles(electrodes) + log_uniform(rng, 0.001, 0.012) * rng.normal(size=electrodes)
    belt = ElectrodeArcs(
        angles=_squeezed(rng, angles),
        widths=pitch * rng.uniform(0.2, 0.7) * (1 + 0.02 * rng.normal(size=electrodes)),
        contact=log_uniform(rng, 0.002, 0.2) * np.exp(0.25 * rng.normal(size=electrodes)),
    )
    tank = Tank(belt, _gradients(rng.normal(0, 0.005, 3)), kind)
    if kind == "ring":
        ring = Outline(complex(*rng.normal(0, 0.015, 2)), rng.uniform(0.62, 0.84), harmonics(rng, 0.03))
        sigma = float(log_uniform(rng, 0.08, 0.9))
        return replace(tank, ring=ring, ring_thickness=rng.uniform(0.05, 0.12), ring_sigma=sigma)
    if kind == "lining":
        ring = Outline(complex(*rng.normal(0, 0.012, 2)), rng.uniform(0.83, 0.95), harmonics(rng, 0.03))
        return replace(tank, ring=ring, ring_thickness=1.0, ring_sigma=float(log_uniform(rng, 0.15, 0.9)))
    if kind == "uneven":
        waves = (np.outer(CENTROIDS, rng.normal(0, 1.5, 8) + 1j * rng.normal(0, 1.5, 8))).real
        field = np.cos(waves + rng.uniform(0, 2 * np.pi, 8)).sum(axis=1) / 2
        return replace(tank, water=rng.uniform(0.02, 0.08) * field)
    if kind == "deep":
        height, covered = float(log_uniform(rng, 0.3, 2)), rng.uniform(0.2, 0.9)
        return replace(tank, depth=depth_impedance(electrodes, height, covered, rng.random()))
    if kind == "crowded" and rng.random() < 0.3:
        return replace(tank, objects=tuple(scattered(rng, [False] * rng.integers(1, 3), 0.96)))
    return tank


def later(rng: Generator, tank: Tank, label: int) -> Tank:
    """The same tank after a while, with the objects of that class put in."""
    belt, drift = tank.electrodes, log_uniform(rng, 0.05, 1)
    contact = belt.contact * np.exp(0.2 * drift * rng.normal(size=len(belt.contact)))
    return replace(
        tank,
        electrodes=replace(belt, angles=_squeezed(rng, belt.angles), contact=contact),
        water=tank.water + _gradients(drift * rng.normal(0, [0.01, 0.01, 0.025])),  # warmth, and the level
        ring_sigma=tank.ring_sigma * float(np.exp(0.1 * drift * rng.normal())),
        objects=(*tank.objects, *([] if label == NONE else _objects(rng, tank, label))),
    )


def _objects(rng: Generator, tank: Tank, label: int) -> list[Inclusion]:
    room, bleed = tank.ring.radius - 0.02 if tank.ring else 0.96, label == BLEED
    if tank.kind == "walled":
        return walled(rng, [bleed] * (bleed or rng.random() < 0.5), room)
    crowded = tank.kind == "crowded"
    count = rng.integers(3, 8) if crowded else rng.choice([1, 2, 3, 4], p=[0.45, 0.33, 0.14, 0.08])
    conductive = [bleed, *(bleed & (rng.random(count - 1) < (0.2 if crowded else 0.4)))]
    return scattered(rng, conductive, room, tank.objects, cut=0.35 if crowded else 0.05)


def _gradients(terms: Reals) -> Reals:
    return terms @ [CENTROIDS.real, CENTROIDS.imag, 1 - np.abs(CENTROIDS) ** 2]


def _squeezed(rng: Generator, angles: Reals) -> Reals:
    """One wall in ten is out of round. By a conformal map, that is a round wall with its electrodes moved."""
    order, size = rng.choice([2, 2, 3]), log_uniform(rng, 0.003, 0.06) * (rng.random() < 0.1)
    return angles + size * np.sin(order * angles + rng.uniform(0, 2 * np.pi))


def strength(tank: Tank, label: int, whole: Reals) -> float:
    """That of the objects which decide the class. Any conductive object makes the case a bleed."""
    own = sum(each.strength for each in tank.objects if (each.sigma > 1) == (label == BLEED))
    plastic = tuple(each for each in tank.objects if each.sigma < 1)
    if label != BLEED or not plastic:
        return own
    # In open water, an object of strength s lowers the resistance to each uniform field by 2 s.
    fields = 2 * np.pi / len(whole) * electrode_basis(len(whole), 1)
    signal = np.trace(fields.T @ (impedance(replace(tank, objects=plastic)) - whole) @ fields) / 4
    return min(own, signal / SCREENED)


def simulate(rng: Generator, electrodes: int, tanks: int) -> dict[str, np.ndarray]:
    """Each tank at its baseline, and later as a case of each class."""
    kinds = rng.choice(list(KINDS), tanks, p=list(KINDS.values()))
    baselines = [draw_tank(rng, electrodes, kind) for kind in kinds]
    cases, strengths = (
        np.empty((tanks, len(CLASSES), electrodes, electrodes)),
        np.empty((tanks, len(CLASSES))),
    )
    for row, label in np.ndindex(strengths.shape):
        cases[row, label] = impedance(tank := later(rng, baselines[row], label))
        strengths[row, label] = strength(tank, label, cases[row, label])
    return {
        "baseline": np.array([impedance(tank) for tank in baselines], np.float32),
        "cases": cases.astype(np.float32),
        "strength": strengths,
        "kind": kinds,
        "alone": np.array([ISCHEMIA if tank.objects else NONE for tank in baselines]),
    }


def shard(electrodes: tuple[int, ...], tanks: int, split: str, rng: Generator) -> dict[str, np.ndarray]:
    """Every split is drawn alike. The first count of electrodes is the commoner."""
    return simulate(rng, electrodes[-1 if rng.random() < 0.35 else 0], tanks)
