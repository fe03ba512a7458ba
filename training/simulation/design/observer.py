"""The smallest bleed that an ideal observer could see.

The observer knows the bleed's place and its signal s. Where healthy heads vary with the covariance
C = noise^2 I + F F', its best test is w = C^-1 s, and it sets the two apart by d' = sqrt(s' C^-1 s).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.devices import misplaced, places_on, readings
from stroke_eit.training.simulation.head.lesions import Lesion
from stroke_eit.training.simulation.head.population import draw_head, mean_head
from stroke_eit.training.simulation.head.wearing import MISPLACEMENT_MM

FOUND, FALSE_ALARMS = 0.9, 0.02
SEPARATION = ndtri(FOUND) - ndtri(FALSE_ALARMS)
DEPTHS_MM = 10, 25, 40, 55
"""Of a bleed's centre, under the brain's surface."""
DIRECTIONS = 21
VOLUMES_ML = np.array([1, 6, 30, 100])
GAIN, TISSUE_DRIFT = 0.002, 0.01
FOLDS = 4


@dataclass(frozen=True, eq=False)
class Bleeds:
    """The population's mean head under some electrodes, with a bleed of each volume at each site."""

    sites_mm: Reals
    """(depths, directions, 3)"""
    healthy: dict[float, Reals]
    tissue_slopes: dict[float, Reals]
    place_slopes: dict[float, Reals]
    changes: dict[float, Reals]
    """By frequency: (volumes, sites, electrodes, electrodes)."""

    @classmethod
    def under(cls, pattern: Pattern) -> "Bleeds":
        head, k = mean_head(), np.arange(DIRECTIONS) + 0.5
        up, turn = 1 - 1.2 * k / DIRECTIONS, np.pi * (1 + 5**0.5) * k  # even, down to just under the equator
        rays = np.c_[np.sqrt(1 - up**2) * np.cos(turn), np.sqrt(1 - up**2) * np.sin(turn), up]
        sites = np.array([[head.brain.cortex(ray) - depth * ray for ray in rays] for depth in DEPTHS_MM])
        lesions = [[Lesion("bleed", ml, site) for site in sites.reshape(-1, 3)] for ml in VOLUMES_ML]
        solved = {
            hz: head.solve(places_on(head, pattern), head.conductivity(hz)) for hz in pattern.frequencies
        }
        return cls(
            sites,
            {hz: each.resistance for hz, each in solved.items()},
            {hz: each.tissue_slopes() for hz, each in solved.items()},
            {hz: each.place_slopes() for hz, each in solved.items()},
            {hz: np.array([list(map(each.change, row)) for row in lesions]) for hz, each in solved.items()},
        )


