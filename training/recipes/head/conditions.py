"""The conditions under which heads are measured, for training, for calibration and for each test."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Reals, Singles
from stroke_eit.edge.features.head import HeadFeatures
from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.verdict import BLEED
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.simulation.head.cases import Cases, draw_cases
from stroke_eit.training.simulation.head.device import GAIN, FrontEndErrors
from stroke_eit.training.simulation.head.splits import Heads
from stroke_eit.training.simulation.head.wearing import Headgear, directions, electrode_count

COVERS_ML = 10
FAINT_ISCHEMIA_ML = 30  # changes a scan no more than a bleed of 5 mL does
WHOLE_RANGE = (26, 82)
USUAL_RANGE = (47, 66)  # a reference beside a driven electrode costs a frame of 60 dB about 10 dB
TAUGHT_AXES = 10  # of the lesion's own signal, which the network also learns to estimate
LOSSES = 6  # places where a layout's electrodes are lost; each needs its own extractor


@dataclass(frozen=True)
class Hardware:
    """What a model is for. Patterns are in standard order, and the first is the standard one."""

    headgear: Headgear
    patterns: tuple[Pattern, ...]

    @classmethod
    def of(cls, headgear: Headgear, *patterns: Pattern) -> "Hardware":
        return cls(headgear, tuple(usable(each, each.frequencies[-1]).pattern for each in patterns))


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """The defaults are the benchmark's."""

    cases: int = 15
    """Of each head. Fifteen meet each of its ordinary lesions once."""
    snr_db: tuple[float, float] = (60, 60)
    pattern: int = 0
    """Counted round the hardware's patterns."""
    lost: int = 0
    over_lesion: bool = True
    hard: float = 0.0
    unusual: float = 0.0
    """The share of devices and of drifts that go beyond the benchmark's."""
    unforeseen: bool = False
    """Whether heads also differ in ways that the population lacks."""
    low: bool = False
    """Whether a mode with one frequency has the low one."""
    vhed: bool = True
    faint_ischemia_ml: float = 0.0
    """Smaller ischemia is marked as not covered, or healthy heads would often be mistaken for it."""


TESTS = {
    "60 dB": ("unseen", Conditions()),
    "45 dB": ("unseen", Conditions(snr_db=(45, 45))),
    "80 dB": ("unseen", Conditions(snr_db=(80, 80))),
    "hard bleeds": ("unseen", Conditions(cases=18, hard=1)),
    "two dead near the lesion": ("unseen", Conditions(lost=2)),
    "rare heads and devices": ("rare", Conditions(unusual=1)),
    "ellipsoids": ("ellipsoids", Conditions()),
    "ellipsoids, hard bleeds": ("ellipsoids", Conditions(cases=18, hard=1)),
    "adjacent drive": ("unseen", Conditions(pattern=1)),
    "without VHED": ("unseen", Conditions(vhed=False)),
}
RING_TESTS = ("adjacent drive", "without VHED")


def conditions_of(condition: str, mode: Mode, rng: Generator) -> Iterator[Conditions]:
    if condition in TESTS:
        yield TESTS[condition][1]
        return
    change = mode == "change"
    usual = Conditions(
        snr_db=WHOLE_RANGE,
        over_lesion=False,
        hard=0.2,
        unusual=0.25 if mode == "two_frequency" else 0.12,
        unforeseen=not change,
        faint_ischemia_ml=FAINT_ISCHEMIA_ML * change,
    )

    def varied(conditions: Conditions) -> Conditions:
        return replace(conditions, pattern=rng.choice(3, p=[0.8, 0.14, 0.06]), low=rng.random() < 0.3)

    if condition == "calibration":
        # Most rows go where clearing is hardest won.
        for snr_db in [WHOLE_RANGE] * 3 + [USUAL_RANGE] * 3 * change:
            yield varied(replace(usual, cases=15, snr_db=snr_db))
        for lost in 1, 2:
            yield replace(usual, cases=12, lost=lost)
            yield replace(usual, cases=12 + 12 * change, lost=lost, over_lesion=True)
        return
    for _ in range(12):
        rows = replace(usual, cases=9, snr_db=WHOLE_RANGE if rng.random() < 0.4 else USUAL_RANGE)
        lost = rng.choice(3, p=[0.86, 0.06, 0.08])
        # VHED costs more than all the rest, learning included.
        yield (
            replace(rows, lost=lost, vhed=rng.random() < 0.1)
            if lost
            else varied(replace(rows, vhed=rng.random() < 0.1))
        )


