"""From frames to the checked scans that a model's modes take."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from stroke_eit.edge.physics import PopulationBody
from stroke_eit.edge.scans.channels import Channels, signs_between, unreferenced, usable
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.placing import placed
from stroke_eit.edge.scans.quality.check import check, describe
from stroke_eit.edge.scans.quality.rank import check_rank
from stroke_eit.edge.scans.quality.stretches import Stretch, stretches
from stroke_eit.edge.scans.scan import Scan
from stroke_eit.edge.verdicts.manifest import Manifest
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern

MAX_BASELINE_RATIO = 3.0
SAME_HZ = 0.01
SHIPPED_FOR = "`head` is for a belt of 16, `cap` for a cap of 32, and `tank` for a tank with 16 or 32"


class Observation(NamedTuple):
    """One steady stretch, at the frequencies that its mode takes."""

    mode: Mode
    frames: int
    scan: Scan
    baseline: Scan | None
    lost: frozenset[int]
    passing: bool = False
    """It was brief, and all was then as before."""


class Refused(NamedTuple):
    mode: Mode
    error: BadSignal
    frames: int = 0
    passing: bool = False


class Scanner:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._limits, body = manifest, manifest.limits, manifest.body
        self._typical = body.mean if manifest.layout and isinstance(body, PopulationBody) else b""
        self._spectral = getattr(manifest.features, "spectral", False)
        self.plan = lru_cache(8)(self._plan)

    def placed(self, recorded: Pattern) -> Pattern:
        """The same channels, with the electrodes in the model's order and at its places."""
        return placed(recorded, self._manifest.layout)

    def observe(
        self, frames: Iterable[Frame], baseline: Scan | None = None, mode: Mode | None = None
    ) -> Iterator[Observation | Refused]:
        """One item per stretch, and at least one. Unless it is given, the data choose the mode."""
        wanted: Mode | None = "change" if baseline else mode
        fallback, empty = wanted or "single", True
        for (pattern, _), group in groupby(frames, lambda frame: (frame.pattern, frame.current_stated)):
            empty = False
            try:
                plan = self.plan(pattern, wanted)
            except BadSignal as error:
                yield Refused(fallback, error)
                continue
            for stretch in stretches(group, plan, self._limits):
                try:
                    yield self._observed(plan, stretch, baseline, wanted)
                except BadSignal as error:
                    yield Refused(fallback, error, stretch.frames, stretch.passing)
        if empty:
            yield Refused(fallback, BadSignal("there are no frames"))

    def alone(self, baseline: Scan) -> Observation:
        """A baseline as a scan in its own right. Raises `BadSignal` if no mode takes it."""
        mode, frequencies = self._mode(baseline.frequencies, None)
        return Observation(mode, 1, baseline.at(frequencies), None, frozenset(baseline.faults))

    def _plan(self, recorded: Pattern, wanted: Mode | None) -> list[Channels]:
        """The usable channels at each frequency that the model could take. They share one pattern."""
        name, counts, layout = self._manifest.name, self._limits.electrodes, self._manifest.layout
        scalp = recorded.electrodes - (recorded.reference is not None)
        if scalp not in counts and recorded.electrodes not in counts:
            raise BadSignal(
                f"the {name} model is for {' or '.join(map(str, counts))} electrodes, not "
                f"{recorded.electrodes}: choose another. {SHIPPED_FOR}"
            )
        pattern, (_, taken) = self.placed(recorded), self._mode(recorded.frequencies, wanted)
        ranges = [
            each
            for mode, settings in self._manifest.modes.items()
            if wanted in (mode, None)
            for each in settings.hz
        ]
        low, high = min(min(ranges)[0], taken[0]), max(high for _, high in ranges)
        select = unreferenced if layout is None and pattern.reference is not None else usable
        main = select(pattern, taken[-1])
        check_rank(main.pattern, main.numbers, self._limits)
        every = (select(pattern, hz) for hz in pattern.frequencies if low <= hz <= high)
        return [replace(each, pattern=main.pattern) for each in every if each.pattern == main.pattern]

    def _mode(self, frequencies: tuple[float, ...], wanted: Mode | None) -> tuple[Mode, list[float]]:
        """The first mode that these frequencies allow, and those of them that it takes."""
        name, modes = self._manifest.name, self._manifest.modes
        candidates: list[Mode] = [wanted] if wanted else ["two_frequency", "single"]
        for mode in candidates:
            if mode in modes and (taken := _taken(frequencies, modes[mode].hz, self._spectral)):
                return mode, taken
        if mode not in modes:
            raise BadSignal(f"the {name} model has no {mode} mode; it has {', '.join(modes)}")
        ranges = " and ".join(f"{low:g} to {high:g} Hz" for low, high in modes[mode].hz)
        raise BadSignal(f"the {name} model needs {ranges}, but the data are at {_listed(frequencies)} Hz")

    def _observed(
        self, plan: list[Channels], stretch: Stretch, baseline: Scan | None, wanted: Mode | None
    ) -> Observation:
        scan = check(plan, stretch, self._limits, self._typical)
        if stretch.fault:
            raise BadSignal(stretch.fault)
        if not scan.current_stated and self._manifest.purpose in ("head", "phantom"):
            raise BadSignal(
                "the current is not stated, so the values cannot be turned into ohms: give amperes_rms in "
                "the profile, and check their units"
            )
        if baseline:
            scan, baseline = _matched(scan, baseline)
        try:
            mode, taken = self._mode(scan.frequencies, wanted)
        except BadSignal:
            if scan.dropped_hz:  # what is wrong with them says more
                check(
                    [each for each in plan if each.hz in scan.dropped_hz],
                    stretch,
                    self._limits,
                    self._typical,
                )
            raise
        faults = scan.faults | baseline.faults if baseline else scan.faults
        if len(faults) > self._limits.max_lost:
            raise BadSignal(
                "over both scans, " + describe(faults, scan.numbers), faults, range(len(scan.numbers))
            )
        if baseline:
            baseline = baseline.at([baseline.frequencies[scan.frequencies.index(hz)] for hz in taken])
        # A scan that is to be a baseline keeps every frequency, since later ones may lose some.
        kept = scan if wanted == "change" and not baseline else scan.at(taken)
        return Observation(mode, stretch.frames, kept, baseline, frozenset(faults), stretch.passing)


def _taken(
    frequencies: tuple[float, ...], ranges: tuple[tuple[float, float], ...], every: bool
) -> list[float]:
    """One frequency in each range, as far apart as they can be, or `every` one that they span. None if a
    range has none.
    """
    if frequencies == (0.0,):
        return [0.0] if len(ranges) == 1 else []
    within = [[hz for hz in frequencies if low <= hz <= high] for low, high in ranges]
    if not all(within):
        return []
    if every:
        return [hz for hz in frequencies if within[-1][0] <= hz <= within[0][-1]]
    return [*(each[0] for each in within[1:]), within[0][-1]]


def _matched(scan: Scan, baseline: Scan) -> tuple[Scan, Scan]:
    """Both at the frequencies that they share, and on the scan's own channels."""
    if (signs := signs_between(baseline.pattern, scan.pattern)) is None:
        raise BadSignal(
            "the baseline does not match: it was measured with another pattern or other electrodes"
        )
    shared = {scan.hz: baseline.hz}
    if scan.hz and baseline.hz:
        shared = {
            hz: own
            for hz in scan.frequencies
            for own in baseline.frequencies
            if abs(hz - own) <= SAME_HZ * own
        }
    if not shared:
        raise BadSignal(
            f"the baseline does not match: it is at {_listed(baseline.frequencies)} Hz, and the scan at "
            f"{_listed(scan.frequencies)} Hz"
        )
    scan, baseline = scan.at(list(shared)), baseline.at(list(shared.values()))
    if not scan.faults and not baseline.faults:
        ratio = (scan.ohms @ scan.ohms / (baseline.ohms @ baseline.ohms)) ** 0.5
        if not 1 / MAX_BASELINE_RATIO < ratio < MAX_BASELINE_RATIO:
            raise BadSignal(
                f"the baseline does not match: the scan is {ratio:.3g} times its size. "
                "Check the units and the current"
            )
    if baseline.pattern is not scan.pattern:
        baseline = replace(baseline, pattern=scan.pattern, spectrum=baseline.spectrum * signs)
    return scan, baseline


def _listed(frequencies: tuple[float, ...]) -> str:
    return ", ".join(f"{hz:g}" for hz in frequencies[:8])
