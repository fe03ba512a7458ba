"""Two-layer heads: the paper's 81 under three belts, and random ones. Frames are of skip 2, free of noise."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Reals
from stroke_eit.edge.features.raw import SKIP_2
from stroke_eit.edge.scans.reciprocity import design
from stroke_eit.training.simulation.head.ellipsoids import SEMI_AXES_MM, TWO_LAYER_BRAIN_MM, two_layer
from stroke_eit.training.simulation.head.fem.template import UNDER_A_BELT, template
from stroke_eit.training.simulation.head.layered import BELT_HEIGHT_MM, LayeredHead
from stroke_eit.training.simulation.head.lesions import Lesion
from stroke_eit.training.simulation.head.splits import Heads, stacked, transfer

VOLUMES = (30, 60, 20, 10, 5)
"""In mL. Random heads have the first two."""
PLACES = ("north", "south", "east", "west")
SHIFTS = (0, -2, 2)
"""Of the belt's height, in mm."""
SCALINGS = 1 + 0.05 * np.r_[np.zeros((1, 3)), np.eye(3), -np.eye(3), np.ones((1, 3)), -np.ones((1, 3))]
MESHES = {"train": range(6), "calibration": (10, 11), "test": (20, 21)}
HEADS_PER_SHARD = 100


def simulate(split: str, rng: Generator) -> Heads:
    """healthy (heads, belts, 208), and bleeds (heads, belts, volumes, places, 208)."""
    return stacked(_the_papers() if split == "paper" else _random(MESHES[split], rng))


def _the_papers() -> Iterator[Heads]:
    """The base head is first."""
    for outer, brain in product(SEMI_AXES_MM * SCALINGS, TWO_LAYER_BRAIN_MM * SCALINGS):
        yield examine(two_layer(template(UNDER_A_BELT), outer, brain), BELT_HEIGHT_MM, SHIFTS, VOLUMES)


def _random(meshes: Sequence[int], rng: Generator) -> Iterator[Heads]:
    for mesh in rng.choice(meshes, HEADS_PER_SHARD).tolist():
        outer, brain = (axes * rng.uniform(0.95, 1.05, 3) for axes in (SEMI_AXES_MM, TWO_LAYER_BRAIN_MM))
        head = two_layer(template(UNDER_A_BELT, variant=mesh), outer, brain)
        yield examine(head, BELT_HEIGHT_MM + rng.uniform(-2, 2), (0,), VOLUMES[:2])


def examine(head: LayeredHead, height_mm: float, shifts: Sequence[float], volumes: Sequence[float]) -> Heads:
    """Every bleed under every belt, from one solve."""
    solved = head.solve(
        np.vstack([head.belt(16, height_mm + shift) for shift in shifts]), head.conductivity()
    )
    changes = [solved.change(bleed) for ml in volumes for bleed in compass_bleeds(head, height_mm, ml)]

    def frames(matrices: Reals) -> Reals:
        belts = [
            matrices[..., first : first + 16, first : first + 16] for first in range(0, 16 * len(shifts), 16)
        ]
        return transfer(np.array(belts)) @ design(SKIP_2).T

    bleeds = frames(solved.resistance + changes).reshape(len(shifts), len(volumes), len(PLACES), -1)
    return {"healthy": frames(solved.resistance).astype(np.float32), "bleeds": bleeds.astype(np.float32)}


def compass_bleeds(head: LayeredHead, height_mm: float, ml: float) -> list[Lesion]:
    """At the front, back, right and left, in the belt's plane, 3 mm under the cortex."""
    depth = (3e3 * ml / (4 * np.pi)) ** (1 / 3) + 3
    ways = np.array([[0, 1, 0], [0, -1, 0], [1, 0, 0], [-1, 0, 0]])
    return [Lesion("midline", ml, head.brain.cortex(way) - depth * way + [0, 0, height_mm]) for way in ways]
