"""The check of one averaged frame, at each of its frequencies."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.channels import Channels, without
from stroke_eit.edge.scans.disc import uniform_ohms
from stroke_eit.edge.scans.faults import BadSignal, Fault, Limits, naming
from stroke_eit.edge.scans.quality import ring
from stroke_eit.edge.scans.quality.digitiser import check_resolved, check_unclipped, check_varied
from stroke_eit.edge.scans.quality.electrodes import MOST_OPEN, expected, faulty, misfit, unjudged
from stroke_eit.edge.scans.quality.missing import filled
from stroke_eit.edge.scans.quality.stretches import Stretch
from stroke_eit.edge.scans.scan import Quadruple, Scan

OHMS = (1e-12, 1e12)  # outside these, squares overflow or vanish
ROUNDING = (0.02, 0.2)  # of the misfit that a model allows: what is always tolerated, and what is at most
ADVICE = {
    "dead": "no signal on {}: check the lead and its connector",
    "open": "poor contact on {}: press down, add gel or check the lead",
}
NO_RING = "If the electrodes are not a ring, give their positions in the profile"


def check(plan: Sequence[Channels], stretch: Stretch, limits: Limits, typical: bytes = b"") -> Scan:
    """The frequencies that are sound but for a tolerable few electrodes. Raises `BadSignal` if none is."""
    sound: dict[float, tuple[Reals, dict[int, Fault]]] = {}
    for channels in plan:
        try:
            sound[channels.hz] = _check_frequency(channels, stretch.ohms, stretch.amperes, limits, typical)
        except BadSignal:
            if not sound and channels is plan[-1]:
                raise
    faults = {position: fault for _, each in sound.values() for position, fault in each.items()}
    if len(faults) > limits.max_lost:
        ((usual, _),) = Counter(frozenset(each) for _, each in sound.values()).most_common(1)
        sound = {hz: each for hz, each in sound.items() if each[1].keys() <= usual}
        faults = {position: faults[position] for position in usual}
    return Scan(
        pattern=plan[0].pattern,
        frequencies=tuple(sound),
        spectrum=np.array([ohms for ohms, _ in sound.values()]),
        faults=faults,
        numbers=plan[0].numbers,
        current_stated=stretch.current_stated,
        dropped_hz=tuple(each.hz for each in plan if each.hz not in sound),
        missing=_missing([each for each in plan if each.hz in sound], stretch.ohms),
    )


def describe(faults: dict[int, Fault], numbers: tuple[int, ...]) -> str:
    kinds = {kind: [position for position in faults if faults[position] == kind] for kind in ADVICE}
    return "; ".join(ADVICE[kind].format(naming(found, numbers)) for kind, found in kinds.items() if found)


def _missing(plan: Sequence[Channels], recorded_ohms: Reals) -> tuple[Quadruple, ...]:
    if not np.isnan(recorded_ohms.sum()):
        return ()
    recorded, used = plan[0].recorded, np.concatenate([each.sources for each in plan])
    columns = np.c_[
        recorded.currents.argmax(axis=1), recorded.currents.argmin(axis=1), recorded.plus, recorded.minus
    ]
    rows = np.unique(np.take(recorded.numbers, columns[used[np.isnan(recorded_ohms[used])]]), axis=0)
    return tuple(map(tuple, rows.tolist()))


def _check_frequency(
    channels: Channels, recorded_ohms: Reals, amperes: Reals | float, limits: Limits, typical: bytes
) -> tuple[Reals, dict[int, Fault]]:
    pattern, ohms = channels.pattern, channels.take(recorded_ohms)
    volts = np.abs(recorded_ohms * amperes)[channels.sources[channels.starts]]
    sizes = np.abs(ohms)
    peak = sizes[sizes.argmax()]  # several times quicker than max() on so few values
    if np.isnan(peak) and not np.isinf(recorded_ohms[channels.sources]).any():
        ohms, volts = filled(pattern, ohms, limits.max_lost), np.nan_to_num(volts)
        peak = np.abs(ohms).max()
    if not peak < OHMS[1]:
        raise BadSignal("the frame holds values that are not finite, or far too large")
    if peak < OHMS[0]:
        everywhere: dict[int, Fault] = dict.fromkeys(range(pattern.electrodes), "dead")
        raise BadSignal(
            "every value is zero: check that current flows and the belt is plugged in", everywhere
        )
    is_ring = pattern.layout is None
    if is_ring:
        check_varied(ohms, expected(pattern, typical).ohms)
        _check_signed(channels, recorded_ohms)
    try:
        faults, left = _check_electrodes(channels, ohms, limits, typical)
    except BadSignal as error:
        # Either of these would have caused the error, and says more.
        if is_ring:
            _check_order(channels, recorded_ohms, limits)
        if not error.faults and not channels.combined:
            check_unclipped(volts, expected(pattern, typical).ohms)
        raise
    rest, kept = without(pattern, frozenset(faults))
    if not channels.combined:  # then clipping shows as misfit
        check_unclipped(volts[kept], expected(rest, typical).ohms)
    least, most = (share * limits.max_misfit for share in ROUNDING)
    check_resolved(volts[kept], min(max(least, left), most))
    return ohms, faults


def _check_signed(channels: Channels, recorded_ohms: Reals) -> None:
    used = recorded_ohms[channels.sources]
    if (
        channels.recorded.reference is None
        and not (used < 0).any()
        and uniform_ohms(channels.recorded)[channels.sources].min() < 0
    ):
        raise BadSignal(
            "no value is negative, though this pattern has negative channels: the data are unsigned "
            "magnitudes, or every sign is reversed. Signed in-phase volts are needed"
        )


def _check_electrodes(
    channels: Channels, ohms: Reals, limits: Limits, typical: bytes
) -> tuple[dict[int, Fault], float]:
    """The electrodes to go without, and the misfit of the rest."""
    pattern, numbers = channels.pattern, channels.numbers
    faults, left = faulty(pattern, ohms, limits.max_misfit / 2, typical)
    if left > limits.max_misfit or len(faults) > limits.max_lost:
        # Unplugged inputs float, so they read little, but not nothing. Beside a loose electrode's wild
        # readings every sound one would seem faint, so those that were traced are left out first.
        traced = faults if left <= limits.max_misfit else {}
        rest, kept = without(pattern, frozenset(traced))
        faint = {*traced, *expected(rest, typical).silent(ohms[kept], share=0.35)}
        outshone = left > limits.max_misfit and expected(pattern, typical).working(ohms, faint)
        unplugged = len(faint) > MOST_OPEN and not outshone
        if unplugged and (pattern.reference is None or len(faults) > MOST_OPEN):
            faults = dict.fromkeys(sorted(faint), "dead")
        elif left > limits.max_misfit:
            raise BadSignal(
                f"the reciprocity error is {left:.0%}, over the limit of {limits.max_misfit:.0%}: the signal "
                "is too noisy, or the profile's pattern is not the one measured. Check contacts and leads",
                {position: fault for position, fault in faults.items() if fault == "dead"},
            )
        sound = (
            set(range(pattern.electrodes)) - unjudged(pattern, frozenset(faults))
            if left <= limits.max_misfit
            else ()
        )
        raise BadSignal(describe(faults, numbers), faults, sound)
    rest, kept = without(pattern, frozenset(faults))
    should = expected(rest, typical)
    if should.known and np.count_nonzero(ohms[kept] * should.ohms < 0) > 0.75 * len(kept):
        raise BadSignal("every sign is reversed: exchange source and sink, or plus and minus")
    if pattern.layout is None and not ring.in_order(rest, ohms[kept], left):
        if pair := ring.swapped(rest, ohms[kept]):
            faults |= dict.fromkeys(pair, "swapped")
            raise BadSignal(
                f"{naming(pair, numbers)} are swapped: exchange their leads. {NO_RING}",
                faults,
                range(len(numbers)),
            )
        raise BadSignal(
            f"the electrodes are not in order round the ring: check for swapped leads and the numbering. "
            f"{NO_RING}"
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
