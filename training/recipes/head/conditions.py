"""The conditions under which heads are measured, for training, for calibration and for each test."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Singles
from stroke_eit.edge.features.belt import BeltFeatures, deep_modes
from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.verdict import BLEED
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.simulation.head.cases import Cases, draw_cases
from stroke_eit.training.simulation.head.device import GAIN, FrontEndErrors
from stroke_eit.training.simulation.head.splits import Heads

COVERS_ML = 10
FAINT_ISCHEMIA_ML = 30  # changes a scan no more than a bleed of 5 mL does
WHOLE_RANGE = (38, 82)


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """The defaults are the benchmark's."""

    cases: int = 15
    """Of each head. Fifteen meet each of its ordinary lesions once."""
    snr_db: tuple[float, float] = (60, 60)
    skip: int = 2
    lost: int = 0
    over_lesion: bool = True
    hard: float = 0.0
    wider: float = 0.0
    """The share of devices and drifts that go beyond the benchmark's."""
    vhed: bool = True
    faint_ischemia_ml: float = 0.0
    """Smaller ischemia is marked as not covered, or healthy heads would often be mistaken for it."""


TESTS = {
    "60 dB": ("unseen", Conditions()),
    "45 dB": ("unseen", Conditions(snr_db=(45, 45))),
    "80 dB": ("unseen", Conditions(snr_db=(80, 80))),
    "without VHED": ("unseen", Conditions(vhed=False)),
    "adjacent drive": ("unseen", Conditions(skip=0)),
    "two dead over the lesion": ("unseen", Conditions(lost=2)),
    "hard bleeds": ("unseen", Conditions(cases=18, hard=1)),
    "adjacent, two dead": ("unseen", Conditions(skip=0, lost=2)),
    "adjacent, two dead, 45 dB": ("unseen", Conditions(snr_db=(45, 45), skip=0, lost=2)),
    "finer mesh": ("finer", Conditions()),
    "wider heads and devices": ("wider", Conditions(wider=1)),
}


def conditions_of(condition: str, mode: Mode, rng: Generator) -> Iterator[Conditions]:
    faint = FAINT_ISCHEMIA_ML if mode == "change" else 0
    if condition in TESTS:
        yield TESTS[condition][1]
    elif condition == "calibration":
        usual = Conditions(
            snr_db=WHOLE_RANGE, over_lesion=False, hard=0.3, wider=0.15, faint_ischemia_ml=faint
        )
        for cases, lost in [(21, 0)] * 4 + [(9, 1), (9, 2)]:
            yield replace(usual, cases=cases, lost=lost, skip=rng.choice([2, 0, 4], p=[0.55, 0.35, 0.1]))
        # Adjacent drive suffers most from a loss over the lesion, so that case sets most of the threshold.
        for lost in 1, 2:
            yield replace(usual, cases=27, lost=lost, over_lesion=True, skip=0)
            yield replace(usual, cases=9, lost=lost, over_lesion=True)
    else:
        losing = 0.25 if mode == "change" else 0.08
        for _ in range(16):
            yield Conditions(
                cases=9,
                snr_db=WHOLE_RANGE if rng.random() < 0.5 else (54, 66),
                skip=rng.choice([2, 0, 4], p=[0.8, 0.15, 0.05]),
                lost=rng.choice(3, p=[1 - losing, 0.4 * losing, 0.6 * losing]),
                over_lesion=False,
                hard=0.35 if mode == "change" else 0.15,
                wider=0.2 if mode == "change" else 0.1,
                vhed=rng.random() < 0.125,  # it costs more than all the rest, learning included
                faint_ischemia_ml=faint,
            )


def measure(
    cases: Cases, mode: Mode, pattern: Pattern, conditions: Conditions, rng: Generator
) -> tuple[Singles, Singles | None]:
    """The channels of each case's scan, and of its partner."""
    rows = len(cases.scan)
    device, snr_db = (
        FrontEndErrors.draw(rng, pattern.electrodes, rows, conditions.wider),
        rng.uniform(*conditions.snr_db, rows),
    )
    scan = device.read(rng, pattern, cases.scan, snr_db)
    if cases.partner is None:
        return scan, None
    return scan, device.drifted(rng, GAIN if mode == "change" else 0).read(
        rng, pattern, cases.partner, snr_db
    )


def examples_under(
    heads: Heads,
    features: BeltFeatures,
    mode: Mode,
    conditions: Conditions,
    own: Pattern | None,
    rng: Generator,
) -> Iterator[Examples]:
    """`own` is a profile's pattern, which stands in for every other."""
    n = features.electrodes
    pattern = own or _skip(n, conditions.skip)
    cases = draw_cases(heads, mode, conditions.cases, conditions.hard, conditions.wider, rng)
    ohms, partner = measure(cases, mode, pattern, conditions, rng)
    modes = cases.lesion @ deep_modes(n).T.astype(np.float32)
    targets = {
        "label": cases.label,
        "subject": cases.head,
        "covered": ~(cases.ml < np.where(cases.label == BLEED, COVERS_ML, conditions.faint_ischemia_ml)),
        "kind": cases.kind,
        "left": cases.left,
        "ml": cases.ml,
        "extra": modes / modes.std(axis=0),
    }
    for lost, rows in _losses(cases, n, conditions, rng):
        extract = _extractor(features, pattern, lost, mode)
        seen = extract(ohms[rows], None if partner is None else partner[rows], conditions.vhed)
        yield Examples.of(seen, lost=len(lost), **{name: column[rows] for name, column in targets.items()})


def _losses(
    cases: Cases, n: int, conditions: Conditions, rng: Generator
) -> Iterator[tuple[frozenset[int], slice | np.ndarray]]:
    """Each set of lost electrodes, with the rows that lose it."""
    if conditions.lost and conditions.over_lesion:
        position = np.arctan2(-cases.centre[:, 0], cases.centre[:, 1]) * n / (2 * np.pi)
        first = np.round(position - (conditions.lost - 1) / 2).astype(int) % n
        for start in np.unique(first).tolist():
            yield frozenset((start + step) % n for step in range(conditions.lost)), first == start
    else:
        neighbours = (rng.integers(n) + np.arange(conditions.lost)) % n
        lost = neighbours if rng.random() < 0.5 else rng.choice(n, conditions.lost, replace=False)
        yield frozenset(lost.tolist()), slice(None)


@cache
def _skip(electrodes: int, skip: int) -> Pattern:
    return usable(Pattern.skip(electrodes, skip)).pattern


_extractor = lru_cache(160)(BeltFeatures.extractor)
