"""Training and test sets: half healthy and half bleeds, spread evenly over their models, with fresh noise."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Indices, Singles
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.training.learning.metrics import Mask
from stroke_eit.training.studies.mcdermott.heads import PLACES, SHIFTS, VOLUMES
from stroke_eit.training.studies.paper import Load


class Frames(NamedTuple):
    ohms: Singles
    """(frames, 208)"""
    bleed: Mask
    subject: Indices


def draw(healthy: Singles, bleeds: Singles, count: int, snr_db: float, rng: Generator) -> Frames:
    """From (subjects, ..., 208) of each. With a single subject, every frame counts as one."""
    turn, halves = np.arange(count // 2), []
    model, subject = np.divmod(turn, len(healthy))
    for clean in healthy, bleeds:
        models = clean.reshape(len(clean), -1, clean.shape[-1])
        halves.append(models[subject, (model + subject) % models.shape[1]])
    ohms: Singles = np.concatenate(halves, dtype=np.float32)
    ohms += 10 ** (-snr_db / 20) * rms(ohms)[:, None] * rng.standard_normal(ohms.shape, np.float32)
    subjects = np.tile(subject, 2) if len(healthy) > 1 else np.arange(len(ohms))
    return Frames(ohms, np.arange(len(ohms)) >= len(turn), subjects)


@dataclass(frozen=True)
class Simulated:
    """That many frames. The defaults are the base head and its belt, with large bleeds at every place."""

    count: int
    ml: tuple[int, ...] = (30, 60)
    places: tuple[str, ...] = PLACES
    shifts: tuple[float, ...] = (0,)
    heads: tuple[int, int | None] = (0, 1)
    """From, and up to."""
    split: str = "paper"

    def clean(self, load: Load) -> tuple[Singles, Singles]:
        shard, heads = load(self.split), slice(*self.heads)
        belts, volumes, places = (
            [every.index(each) for each in chosen]
            for every, chosen in [(SHIFTS, self.shifts), (VOLUMES, self.ml), (PLACES, self.places)]
        )
        healthy, bleeds = (shard[name][heads, belts] for name in ("healthy", "bleeds"))
        return healthy, bleeds.take(volumes, axis=2).take(places, axis=3)