def cases_under(
    heads: Heads, hardware: Hardware, mode: Mode, conditions: Conditions, rng: Generator
) -> Cases:
    c = conditions
    return draw_cases(
        heads,
        hardware.headgear,
        mode,
        c.cases,
        rng,
        hard=c.hard,
        restless=c.unusual,
        unforeseen=c.unforeseen,
        low=c.low,
    )


def measure(
    cases: Cases, hardware: Hardware, conditions: Conditions, rng: Generator
) -> tuple[Pattern, Singles, Singles | None]:
    """The pattern, and the (rows, frequencies, channels) ohms of each case's scan and of its baseline."""
    rows, pattern = len(cases.scan), hardware.patterns[conditions.pattern % len(hardware.patterns)]
    device = FrontEndErrors.draw(rng, electrode_count(hardware.headgear), rows, conditions.unusual)
    snr_db = rng.uniform(*conditions.snr_db, rows)
    # A gain is the same at every frequency, unless the device is unusual.
    devices = [device, *(device.at_another_frequency(rng) for _ in cases.hz[1:])]

    def read(scans: Singles, devices: list[FrontEndErrors]) -> Singles:
        return np.stack(
            [each.read(rng, pattern, scans[:, i], snr_db) for i, each in enumerate(devices)], axis=1
        )

    if cases.baseline is None:
        return pattern, read(cases.scan, devices), None
    return (
        pattern,
        read(cases.scan, [each.drifted(rng, GAIN) for each in devices]),
        read(cases.baseline, devices),
    )


def examples_under(
    heads: Heads,
    features: HeadFeatures,
    hardware: Hardware,
    mode: Mode,
    conditions: Conditions,
    rng: Generator,
) -> Iterator[Examples]:
    cases = cases_under(heads, hardware, mode, conditions, rng)
    pattern, ohms, baseline = measure(cases, hardware, conditions, rng)
    mean, dual = _taught(features)
    signal = cases.lesion[:, -1] @ dual / (cases.scan[:, -1] @ mean)[:, None]
    targets = {
        "label": cases.label,
        "subject": cases.head,
        "covered": ~(cases.ml < np.where(cases.label == BLEED, COVERS_ML, conditions.faint_ischemia_ml)),
        "kind": cases.kind,
        "left": cases.left,
        "ml": cases.ml,
        "extra": np.arcsinh(signal),
    }
    for lost, rows in _losses(cases, hardware.headgear, conditions, rng):
        extract = _extractor(features, pattern, lost, mode)
        seen = extract(ohms[rows], None if baseline is None else baseline[rows], cases.hz, conditions.vhed)
        yield Examples.of(seen, lost=len(lost), **{name: column[rows] for name, column in targets.items()})


def _losses(
    cases: Cases, headgear: Headgear, conditions: Conditions, rng: Generator
) -> Iterator[tuple[frozenset[int], slice | np.ndarray]]:
    """Each set of lost electrodes, with the rows that lose it."""
    if not conditions.lost:
        yield frozenset(), slice(None)
        return
    ways, neighbours = _neighbourhoods(headgear)
    losses = neighbours[:, : conditions.lost]
    if not conditions.over_lesion:
        yield frozenset(rng.choice(losses).tolist()), slice(None)
        return
    nearest = (cases.centre_mm @ ways[losses].sum(axis=1).T).argmax(axis=1)
    for each in np.unique(nearest):
        yield frozenset(losses[each].tolist()), nearest == each


@cache
def _neighbourhoods(headgear: Headgear) -> tuple[Reals, np.ndarray]:
    """Each electrode's direction; and electrodes spread over the head, each beside its nearest neighbour."""
    ways = directions(headgear)
    if isinstance(headgear, int):
        return ways, (np.arange(headgear)[:, None] + np.arange(2)) % headgear
    # The first is the one over the middle cerebral artery, where most strokes are.
    chosen, cosines = [int(ways[:, 0].argmax())], ways @ ways.T
    while len(chosen) < min(LOSSES, len(ways)):
        chosen.append(int(cosines[chosen].max(axis=0).argmin()))
    return ways, np.argsort(-cosines[chosen], axis=1)[:, :2]


@lru_cache(4)
def _taught(features: HeadFeatures) -> tuple[Singles, Singles]:
    mean, dual = (
        features.rows(features.mean)[0],
        np.linalg.pinv(features.rows(features.lesions)[:TAUGHT_AXES]),
    )
    return (mean / (mean @ mean)).astype(np.float32), dual.astype(np.float32)


_extractor = lru_cache(128)(HeadFeatures.extractor)
