"""What a recording's channels and electrodes did. It takes any frames, sound or not, and judges none."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, takewhile

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.scans.quality.electrodes import faulty, misfit
from stroke_eit.edge.scans.reciprocity import reciprocity
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern

MAX_STRETCHES, MAX_KEPT_VALUES = 512, 1 << 22
MAX_OHMS = 1e30  # beyond this a square overflows, so the value counts as missing
MAX_FITTED_ELECTRODES = 64  # the reciprocal fit's time grows with their sixth power
SILENT, NOISY, MISFITTING = 0.05, 3.0, 2.0  # times the median electrode's
TOLERATED_MISFIT = 0.1


@dataclass(frozen=True)
class Course:
    """The frames that share the first one's pattern, averaged over stretches of equal length."""

    pattern: Pattern
    frames: int
    seconds: float
    """0 where the frames have no times."""
    current_stated: bool
    ohms: Reals
    """(stretches, channels)"""
    noise: Reals
    """(channels,): the rms of one frame's noise, from the steps between frames. NaN for a lone frame."""

    @property
    def mean(self) -> Reals:
        return known_mean(self.ohms)


@dataclass(frozen=True)
class ReciprocalFit:
    """The channels clear of the drive at one frequency, and what no passive body explains of them."""

    hz: float
    pattern: Pattern
    ohms: Reals
    residual: Reals
    misfit: float


@dataclass(frozen=True)
class Health:
    """For each position, the rms on the channels that touch it, as a share of the frame's rms."""

    signal: Reals
    """As a driver or as a sensor, whichever is less."""
    noise: Reals
    misfit: Reals
    faults: dict[int, str]


def known_mean(values: Reals) -> Reals:
    """Along the first axis, leaving NaN out."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / np.sum(~np.isnan(values), axis=0)


def known_rms(values: Reals) -> float:
    return float(np.sqrt(known_mean(values.ravel() ** 2)))


def follow(frames: Iterator[Frame]) -> Course:
    """In one pass. Stretches double in length whenever there are too many."""
    if (first := next(frames, None)) is None:
        raise InputError("the recording holds no frame to draw")
    pattern = first.pattern
    same = chain([first], takewhile(lambda frame: frame.pattern == pattern, frames))
    most = 2 * (min(MAX_STRETCHES, MAX_KEPT_VALUES // pattern.channels) // 2)
    stretches: list[Reals] = []
    squares, steps = np.zeros((2, pattern.channels))
    length, count, seconds, before = 1, 0, 0.0, [first]
    while block := list(islice(same, length)):
        run = before + block if count else block
        with np.errstate(all="ignore"):
            ohms = np.array([frame.ohms for frame in run])
        ohms[~(np.abs(ohms) < MAX_OHMS)] = np.nan
        change = np.diff(ohms, axis=0)
        squares, steps = squares + np.nansum(change**2, axis=0), steps + np.sum(~np.isnan(change), axis=0)
        ticks = np.diff(np.array([frame.seconds for frame in run], float))
        seconds += ticks[ticks > 0].sum()  # a clock may wrap or restart
        stretches.append(known_mean(ohms[-len(block) :]))
        count, before = count + len(block), block[-1:]
        if len(stretches) == most:
            stretches, length = list(known_mean(np.array([stretches[::2], stretches[1::2]]))), 2 * length
    with np.errstate(invalid="ignore"):
        noise = np.sqrt(squares / steps / 2)
    return Course(pattern, count, float(seconds), first.current_stated, np.array(stretches), noise)


def reciprocal_fits(course: Course) -> list[ReciprocalFit]:
    """One for each frequency that has channels to spare."""
    fits, pattern, mean = [], course.pattern, course.mean
    for hz in pattern.frequencies if pattern.electrodes <= MAX_FITTED_ELECTRODES else ():
        known = (pattern.hz == hz) & np.isfinite(mean)
        with suppress(BadSignal, InputError), np.errstate(all="ignore"):
            channels = usable(pattern.select(known), hz)
            ohms = channels.take(mean[known])
            if np.isfinite(left := misfit(channels.pattern, ohms)):
                residual = reciprocity(channels.pattern).residual(ohms)
                fits.append(ReciprocalFit(hz, channels.pattern, ohms, residual, left))
    return fits


def electrode_health(course: Course, fits: list[ReciprocalFit]) -> Health:
    pattern, clear = course.pattern, ~course.pattern.senses_driven
    mean, noise = (np.where(clear | ~clear.any(), each, np.nan) for each in (course.mean, course.noise))
    size = known_rms(mean) or np.nan
    signal = np.fmin(_rms_by(pattern.currents, mean), _rms_by(pattern.sensing, mean)) / size
    noisiness = _rms_by(_touching(pattern), noise) / size
    squares = [_rms_by(_touching(fit.pattern), fit.residual) ** 2 for fit in fits]
    misfits = np.sqrt(known_mean(np.reshape(squares, (-1, pattern.electrodes)))) / size
    touching = _rms_by(_touching(pattern), mean)
    flags = {
        "noisy": noisiness > max(NOISY * _median(noisiness), 1e-9),
        "dead": (signal < SILENT * _median(signal)) | (touching == 0),
        "not measured": np.isnan(touching),
    }
    faults = {at: fault for fault, flagged in flags.items() for at in np.flatnonzero(flagged).tolist()}
    if fits and pattern.layout is None and pattern.reference is None:
        with suppress(BadSignal, InputError), np.errstate(all="ignore"):
            faults = {**faulty(fits[0].pattern, fits[0].ohms, TOLERATED_MISFIT)[0], **faults}
    elif "dead" not in faults.values():  # a dead electrode's misfit spreads to others
        worst = misfits > max(TOLERATED_MISFIT, MISFITTING * _median(misfits))
        faults = dict.fromkeys(np.flatnonzero(worst).tolist(), "misfit") | faults
    return Health(signal, noisiness, misfits, faults)


def _touching(pattern: Pattern) -> Reals:
    return np.abs(pattern.currents) + np.abs(pattern.sensing)


def _rms_by(roles: Reals, values: Reals) -> Reals:
    """(electrodes,): over the known channels in which each has a role. `roles` is (channels, electrodes)."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.sqrt(values[known] ** 2 @ (roles[known] != 0) / np.count_nonzero(roles[known], axis=0))


def _median(values: Reals) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan
