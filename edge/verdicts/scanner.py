"""From frames to the checked scans that a model's modes take."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from stroke_eit.edge.scans.channels import Channels, signs_between, usable
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.quality.check import Scan, check, describe
from stroke_eit.edge.scans.quality.rank import check_rank
from stroke_eit.edge.scans.quality.stretches import Stretch, stretches
from stroke_eit.edge.verdicts.manifest import Manifest
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern

MAX_REFERENCE_RATIO = 3.0


class Observation(NamedTuple):
    """One steady stretch, ready for a mode's features."""

    mode: Mode
    frames: int
    scan: Scan
    partner: Scan | None
    """The reference, or the lower frequency."""
    lost: frozenset[int]


class Refused(NamedTuple):
    mode: Mode
    error: BadSignal


class Scanner:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._limits = manifest, manifest.limits

    def observe(
        self, frames: Iterable[Frame], reference: Scan | None = None, mode: Mode | None = None
    ) -> Iterator[Observation | Refused]:
        """One item per stretch, and at least one. Unless it is given, the data choose the mode."""
        fallback, empty = mode or ("change" if reference else "single"), True
        for pattern, group in groupby(frames, lambda frame: frame.pattern):
            empty = False
            try:
                chosen, channels = self._plan(pattern, "change" if reference else mode)
            except BadSignal as error:
                yield Refused(fallback, error)
                continue
            for stretch in stretches(group, channels[0], self._limits):
                try:
                    yield self._check(chosen, channels, stretch, reference)
                except BadSignal as error:
                    yield Refused(chosen, error)
        if empty:
            yield Refused(fallback, BadSignal("there are no frames"))

    def _plan(self, pattern: Pattern, wanted: Mode | None) -> tuple[Mode, list[Channels]]:
        name, modes = self._manifest.name, self._manifest.modes
        if pattern.electrodes not in self._limits.electrodes:
            counts = " or ".join(map(str, self._limits.electrodes))
            raise BadSignal(
                f"the {name} model is for {counts} electrodes, not {pattern.electrodes}: choose another"
            )
        candidates: list[Mode] = [wanted] if wanted else ["two_frequency", "single"]
        for mode in candidates:
            if mode in modes and (frequencies := _choose(pattern.frequencies, modes[mode].hz)):
                channels = [usable(pattern, hz) for hz in frequencies]
                if channels[0].pattern == channels[-1].pattern:
                    check_rank(channels[0].pattern, pattern.numbers, self._limits)
                    return mode, channels
        if mode not in modes:
            raise BadSignal(f"the {name} model has no {mode} mode; it has {', '.join(modes)}")
        ranges = " and ".join(f"{low:g} to {high:g} Hz" for low, high in modes[mode].hz)
        found = ", ".join(f"{hz:g}" for hz in pattern.frequencies[:8])
        raise BadSignal(f"the {name} model needs {ranges}, but the data are at {found} Hz")

    def _check(
        self, mode: Mode, channels: list[Channels], stretch: Stretch, reference: Scan | None
    ) -> Observation:
        scan, *lower = (check(each, stretch.ohms, stretch.amperes, self._limits) for each in channels)
        if stretch.fault:
            raise BadSignal(stretch.fault)
        partner = lower[0] if lower else reference and _matched(reference, scan)
        faults = scan.faults | partner.faults if partner else scan.faults
        if len(faults) > self._limits.max_lost:
            raise BadSignal("over both scans, " + describe(faults, channels[0].recorded.numbers), faults)
        return Observation(mode, stretch.frames, scan, partner, frozenset(faults))


def _choose(frequencies: tuple[float, ...], ranges: tuple[tuple[float, float], ...]) -> list[float]:
    """One frequency in each range, as far apart as they can be; none if a range has none."""
    if frequencies == (0.0,):
        return [0.0] if len(ranges) == 1 else []
    within = [[hz for hz in frequencies if low <= hz <= high] for low, high in ranges]
    return [within[0][-1], *(each[0] for each in within[1:])] if all(within) else []


def _matched(reference: Scan, scan: Scan) -> Scan:
    """The reference on the scan's own channels."""
    if (signs := signs_between(reference.pattern, scan.pattern)) is None:
        raise BadSignal(
            "the reference does not match: it was measured with another pattern or other electrodes"
        )
    if scan.hz and reference.hz and abs(scan.hz / reference.hz - 1) > 0.01:
        raise BadSignal(
            f"the reference does not match: it is at {reference.hz:g} Hz, and the scan at {scan.hz:g} Hz"
        )
    if not scan.faults and not reference.faults:
        ratio = (scan.ohms @ scan.ohms / (reference.ohms @ reference.ohms)) ** 0.5
        if not 1 / MAX_REFERENCE_RATIO < ratio < MAX_REFERENCE_RATIO:
            raise BadSignal(
                f"the reference does not match: the scan is {ratio:.3g} times its size. Check the units"
            )
    return Scan(scan.pattern, reference.hz, reference.ohms * signs, reference.faults)
