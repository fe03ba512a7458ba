"""The check of one averaged frame."""

from dataclasses import dataclass

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.channels import Channels, without
from stroke_eit.edge.scans.disc import uniform_ohms
from stroke_eit.edge.scans.faults import BadSignal, Fault, Limits, naming
from stroke_eit.edge.scans.quality.digitiser import check_resolved, check_unclipped
from stroke_eit.edge.scans.quality.electrodes import MOST_OPEN, faulty, misfit, ring
from stroke_eit.firmware_interface.pattern import Pattern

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
    sizes = np.abs(ohms)
    peak = sizes[sizes.argmax()]  # several times quicker than max() on so few values
    if not peak < OHMS[1]:
        raise BadSignal("the frame holds values that are not finite, or far too large")
    if peak < OHMS[0]:
        everywhere: dict[int, Fault] = dict.fromkeys(range(channels.pattern.electrodes), "dead")
        raise BadSignal(
            "every value is zero: check that current flows and the belt is plugged in", everywhere
        )
    _check_signed(channels, recorded_ohms)
    volts = np.abs(recorded_ohms * amperes)[channels.sources[channels.starts]]
    synthesised = len(channels.sources) > channels.recorded.channels  # then clipping shows as misfit
    try:
        faults, left = _check_electrodes(channels, ohms, limits)
    except BadSignal as error:
        # Either of these would have caused the error, and says more.
        _check_order(channels, recorded_ohms, limits)
        if not error.faults and not synthesised:
            check_unclipped(volts, ring(channels.pattern).uniform)
        raise
    rest, kept = without(channels.pattern, frozenset(faults))
    if not synthesised:
        check_unclipped(volts[kept], ring(rest).uniform)
    check_resolved(volts[kept], max(HIDDEN_ROUNDING * limits.max_misfit, left))
    return Scan(channels.pattern, channels.hz, ohms, faults)


def describe(faults: dict[int, Fault], numbers: tuple[int, ...]) -> str:
    kinds = {kind: [position for position in faults if faults[position] == kind] for kind in ADVICE}
    return "; ".join(ADVICE[kind].format(naming(found, numbers)) for kind, found in kinds.items() if found)


def _check_signed(channels: Channels, recorded_ohms: Reals) -> None:
    used = recorded_ohms[channels.sources]
    if used[used.argmin()] >= 0 and uniform_ohms(channels.recorded)[channels.sources].min() < 0:
        raise BadSignal(
            "no value is negative, though this pattern has negative channels: the data are unsigned "
            "magnitudes, or every sign is reversed. Signed in-phase volts are needed"
        )


def _check_electrodes(channels: Channels, ohms: Reals, limits: Limits) -> tuple[dict[int, Fault], float]:
    """The electrodes to go without, and the misfit of the rest."""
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
    if np.count_nonzero(ohms[kept] * ring(rest).uniform < 0) > 0.75 * len(kept):
        raise BadSignal("every sign is reversed: exchange source and sink, or plus and minus")
    if not ring(rest).in_order(ohms[kept], left):
        if pair := ring(rest).swapped(ohms[kept]):
            faults |= dict.fromkeys(pair, "swapped")
            raise BadSignal(f"{naming(pair, numbers)} are swapped: exchange their leads", faults)
        raise BadSignal(
            "the electrodes are not in order round the ring: check for swapped leads and the numbering"
        )
    return faults, left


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
