"""Labelled cases put together from a shard's healthy heads, lesions and drifts, before any device."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from stroke_eit.arrays import Indices, Singles
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.verdict import BLEED, ISCHEMIA, NONE
from stroke_eit.training.simulation.head.fem.mesh import SCALP
from stroke_eit.training.simulation.head.mirrors import mirrors
from stroke_eit.training.simulation.head.population.lesions import HARD_BLEEDS
from stroke_eit.training.simulation.head.splits import LESIONS, Heads

TISSUE_DRIFT = 0.01
# These elements overstate a bleed by about a tenth, against the layered sphere and finer meshes.
BLEED_CORRECTION = 0.9
_KINDS = np.array(LESIONS)
_ISCHEMIA, _BLEEDS, _HARD = (
    np.flatnonzero(np.isin(_KINDS, each)) for each in ("ischemia", "bleed", HARD_BLEEDS)
)


@dataclass(frozen=True, eq=False)
class Cases:
    """One row each. Scans are `cem.transfer` pairs, in ohms."""

    head: Indices
    label: Indices
    kind: NDArray[np.str_]
    ml: Singles
    """NaN without a lesion."""
    centre: Singles
    """Of the lesion; a healthy case has that of one that it might have had."""
    lesion: Singles
    """What the lesion adds to `scan`."""
    scan: Singles
    partner: Singles | None
    """The baseline, or the lower frequency."""

    @property
    def left(self) -> Singles:
        sided = (self.label != NONE) & ~np.isin(self.kind, ["midline", "bilateral"])
        return np.where(sided, self.centre[:, 0] < 0, np.float32("nan"))


def draw_cases(heads: Heads, mode: Mode, each: int, hard: float, wider: float, rng: Generator) -> Cases:
    """`each` cases of every head, with the classes in turn. `hard` is the share of bleeds that are hard.

    A share `wider` drifts from nothing to twice as far as the benchmark, and its electrodes creep.
    """
    count, belts = heads["healthy"].shape[:2]
    order = rng.permutation(count)
    head = order.repeat(each)
    turn, label = np.divmod(np.tile(np.arange(each), count) + 3 * rng.integers(30), 3)
    bleed = np.where(rng.random(len(head)) < hard, _HARD[turn % len(_HARD)], _BLEEDS[turn % len(_BLEEDS)])
    which = np.where(label == BLEED, bleed, _ISCHEMIA[turn % len(_ISCHEMIA)])
    belt, other_belt = rng.integers(belts, size=(2, len(head)))
    present = np.array([0, 1, BLEED_CORRECTION], np.float32)[label, None]

    healthy, lesion = heads["healthy"][head, belt, 0], present * heads["lesion"][head, which, 0]
    scan, partner = healthy + lesion, None
    if mode == "two_frequency":
        partner = heads["healthy"][head, belt, 1] + present * heads["lesion"][head, which, 1]
    elif mode == "change":
        partner, unusual = healthy, rng.random((len(head), 1)) < wider
        sd = TISSUE_DRIFT * np.where(unusual, rng.uniform(0, 2, unusual.shape), 1)
        drift = (sd * rng.normal(size=(len(head), 4))).astype(np.float32)
        scan += (drift.reshape(count, each, 4) @ heads["tissue_drift"][order]).reshape(scan.shape)
        # The slopes are the first belt's. They sum to minus the scan, and the scalp's follows the belt most.
        scan -= drift[:, SCALP, None] * (healthy - heads["healthy"][head, 0, 0])
        scan += rng.choice(np.array([-1, 1], np.float32), unusual.shape) * heads["contact_drift"][head]
        creep = (unusual * 0.1 * rng.random(unusual.shape) ** 4).astype(np.float32)
        scan += creep * (heads["healthy"][head, other_belt, 0] - healthy)

    signs, _, pairs = mirrors(round((2 * scan.shape[1]) ** 0.5 + 0.5))[rng.integers(4)]
    return Cases(
        head,
        label,
        np.where(label == ISCHEMIA, "", _KINDS[which]),
        np.where(label == NONE, np.float32("nan"), heads["millilitres"][head, which]),
        heads["centre"][head, which] * signs,
        lesion.take(pairs, axis=1),
        scan.take(pairs, axis=1),
        None if partner is None else partner.take(pairs, axis=1),
    )
