"""A night made from a bundle's own tables, so that the demo needs no solver. It proves nothing."""

from collections.abc import Iterator

import numpy as np

from stroke_eit.edge.imaging.tables import Tables, tables_of
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.nights.night import Growth, Night
from stroke_eit.training.simulation.nights.sleeper import PULSE, Sleeper, matrix_of

OHMS = 20.0
BLEED_ML, BLEED_MM = 30.0, (-32.0, -27.0, 21.0)


def demo_night(
    bundle: Bundle, hours: float = 3.0, bleed_at_hours: float | None = 1.5, seed: int = 0, rate: float = 1.0
) -> Iterator[Frame]:
    """Frames of a restless sleeper, in whom a left lobar bleed grows to 30 mL in an hour."""
    tables = tables_of(bundle)
    if tables is None:
        raise InputError(f"the {bundle.manifest.name} model has no head to simulate a night on")
    pattern = sample_pattern(bundle)
    growth = None if bleed_at_hours is None else mean_bleed(tables, pattern, 3600 * bleed_at_hours)
    return Night(mean_sleeper(tables, pattern), pattern, hours, seed=seed, rate=rate, growth=growth).frames()


def sample_pattern(bundle: Bundle) -> Pattern:
    """The four-electrode channels of the bundle's first sample, at its highest frequency."""
    pattern = bundle.samples[0].pattern
    return pattern.select((pattern.hz == pattern.frequencies[-1]) & ~pattern.senses_driven)


def mean_sleeper(tables: Tables, pattern: Pattern) -> Sleeper:
    """The tables' mean head. A reference electrode reads the mean of the others."""
    spare = pattern.electrodes - tables.electrodes
    healthy, wander, lying = (
        _widened(rows, pattern) for rows in (tables.healthy, tables.wander, tables.turn[:3] * 1.5**0.5)
    )
    slides = OHMS * np.pad(tables.slides, [(0, spare), (0, 0), (0, spare)])
    return Sleeper(matrix_of(healthy), wander, PULSE * healthy, lying, slides)


def mean_bleed(
    tables: Tables,
    pattern: Pattern,
    start_seconds: float,
    seconds: float = 3600.0,
    ml: float = BLEED_ML,
    centre_mm: tuple[float, float, float] = BLEED_MM,
) -> Growth:
    place = np.linalg.norm(tables.places_mm - centre_mm, axis=1).argmin()
    return Growth(start_seconds, seconds, [abs(ml)], [matrix_of(_widened(ml * tables.bleed[place], pattern))])


def _widened(rows: np.ndarray, pattern: Pattern) -> np.ndarray:
    """Shares on the pairs of the scalp, to ohms on those of the pattern."""
    wide = np.zeros((*rows.shape[:-1], pattern.electrodes * (pattern.electrodes - 1) // 2))
    second = np.triu_indices(pattern.electrodes, 1)[1]
    wide[..., second != (pattern.electrodes - 1 if wide.shape != rows.shape else -1)] = OHMS * rows
    return wide
