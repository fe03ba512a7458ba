"""The cases that the bundle carries for the demo. They are chosen to be clear, so they prove nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.edge.verdicts.verdict import BLEED, ISCHEMIA, NONE, Outcome
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.recipes.head.conditions import Conditions, Hardware, cases_under, measure
from stroke_eit.training.simulation.head.splits import Heads

CLEAR_ML = 55
CANDIDATES = 16
CASES: dict[str, tuple[Mode, int, Outcome]] = {
    "no change since the baseline": ("change", NONE, "none"),
    "ischemia since the baseline": ("change", ISCHEMIA, "ischemia"),
    "bleed since the baseline": ("change", BLEED, "bleed"),
    "healthy, one scan": ("single", NONE, "inconclusive"),
    "bleed, two frequencies": ("two_frequency", BLEED, "bleed"),
}


def candidates(heads: Heads, hardware: Hardware, rng: Generator) -> Iterator[Sample]:
    for name, (mode, label, expected) in CASES.items():
        cases = cases_under(heads, hardware, mode, Conditions(), rng)
        pattern, ohms, baselines = measure(cases, hardware, Conditions(), rng)
        order = np.argsort(-np.linalg.norm(cases.lesion[:, -1], axis=1) * np.abs(cases.centre_mm[:, 0]))
        order = order[(cases.label == label)[order] & ~(cases.ml < CLEAR_ML)[order]]
        for row in order[:CANDIDATES] if label != NONE else rng.permutation(order)[:CANDIDATES]:
            baseline = None if baselines is None else baselines[row].ravel()
            yield Sample.of(name, expected, at_frequencies(pattern, cases.hz), ohms[row].ravel(), baseline)


def at_frequencies(pattern: Pattern, hz: Sequence[float]) -> Pattern:
    """The same channels at each frequency in turn."""
    repeated = pattern.select(np.tile(np.arange(pattern.channels), len(hz)))
    return replace(repeated, hz=np.repeat(hz, pattern.channels))
