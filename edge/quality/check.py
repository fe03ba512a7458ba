"""The check of one averaged frame."""

from dataclasses import dataclass

import numpy as np

from edge.channels import Channels, without
from edge.disc import uniform_ohms
from edge.quality.electrodes import MOST_OPEN, faulty, misfit, ring
from edge.quality.faults import BadSignal, Fault, Limits, naming
from edge.reciprocity import Reals, rms
from firmware_interface.pattern import Pattern

OHMS = (1e-12, 1e12)  # outside these, squares overflow or vanish
HIDDEN_ROUNDING = 0.02  # of the misfit that a model allows
ADVICE = {
    "dead": "no signal on {}: check the lead and its connector",
    "open": "poor contact on {}: press down, add gel or check the lead",
}


@dataclass(frozen=True, eq=False)
class Scan:
    """A steady measurement at one frequency that passed the check. `pattern` is in standard order."""

    pattern: Pattern
    hz: float
    ohms: Reals
    faults: dict[int, Fault]


def check(channels: Channels, recorded_ohms: Reals, amperes: Reals | float, limits: Limits) -> Scan:
    """Raises `BadSignal`, with what to fix, unless the frame is sound but for a tolerable few electrodes."""
    ohms = channels.take(recorded_ohms)
    peak = np.abs(ohms).max()
    if not peak < OHMS[1]:
        raise BadSignal("the frame holds values that are not finite, or far too large")
    if peak < OHMS[0]:
        everywhere: dict[int, Fault] = dict.fromkeys(range(channels.pattern.electrodes), "dead")
        raise BadSignal(
            "every value is zero: check that current flows and the belt is plugged in", everywhere
        )
    _check_signed(channels, recorded_ohms)
    try:
        faults = _check_electrodes(channels, ohms, limits)
    except BadSignal as error:
        # Either of these would have caused the error, and says more.
        _check_order(channels, recorded_ohms, limits)
        if not error.faults:
            _check_unclipped(channels, recorded_ohms * amperes, frozenset())
        raise
    _check_unclipped(channels, recorded_ohms * amperes, frozenset(faults))
    _check_resolved(channels, ohms, recorded_ohms * amperes, frozenset(faults), limits)
    return Scan(channels.pattern, channels.hz, ohms, faults)


def describe(faults: dict[int, Fault], numbers: tuple[int, ...]) -> str:
    kinds = {kind: [position for position in faults if faults[position] == kind] for kind in ADVICE}
    return "; ".join(ADVICE[kind].format(naming(found, numbers)) for kind, found in kinds.items() if found)


def _check_signed(channels: Channels, recorded_ohms: Reals) -> None:
    if (
        recorded_ohms[channels.sources].min() >= 0
        and uniform_ohms(channels.recorded)[channels.sources].min() < 0
    ):
        raise BadSignal(
            "no value is negative, though this pattern has negative channels: the data are unsigned "
            "magnitudes, or every sign is reversed. Signed in-phase volts are needed"
        )


def _check_electrodes(channels: Channels, ohms: Reals, limits: Limits) -> dict[int, Fault]:
    numbers = channels.recorded.numbers
    faults, left = faulty(channels.pattern, ohms, tolerated=limits.max_misfit / 2)
    if left > limits.max_misfit or len(faults) > limits.max_lost:
        # Unplugged inputs float, so they read little, but not nothing.
        if len(faint := ring(channels.pattern).silent(ohms, share=0.35)) > MOST_OPEN:
            faults = dict.fromkeys(faint, "dead")
        elif left > limits.max_misfit:
            raise BadSignal(
                f"the reciprocity error is {left:.0%}, over the limit of {limits.max_misfit:.0%}: the signal "
                "is too noisy, or the profile's pattern is not the one measured. Check contacts and leads",
                faults,
            )
        raise BadSignal(describe(faults, numbers), faults)
    rest, kept = without(channels.pattern, frozenset(faults))
    noise = 0.0 if np.isnan(left) else left * float(rms(ohms[kept]))
    readings = np.sort(ring(rest).neighbours(ohms[kept], noise))
    if np.count_nonzero(ohms[kept] * ring(rest).uniform < 0) > 0.75 * len(kept):
        raise BadSignal("every sign is reversed: exchange source and sink, or plus and minus")
    if readings[0] < -0.2 * readings[len(readings) // 2]:
        if pair := ring(rest).swapped(ohms[kept]):
            faults |= dict.fromkeys(pair, "swapped")
            raise BadSignal(f"{naming(pair, numbers)} are swapped: exchange their leads", faults)
        raise BadSignal(
            "the electrodes are not in order round the ring: check for swapped leads and the numbering"
        )
    return faults


def _check_unclipped(channels: Channels, recorded_volts: Reals, lost: frozenset[int]) -> None:
    if len(channels.sources) > channels.recorded.channels:
        return  # synthesised channels: clipping shows as misfit
    _, kept = without(channels.pattern, lost)
    volts = np.abs(recorded_volts[channels.sources[channels.starts[kept]]])
    at_top = volts > 0.999 * volts.max()
    if np.count_nonzero(at_top) < 4:
        return
    # Symmetry also makes equal values, but on like channels only, and as often below the top as at it.
    expected = np.abs(ring(channels.pattern).uniform[kept][at_top])
    _, ties = np.unique(np.round(volts / volts.max(), 6), return_counts=True)
    if expected.max() > 2 * expected.min() or ties[-1] > max(3, 2 * ties[:-1].max(initial=0)):
        raise BadSignal(
            f"{at_top.sum()} channels are clipped at {volts.max():.3g} V: lower the gain or the current"
        )


def _check_resolved(
    channels: Channels, ohms: Reals, recorded_volts: Reals, lost: frozenset[int], limits: Limits
) -> None:
    """Reciprocal channels round alike, so rounding that is coarser than the noise does not show as misfit."""
    rest, kept = without(channels.pattern, lost)
    volts = np.sort(np.abs(recorded_volts[channels.sources[channels.starts[kept]]]))
    gaps = np.diff(volts[volts > volts[-1] / 10])
    distinct = gaps[gaps > 1e-6 * volts[-1]]
    if not 2 <= len(distinct) < 0.75 * len(gaps):
        return
    step = distinct.min()
    error = step / 12**0.5 / rms(volts)
    on_grid = np.abs(distinct / step - np.rint(distinct / step)).max() < 1e-3
    if on_grid and error > np.fmax(HIDDEN_ROUNDING * limits.max_misfit, misfit(rest, ohms[kept])):
        raise BadSignal(
            f"values are rounded to steps of {step:.2g} V, too coarse: keep more digits, or raise the gain"
        )


def _check_order(channels: Channels, recorded_ohms: Reals, limits: Limits) -> None:
    """Blame the channel order if the frame is sound in the other usual one."""
    recorded = channels.recorded
    from_source = (recorded.plus - recorded.currents.argmax(axis=1)) % recorded.electrodes
    fixed = np.lexsort((recorded.plus, recorded.injection, recorded.hz))
    rotating = np.lexsort((from_source, recorded.injection, recorded.hz))
    as_given = misfit(channels.pattern, channels.take(recorded_ohms))
    for declared, actual, name in [
        (fixed, rotating, "rotates with the drive"),
        (rotating, fixed, "is fixed"),
    ]:
        reordered = np.empty_like(recorded_ohms)
        reordered[actual] = recorded_ohms[declared]
        if misfit(channels.pattern, channels.take(reordered)) < min(limits.max_misfit, as_given / 3):
            raise BadSignal(f"the channel order is the likely cause: the values fit an order that {name}")
