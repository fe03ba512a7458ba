"""Two-layer heads: the paper's 81 under three belts, and random ones. Frames are of skip 2, free of noise."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.random import Generator

from stroke_eit.edge.features.raw import SKIP_2
from stroke_eit.edge.scans.reciprocity import design
from stroke_eit.training.simulation.head.cases import BLEED_CORRECTION
from stroke_eit.training.simulation.head.fem.cem import Electrodes, transfer
from stroke_eit.training.simulation.head.fem.condensation import Greens, Ordering
from stroke_eit.training.simulation.head.fem.mesh import BRAIN
from stroke_eit.training.simulation.head.fem.updates import ElectrodeResponse, contacts
from stroke_eit.training.simulation.head.population.anatomy import (
    BELT_HEIGHT,
    SEMI_AXES,
    TWO_LAYER_BRAIN,
    Anatomy,
    two_layer,
    two_layer_of,
)
from stroke_eit.training.simulation.head.population.belt import Belt
from stroke_eit.training.simulation.head.population.lesions import compass_bleeds
from stroke_eit.training.simulation.head.population.template import template
from stroke_eit.training.simulation.head.splits import Heads, stacked

VOLUMES = (30, 60, 20, 10, 5)
"""In mL. Random heads have the first two."""
PLACES = ("north", "south", "east", "west")
SHIFTS = (0, -0.002, 0.002)
SCALINGS = 1 + 0.05 * np.r_[np.zeros((1, 3)), np.eye(3), -np.eye(3), np.ones((1, 3)), -np.ones((1, 3))]
MESHES = {"train": range(6), "calibration": (10, 11), "test": (20, 21)}
HEADS_PER_SHARD = 100


def simulate(split: str, rng: Generator) -> Heads:
    """healthy (heads, belts, 208), and bleeds (heads, belts, volumes, places, 208)."""
    return stacked(_the_papers() if split == "paper" else _random(MESHES[split], rng))


def _the_papers() -> Iterator[Heads]:
    """The base head is first. All have the same contacts."""
    for outer, brain in product(SEMI_AXES * SCALINGS, TWO_LAYER_BRAIN * SCALINGS):
        anatomy = two_layer_of(template(), outer, brain, BELT_HEIGHT)
        belts = (Belt(BELT_HEIGHT + shift, np.eye(3), misplacement=0, turn=0) for shift in SHIFTS)
        fitted = [belt.fit(anatomy.mesh, 16, 1, np.random.default_rng(0))[0] for belt in belts]
        yield examine(anatomy, fitted, VOLUMES)


def _random(meshes: Sequence[int], rng: Generator) -> Iterator[Heads]:
    for mesh in rng.choice(meshes, HEADS_PER_SHARD).tolist():
        anatomy = two_layer(template(variant=mesh), rng)
        yield examine(anatomy, anatomy.belt.fit(anatomy.mesh, 16, 1, rng), VOLUMES[:2])


def examine(anatomy: Anatomy, belts: list[Electrodes], volumes: Sequence[float]) -> Heads:
    """Every bleed under every belt, from one factorisation."""
    mesh, bleeds = anatomy.mesh, [bleed for ml in volumes for bleed in compass_bleeds(anatomy, ml)]
    touching, stays = contacts(mesh, belts), ~mesh.nodes_of(mesh.tissue != BRAIN)
    for nodes in *(each.nodes for each in touching), *(mesh.tets[each.elements] for each in bleeds):
        stays[nodes] = True
    ordering = Ordering(mesh, stays)
    greens = Greens(ordering, anatomy.sigma[0])
    heads = [
        ElectrodeResponse(ordering, greens, on, belt.ohms) for on, belt in zip(touching, belts, strict=True)
    ]
    healthy = np.array([head.resistance for head in heads])
    changes = np.array([[head.lesion(each.elements, each.extra[0]) for each in bleeds] for head in heads])
    bled = healthy[:, None] + BLEED_CORRECTION * changes
    matrices = {"healthy": healthy, "bleeds": bled.reshape(len(belts), len(volumes), len(PLACES), 16, 16)}
    return {name: (transfer(each) @ design(SKIP_2).T).astype(np.float32) for name, each in matrices.items()}
