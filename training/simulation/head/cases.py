"""Labelled cases put together from a shard's healthy heads, lesions and drifts, before any device."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from stroke_eit.arrays import Indices, Singles
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.verdict import BLEED, ISCHEMIA, NONE
from stroke_eit.training.simulation.head.lesions import HARD_BLEEDS
from stroke_eit.training.simulation.head.spectra import HIGH_HZ, LOW_HZ
from stroke_eit.training.simulation.head.splits import LESIONS, Heads, transfer
from stroke_eit.training.simulation.head.wearing import Headgear, mirror_order

TISSUE_DRIFT = 0.01
UNFORESEEN_ML = 50.0
DISPLACING, MOST_DISPLACED = 0.6, 0.75  # the share of bleeds that drive out CSF, and the most of their volume
_KINDS = np.array(LESIONS)
_ISCHEMIA, _BLEEDS, _HARD = (
    np.flatnonzero(np.isin(_KINDS, each)) for each in ("ischemia", "bleed", HARD_BLEEDS)
)


@dataclass(frozen=True, eq=False)
class Cases:
    """One row each. Scans are (rows, frequencies, pairs) of `transfer`, in ohms."""

    head: Indices
    label: Indices
    kind: NDArray[np.str_]
    ml: Singles
    """NaN without a lesion."""
    centre_mm: Singles
    """Of the lesion; a healthy case has that of one that it might have had."""
    flat: NDArray[np.bool_]
    """Whether ischemia has, or would have had, one contrast at every frequency."""
    lesion: Singles
    """What the lesion adds to `scan`."""
    scan: Singles
    baseline: Singles | None
    hz: tuple[float, ...]

    @property
    def left(self) -> Singles:
        sided = (self.label != NONE) & ~np.isin(self.kind, ["midline", "bilateral"])
        return np.where(sided, self.centre_mm[:, 0] < 0, np.float32("nan"))


def draw_cases(
    heads: Heads,
    headgear: Headgear,
    mode: Mode,
    each: int,
    rng: Generator,
    *,
    hard: float = 0.0,
    restless: float = 0.0,
    unforeseen: bool = False,
    low: bool = False,
) -> Cases:
    """`each` cases of every head, with the classes in turn.

    `hard` is the share of bleeds that are hard, and `restless` that of heads which drift in more ways than
    the benchmark's. A mode with one frequency has the high one, unless it is `low`. `unforeseen` adds what
    the population lacks.
    """
    count = len(heads["healthy"])
    head = rng.permutation(count).repeat(each)
    turn, label = np.divmod(np.tile(np.arange(each), count) + 3 * rng.integers(30), 3)
    bleed = np.where(rng.random(len(head)) < hard, _HARD[turn % len(_HARD)], _BLEEDS[turn % len(_BLEEDS)])
    which = np.where(label == BLEED, bleed, _ISCHEMIA[turn % len(_ISCHEMIA)])
    bands = np.array([1, 0] if mode == "two_frequency" else [int(low)])

    displacing = (label == BLEED) & (rng.random(len(head)) < DISPLACING)
    share = np.float32(MOST_DISPLACED) * displacing * rng.random(len(head), np.float32) ** 0.5
    lesion = heads["lesion"][head[:, None], bands, which[:, None]]
    lesion += (share[:, None] * heads["displaced"][head, which])[:, None]
    lesion[label == NONE] = 0
    healthy, centre = heads["healthy"][head[:, None], bands], heads["centre"][head, which]
    order = mirror_order(headgear)
    if unforeseen:
        healthy += _unforeseen(heads, head, bands, order, rng)
    scan = healthy + lesion
    if mode == "change":
        scan[:, 0] += drifts(heads, head, int(low), restless, rng)

    if order is not None and rng.random() < 0.5:
        pairs, centre[:, 0] = mirrored_pairs(order), -centre[:, 0]
        healthy, lesion, scan = (rows.take(pairs, axis=2) for rows in (healthy, lesion, scan))
    return Cases(
        head,
        label,
        np.where(label == ISCHEMIA, "", _KINDS[which]),
        np.where(label == NONE, np.float32("nan"), heads["ml"][head, which]),
        centre,
        heads["flat"][head, which] > 0,
        lesion,
        scan,
        healthy if mode == "change" else None,
        tuple((HIGH_HZ, LOW_HZ)[band] for band in bands),
    )


def _unforeseen(
    heads: Heads, head: Indices, bands: Indices, order: Indices | None, rng: Generator
) -> Singles:
    """Patches of brain that conduct more or less, alike on both sides.

    Real heads differ from the population in ways that it cannot know. Without these, a network finds
    lesions in one scan by a likeness to the population that no person has.
    """
    total = np.zeros((len(head), len(bands), heads["healthy"].shape[2]), np.float32)
    for which in rng.integers(len(LESIONS), size=(3, len(head))):
        times = (
            np.float32(UNFORESEEN_ML) * rng.standard_normal(len(head), np.float32) / heads["ml"][head, which]
        )
        total += times[:, None, None] * heads["lesion"][head[:, None], bands, which[:, None]]
    return total / 2 if order is None else (total + total.take(mirrored_pairs(order), axis=2)) / 2


def drifts(heads: Heads, head: Indices, band: int, restless: float, rng: Generator) -> Singles:
    """(rows, pairs): how each of those heads changes after its baseline, with no lesion."""
    odd = np.flatnonzero(rng.random(len(head)) < restless)
    tissues = np.float32(TISSUE_DRIFT) * rng.standard_normal((len(head), 1, 5), np.float32)
    tissues[odd] *= 2 * rng.random((len(odd), 1, 1), np.float32)
    change = (tissues @ heads["tissues"][head, band])[:, 0]
    change += rng.choice(np.array([-1, 1], np.float32), (len(head), 1)) * heads["contacts"][head, band]
    change[odd] += restlessness(heads, head[odd], band, rng)
    return change


def restlessness(heads: Heads, head: Indices, band: int, rng: Generator) -> Singles:
    """The scalp and the CSF drift unevenly, all electrodes creep, and now and then one slides far."""
    rows, electrodes = len(head), heads["slides"].shape[-1]
    uneven = rng.random((rows, 1, 2)) ** 2 * [0.01, 0.06] * rng.normal(size=(rows, 1, 2))
    mm = 0.15 * rng.random((rows, 1, 1)) ** 3 * rng.normal(size=(rows, electrodes, 2))
    far = np.flatnonzero(rng.random(rows) < 0.25)
    mm[far, rng.integers(electrodes, size=len(far))] += rng.random((len(far), 1)) * rng.normal(
        size=(len(far), 2)
    )
    moved = np.einsum("red,redj->rej", mm.astype(np.float32), heads["slides"][head, band])
    return (uneven.astype(np.float32) @ heads["regions"][head])[:, 0] + transfer(moved + moved.swapaxes(1, 2))


def mirrored_pairs(order: Indices) -> Indices:
    """The pair that each pair becomes when the electrodes are taken in that order."""
    a, b = np.triu_indices(len(order), 1)
    place = np.zeros((len(order), len(order)), np.intp)
    place[a, b] = place[b, a] = np.arange(len(a))
    return place[order[a], order[b]]
