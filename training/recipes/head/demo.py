"""The cases that the bundle carries for the demo. They are chosen to be clear, so they prove nothing."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Singles
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.edge.verdicts.verdict import BLEED, ISCHEMIA, NONE, Outcome
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.recipes.head.conditions import Conditions, measure
from stroke_eit.training.simulation.head.cases import draw_cases
from stroke_eit.training.simulation.head.splits import Heads

HIGH_HZ, LOW_HZ = 2000.0, 25.0
CLEAR_ML = 60
CANDIDATES = 8
CASES: dict[str, tuple[Mode, int, Outcome]] = {
    "no change since the baseline": ("change", NONE, "none"),
    "ischemia since the baseline": ("change", ISCHEMIA, "ischemia"),
    "bleed since the baseline": ("change", BLEED, "bleed"),
    "bleed, one scan": ("single", BLEED, "bleed"),
    "healthy, one scan": ("single", NONE, "inconclusive"),
    "bleed, two frequencies": ("two_frequency", BLEED, "bleed"),
}


def candidates(heads: Heads, pattern: Pattern, rng: Generator) -> Iterator[Sample]:
    for name, (mode, label, expected) in CASES.items():
        cases = draw_cases(heads, mode, Conditions.cases, 0, 0, rng)
        ohms, partners = measure(cases, mode, pattern, Conditions(), rng)
        order = np.argsort(cases.centre[:, 2])  # a lesion near the belt's plane shows best
        for row in order[((cases.label == label) & ~(cases.ml < CLEAR_ML))[order]][:CANDIDATES]:
            yield as_sample(
                name, expected, mode, pattern, ohms[row], None if partners is None else partners[row]
            )


def as_sample(
    name: str, expected: Outcome, mode: Mode, pattern: Pattern, ohms: Singles, partner: Singles | None
) -> Sample:
    hz = np.full(pattern.channels, HIGH_HZ)
    if mode == "two_frequency":
        pattern = pattern.select(np.tile(np.arange(pattern.channels), 2))
        hz, ohms, partner = np.r_[hz, np.full_like(hz, LOW_HZ)], np.r_[ohms, partner], None
    return Sample.of(name, expected, replace(pattern, hz=hz), ohms, partner)
