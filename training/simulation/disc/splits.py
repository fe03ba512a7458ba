"""Shards of disc heads, and of belts to measure them with."""

import numpy as np
from numpy.random import Generator

from stroke_eit.edge.verdicts.verdict import BLEED, ISCHEMIA
from stroke_eit.training.simulation.disc.belt import belt_energy, draw_electrodes
from stroke_eit.training.simulation.disc.population import RIGHT, SHAPES, draw_head, varied
from stroke_eit.training.simulation.disc.solver import SCALP_MODES, dn_matrix
from stroke_eit.training.simulation.draws import log_uniform
from stroke_eit.training.simulation.shards import Shard

ELECTRODES = 32
BELTS_PER_SHARD = 50
UNUSUAL, STRANGE = 0.25, 0.4  # the most that tissues vary in training, and how much in a test
MISPLACED = (0.0003, 0.003)  # radians


def simulate(count: int, split: str, rng: Generator) -> Shard:
    bleed, shape = np.arange(count) % 2 == 1, rng.choice(SHAPES, count, p=[0.4, 0.25, 0.25, 0.1])
    heads = [
        draw_head(rng, *each, RIGHT if split == "paper" else -1) for each in zip(shape, bleed, strict=True)
    ]
    if split != "paper":
        spreads = np.full(count, STRANGE) if split == "strange" else UNUSUAL * rng.random(count) ** 3
        heads = [varied(rng, *each) for each in zip(heads, spreads, strict=True)]
    misplaced = log_uniform(rng, *MISPLACED, (BELTS_PER_SHARD,)) * (4 if split == "rough" else 1)
    return {
        "dn": np.array([dn_matrix(head, SCALP_MODES) for head in heads], np.float32),
        "belts": np.array([belt_energy(draw_electrodes(rng, ELECTRODES, each)) for each in misplaced]),
        "label": np.where(bleed, BLEED, ISCHEMIA),
        "shape": shape,
    }
