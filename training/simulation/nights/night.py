"""One night: wander, pulse, movements, turns in bed, noise, and perhaps a lesion that grows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stroke_eit.arrays import Reals, Singles
from stroke_eit.edge.imaging.model import pair_sums
from stroke_eit.edge.imaging.tables import WANDER_SECONDS
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.nights.sleeper import Sleeper, pairs_of

AMPERES = 50e-6
STILL_SECONDS = 600.0
MOVEMENTS_AN_HOUR, MOVEMENT_SECONDS = 4, (5.0, 30.0)
TURN_SECONDS = 7200.0
PULSE_HZ = np.array([1.17, 0.23])
# Standard deviations of each electrode's sensing gain, drive gain, and place in mm along each axis.
WANDER, MOVING, SETTLING = (0.003, 0.001, 0.05), (0.02, 0.02, 0.5), (0.001, 0.001, 0.02)
DEVICE_WANDER = 0.005
KNOT_SECONDS = 20.0
"""The wander is drawn this far apart, and is straight in between."""
CHUNK = 256
MAX_HOURS = 240


@dataclass(frozen=True, eq=False)
class Growth:
    """A lesion that grows evenly from `first_ml` to `last_ml`, which is the last of `ml` unless given.

    `changes` are (electrodes, electrodes) ohms, solved at each volume of `ml`. Other volumes lie on
    the polynomial through them and zero.
    """

    start_seconds: float
    seconds: float
    ml: Sequence[float]
    changes: Sequence[Reals]
    first_ml: float = 0.0
    last_ml: float | None = None

    def volume(self, seconds: Reals | float) -> Reals:
        ends = self.start_seconds, self.start_seconds + self.seconds
        return np.asarray(np.interp(seconds, ends, (self.first_ml, self.last_ml or self.ml[-1])))

    def shares(self, seconds: Reals) -> Reals:
        """(times, changes): how much of each solved change there is."""
        powers = np.arange(1, len(self.ml) + 1)
        return self.volume(seconds)[:, None] ** powers @ np.linalg.inv(np.reshape(self.ml, (-1, 1)) ** powers)


class Night:
    """The same seed gives the same wander and movements, whatever the rate, the noise and the lesion.

    Parameters
    ----------
    sleeper
        The head, with as many electrodes as the pattern.
    pattern
        At one frequency. No channel may sense on a driven electrode.
    hours, rate, snr_db
        The length, the frames a second, and one frame's rms over that of its white noise.
    growth
        A lesion, if there is one.
    wander
        Multiplies every wander.
    """

    def __init__(
        self,
        sleeper: Sleeper,
        pattern: Pattern,
        hours: float = 8.0,
        *,
        seed: int | Sequence[int] = 0,
        snr_db: float = 45.0,
        rate: float = 1.0,
        growth: Growth | None = None,
        wander: float = 1.0,
    ) -> None:
        if not 0 < hours <= MAX_HOURS:
            raise InputError(f"a night lasts more than 0 and at most {MAX_HOURS} hours, not {hours:g}")
        self.pattern, self.rate, self.growth = pattern, rate, growth
        self.count = max(round(hours * 3600 * rate), 1)
        course, self._noise_seed = np.random.SeedSequence(seed).spawn(2)
        rng, sums = np.random.default_rng(course), pair_sums(pattern, pattern.electrodes)

        self._healthy = (sums @ pairs_of(sleeper.resistance)).astype(np.float32)
        self._electrodes, counts = _electrode_rows(sleeper, pattern, self._healthy)
        self._moving = np.repeat(MOVING, counts).astype(np.float32)
        self._pulse = (sums @ sleeper.pulse).astype(np.float32)
        self.noise = float(rms(self._healthy) * 10 ** (snr_db / -20))
        """The sd of each reading's white noise, in ohms."""

        self.movements, turned = _movements(hours * 3600, rng)
        """(movements, 2): when each begins and ends."""
        steps = rng.normal(size=(len(turned), len(self._moving))) * np.repeat(SETTLING, counts)
        sides = rng.normal(size=(turned.sum() + 1, 3))
        sides /= np.linalg.norm(sides, axis=1, keepdims=True)
        lying = sides[np.cumsum([0, *turned])] @ (sums @ sleeper.lying.T).T
        settled = np.cumsum(np.vstack([np.zeros(len(self._moving)), steps]), axis=0) @ self._electrodes
        self._between = (self._healthy + settled + lying).astype(np.float32)

        electrodes = np.repeat(WANDER, counts)[:, None] * self._electrodes
        rows = np.vstack([electrodes, DEVICE_WANDER * self._healthy, (sums @ sleeper.wander.T).T])
        self._wander = (wander * rows).astype(np.float32)
        self._knots = _ornstein_uhlenbeck(math.ceil(hours * 3600 / KNOT_SECONDS) + 2, len(rows), rng)
        self._phases = rng.uniform(0, 2 * np.pi, 2)
        self._lesion = np.array(
            [sums @ pairs_of(each) for each in growth.changes] if growth else [], np.float32
        )

    def frames(self) -> Iterator[Frame]:
        rng = np.random.default_rng(self._noise_seed)
        for first in range(0, self.count, CHUNK):
            seconds = np.arange(first, min(first + CHUNK, self.count)) / self.rate
            low, high = int(seconds[0] // KNOT_SECONDS), int(seconds[-1] // KNOT_SECONDS) + 2
            ohms = _between_knots(self._knots[low:high] @ self._wander, seconds - low * KNOT_SECONDS)
            ohms += self._rest(seconds)
            ohms += (
                np.sin(2 * np.pi * np.outer(seconds, PULSE_HZ) + self._phases).sum(axis=1)[:, None]
                * self._pulse
            )
            ohms += np.float32(self.noise) * rng.standard_normal(ohms.shape, np.float32)
            moving = np.searchsorted(self.movements.ravel(), seconds, "right") % 2 == 1
            jolts = rng.standard_normal((moving.sum(), len(self._moving)), np.float32) * self._moving
            ohms[moving] += jolts @ self._electrodes
            for time, volts in zip(seconds.tolist(), ohms * np.float32(AMPERES), strict=True):
                yield Frame(self.pattern, volts, AMPERES, time, emulated=True)

    def means(self, longest_seconds: float) -> tuple[Reals, Singles]:
        """The means of the still frames, drawn directly, which is a hundred times quicker than `frames`.

        Gives each one's first and last second and count of earlier movements, and then the ohms.
        """
        edges = np.r_[0, self.movements.ravel(), self.count / self.rate].reshape(-1, 2)
        spans = np.array(
            [
                (start, min(start + longest_seconds, end) - 1 / self.rate, movements)
                for movements, (first, end) in enumerate(edges)
                for start in np.arange(first, end - 3 / self.rate, longest_seconds)
            ]
        )
        times = [spans[:, 0] + share * (spans[:, 1] - spans[:, 0]) for share in (1 / 6, 1 / 2, 5 / 6)]
        ohms = sum(_between_knots(self._knots, each) for each in times) / np.float32(3) @ self._wander
        ohms += sum(self._rest(each) for each in times) / np.float32(3)
        sd = self.noise / np.sqrt(self.frames_in(spans))
        rng = np.random.default_rng(self._noise_seed)
        return spans, ohms + sd[:, None].astype(np.float32) * rng.standard_normal(ohms.shape, np.float32)

    def frames_in(self, spans: Reals) -> Reals:
        return (spans[:, 1] - spans[:, 0]) * self.rate + 1

    def _rest(self, seconds: Reals) -> Singles:
        """The readings without wander or noise."""
        ohms = self._between[np.searchsorted(self.movements.mean(axis=1), seconds)]
        return ohms + self.growth.shares(seconds).astype(np.float32) @ self._lesion if self.growth else ohms


def _electrode_rows(sleeper: Sleeper, pattern: Pattern, healthy: Singles) -> tuple[Singles, list[int]]:
    """What each sensing gain, drive gain and slide does to the channels, and how many there are of each."""
    currents, sensing = pattern.currents, pattern.sensing
    slides = [
        sensing * (currents @ each.T) + currents * (sensing @ each.T)
        for each in sleeper.slides.swapaxes(0, 1)
    ]
    columns = [
        sensing * _potentials(sleeper, pattern),
        np.abs(currents) * healthy[:, None] / 2,
        np.hstack(slides),
    ]
    return np.hstack(columns).T.astype(np.float32), [each.shape[1] for each in columns]


def _potentials(sleeper: Sleeper, pattern: Pattern) -> Reals:
    """(channels, electrodes): what a sensing gain multiplies, against the mean of the undriven electrodes."""
    potentials, idle = pattern.currents @ sleeper.resistance, pattern.currents == 0
    return potentials - potentials.mean(axis=1, keepdims=True, where=idle)


def _movements(seconds: float, rng: np.random.Generator) -> tuple[Reals, np.ndarray]:
    """When each begins and ends, and whether it is a turn."""
    turns = np.arange(STILL_SECONDS + rng.uniform(0, TURN_SECONDS), seconds, TURN_SECONDS)
    restless = max(seconds - STILL_SECONDS, 0)
    count = rng.poisson((MOVEMENTS_AN_HOUR / 3600 - 1 / TURN_SECONDS) * restless)
    starts = np.sort(np.r_[turns, STILL_SECONDS + restless * rng.random(count)])
    ends = np.minimum(
        starts + rng.uniform(*MOVEMENT_SECONDS, len(starts)), [*starts[1:], seconds][: len(starts)]
    )
    return np.column_stack([starts, ends]), np.isin(starts, turns)


def _ornstein_uhlenbeck(knots: int, count: int, rng: np.random.Generator) -> Singles:
    kept = np.float32(math.exp(-KNOT_SECONDS / WANDER_SECONDS))
    values = rng.standard_normal((knots, count), np.float32)
    values[1:] *= np.sqrt(1 - kept**2)
    for knot in range(1, knots):
        values[knot] += kept * values[knot - 1]
    return values


def _between_knots(values: Singles, seconds: Reals) -> Singles:
    knot, share = np.divmod(seconds / KNOT_SECONDS, 1)
    before, after = values[knot.astype(int)], values[knot.astype(int) + 1]
    return before + share[:, None].astype(np.float32) * (after - before)
