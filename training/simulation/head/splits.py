"""Shards of heads: who is in each split, and on which meshes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from stroke_eit.training.simulation.head.population.anatomy import Anatomy, four_layer, wider
from stroke_eit.training.simulation.head.population.lesions import HARD_BLEEDS, Brain
from stroke_eit.training.simulation.head.population.template import template
from stroke_eit.training.simulation.head.sampler import sample

LESIONS = ("ischemia", "bleed") * 5 + HARD_BLEEDS

Heads = dict[str, NDArray[np.float32]]


class Split(NamedTuple):
    meshes: tuple[tuple[float, int, int], ...]
    """Each is a fineness, a variant and the sheets of `template`. No two splits share one."""
    wider: float
    """The share of heads from the wider family."""
    belts: int = 1
    odd_lesions: float = 0.0
    """The share of wider lesions on the other heads."""


SPLITS = {
    "train": Split((*((1, n, 1) for n in range(6)), (1, 6, 2), (1.125, 7, 1)), 0.25, 32, 0.2),
    "calibration": Split(((1, 10, 1), (1, 11, 1)), 0.15, odd_lesions=0.1),
    "unseen": Split(((1, 20, 1), (1, 21, 1)), 0),
    "wider": Split(((1, 30, 1),), 1),
    "finer": Split(((1.5, 40, 2),), 0),
}


def simulate(split: Split, electrodes: int, count: int, rng: Generator) -> Heads:
    def head(rng: Generator) -> Heads:
        fineness, variant, sheets = split.meshes[rng.integers(len(split.meshes))]
        shape = template(round(4 * max(electrodes, 16) * fineness), variant, sheets)
        if rng.random() < split.wider:
            return examine(wider(shape, rng), electrodes, split.belts, 1, rng)
        return examine(four_layer(shape, rng), electrodes, split.belts, split.odd_lesions, rng)

    return stacked(map(head, rng.spawn(count)))


def simulate_split(electrodes: int, count: int, split: str, rng: Generator) -> Heads:
    return simulate(SPLITS[split], electrodes, count, rng)


def examine(anatomy: Anatomy, electrodes: int, belts: int, odd_lesions: float, rng: Generator) -> Heads:
    """One head under that many placements of the belt, and with each of `LESIONS`."""
    brain = Brain(anatomy)
    lesions = [brain.draw(kind, rng, wider=rng.random() < odd_lesions) for kind in LESIONS]
    return sample(anatomy, anatomy.belt.fit(anatomy.mesh, electrodes, belts, rng), lesions, rng)


def stacked(heads: Iterable[Heads]) -> Heads:
    rows = list(heads)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