class Observer:
    """Of one pattern's channels. Each method gives d' for (volumes, sites)."""

    def __init__(self, bleeds: Bleeds, pattern: Pattern, snr_db: float) -> None:
        self.bleeds, self.pattern = bleeds, pattern
        self.healthy = readings(pattern, bleeds.healthy)
        self.noise = float(rms(self.healthy)) * 10 ** (snr_db / -20)

    @cached_property
    def signals(self) -> Reals:
        """(volumes, sites, channels)"""
        return readings(self.pattern, self.bleeds.changes)

    @cached_property
    def gains(self) -> Reals:
        """(electrodes, channels): one sd of each gain, on the potential against the undriven electrodes."""
        pattern, volts = self.pattern, np.empty(self.pattern.currents.shape)
        for hz in pattern.frequencies:
            volts[pattern.hz == hz] = pattern.currents[pattern.hz == hz] @ self.bleeds.healthy[hz]
        volts -= volts.mean(axis=1, where=pattern.currents == 0, keepdims=True)
        return GAIN * (pattern.sensing * volts).T

    @cached_property
    def drift(self) -> Reals:
        """(factors, channels): how a healthy head's scan may differ from its baseline."""
        return np.vstack([self.gains, TISSUE_DRIFT * readings(self.pattern, self.bleeds.tissue_slopes)])

    def without_drift(self) -> Reals:
        """Against a baseline, were there only the noise of the two scans."""
        return np.linalg.norm(self.signals, axis=-1) / (np.sqrt(2) * self.noise)

    def against_baseline(self) -> Reals:
        (tests,) = _tests(self.signals, self.drift, [2 * self.noise**2])
        return np.sqrt(np.sum(tests * self.signals, axis=-1))

    def from_one_scan(self, others: dict[float, Reals]) -> Reals:
        """Among other people's heads, given as (heads, electrodes, electrodes) at each frequency.

        Their covariance is only known from that sample, so each test is judged on heads that it has not seen.
        """
        scans = readings(self.pattern, others)
        scans *= (self.healthy @ self.healthy / (scans @ self.healthy))[:, None]
        # A sample misses ways in which heads vary. The best of a few extra white noises stands in for them.
        variances = self.noise**2 + (rms(self.healthy) * np.array([0, 0.003, 0.01, 0.03])) ** 2
        known, fold = np.vstack([self.gains, self._slides(), self._unknown()]), np.arange(len(scans)) % FOLDS
        spread = np.zeros((len(variances), *self.signals.shape[:-1]))
        for held in range(FOLDS):
            seen, unseen = scans[fold != held], scans[fold == held]
            mean = seen.mean(axis=0)
            factors = np.vstack([known, (seen - mean) / np.sqrt(len(seen))])
            healthy = np.vstack([self.gains, (unseen - mean) / np.sqrt(len(unseen))])
            for k, tests in enumerate(_tests(self.signals, factors, variances)):
                errors = np.sum((tests @ healthy.T) ** 2, axis=-1) + self.noise**2 * np.sum(tests**2, axis=-1)
                spread[k] += errors / np.sum(tests * self.signals, axis=-1) ** 2 / FOLDS
        return spread[np.log(spread).mean(axis=(1, 2)).argmin()] ** -0.5

    def _slides(self) -> Reals:
        pattern = self.pattern
        rows = np.zeros((pattern.channels, pattern.electrodes, 3))
        for hz in pattern.frequencies:
            own, slopes = pattern.hz == hz, self.bleeds.place_slopes[hz]
            for moved, other in [(pattern.currents, pattern.sensing), (pattern.sensing, pattern.currents)]:
                rows[own] += moved[own, :, None] * np.tensordot(other[own], slopes, (1, 2))
        return MISPLACEMENT_MM * rows.reshape(pattern.channels, -1).T

    def _unknown(self) -> Reals:
        """A scan's overall size tells nothing, nor does a reference that may be anywhere."""
        offsets = self.pattern.currents.T[: self.pattern.electrodes * (self.pattern.reference is not None)]
        return np.vstack([self.healthy, rms(self.healthy) * offsets])


def other_heads(patterns: Sequence[Pattern], count: int) -> list[dict[float, Reals]]:
    """Each pattern's resistances on that many heads of the population, each wearing it a little off."""
    found: list[dict[float, list[Reals]]] = [{hz: [] for hz in each.frequencies} for each in patterns]
    for seed in range(count):
        head = draw_head(seed)
        for pattern, by_frequency in zip(patterns, found, strict=True):
            places = misplaced(head, places_on(head, pattern), np.random.default_rng([seed, 1]))
            for hz, matrices in by_frequency.items():
                matrices.append(head.resistance(places, head.conductivity(hz)))
    return [{hz: np.array(matrices) for hz, matrices in each.items()} for each in found]


def _tests(signals: Reals, factors: Reals, variances: Sequence[float] | Reals) -> list[Reals]:
    """C^-1 s for each variance of the white noise, by Woodbury's identity. `factors` is F'."""
    powers, modes = np.linalg.eigh(factors @ factors.T)
    factors = modes.T @ factors
    seen = signals @ factors.T
    return [(signals - seen / (powers.clip(0) + variance) @ factors) / variance for variance in variances]


def smallest_ml(separations: Reals) -> Reals:
    """(depths, directions): infinite beyond the largest volume. Below the least, d' is proportional to it."""
    logs, wanted = np.log(np.maximum.accumulate(separations)).T, np.log(SEPARATION)
    ml = [
        np.interp(wanted, each, np.log(VOLUMES_ML), right=np.inf) + min(wanted - each[0], 0) for each in logs
    ]
    return np.exp(ml).reshape(len(DEPTHS_MM), DIRECTIONS)


def auc_30_ml(separations: Reals) -> float:
    """The area under the ROC curve for a bleed of 30 mL, at the median site."""
    return float(ndtr(np.median(separations[VOLUMES_ML == 30]) / np.sqrt(2)))
