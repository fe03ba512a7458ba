"""Judging each bin of a head by what came before it.

Three tests look for a lesion. Ramps find steady growth within segments, where a turn in bed cannot
disturb them. A comparison across each jump finds what appeared with it. A comparison with the baseline
finds what grows too slowly for either.
"""

from collections.abc import Callable, Iterator
from copy import copy

import numpy as np
from msgspec.structs import replace

from stroke_eit.arrays import Mask
from stroke_eit.edge.imaging.tables import WANDER_SECONDS
from stroke_eit.edge.monitoring import findings, history, technical
from stroke_eit.edge.monitoring.binning import Checked
from stroke_eit.edge.monitoring.checking import clear_of, electrode_event
from stroke_eit.edge.monitoring.events import Event
from stroke_eit.edge.monitoring.evidence import Models, Ramps, onset_rows
from stroke_eit.edge.monitoring.findings import Detection
from stroke_eit.edge.monitoring.matching import Match
from stroke_eit.edge.monitoring.state import Bin, Memory, merged

BASELINE_SECONDS = 300.0
"""A baseline improves for so long."""
JUMP_SECONDS = 300.0
"""What follows a jump is compared with what preceded it for so long."""
COMPARE_SECONDS = 300.0
SLOW_MARGIN, REFERENCE_MARGIN = -1.5, -2.0
"""Added to the threshold, which is for ramps: they look afresh every minute. A comparison with the baseline
changes only over hours, and the step from a baseline recorded apart comes only once."""
YOUNG_SECONDS, YOUNG_POWER = 900.0, 2.5
"""A younger ramp is less likely by this power of its age: few bleeds show so soon, but most jolts do."""
NOISY, TURN_LOG_ODDS = 0.007, 4.0
"""If a second's mean has noise of this share of the rms, movements are searched for a turn of these odds."""
MOST_FAULTS = 3
LEAST_KEPT = 0.55
"""A bin with a smaller share of the channels left is too poor to compare with."""
UNSETTLED_MISFIT, UNSETTLED_SHARE, UNSETTLED_MOVEMENTS = 3.0, 0.03, 4
"""Past this misfit, a jump may hold this share of unexplained change, and the steps of so many movements."""
SHIFTED_MISFIT = 25.0
SHIFTED = (
    "The readings changed in a way that neither a lesion nor one electrode explains. Check that the "
    "electrodes have not shifted. Monitoring goes on from here, so a bleed that came with it may be missed."
)
POOR_ML = 30.0
POOR = f"a deep bleed under {POOR_ML:.0f} mL could be missed: the signal is noisy or drifting"
ALARM_SD = 4.3
"""A lesion reaches the usual threshold at about this many standard deviations of its volume."""


def track(models: Models, memory: Memory, checked: Checked) -> Iterator[Event]:
    """Changes `memory`, which the caller must have copied."""
    memory.followed = copy(memory.followed)
    now = checked.bin.end
    ramps = _append(models, memory, checked.bin.keeping(checked.kept))
    changed: set[int] = set()
    detections = []
    if memory.baseline is None:
        _take_baseline(memory)
    if memory.before is not None:
        match = _clear(models, memory, changed, lambda: _across_jump(models, memory), ramp=False)
        margin = 0.0 if memory.before.end >= 0 else REFERENCE_MARGIN
        detections.append(Detection(match, memory.before, memory.before.end, margin))
        if match.misfit.max() > SHIFTED_MISFIT and match.log_odds < 3 * models.tables.setting.threshold:
            yield Event(event="alarm", cause="shifted", seconds=now, message=SHIFTED)
            _take_baseline(memory)
            detections.clear()
    if ramps is not None:
        match = _clear(models, memory, changed, lambda: _growing(models, memory), ramp=True, first=ramps)
        detections.append(Detection(match, None, None, 0.0))
    if now >= memory.compared + COMPARE_SECONDS:
        memory.compared = now
        match = _clear(models, memory, changed, lambda: _since_baseline(models, memory), ramp=False)
        detections.append(Detection(match, _last_known(memory), None, SLOW_MARGIN))
    if changed:
        yield electrode_event("changed", changed, models.setup.pattern, now)

    yield from findings.update(models, memory, detections)
    _keep_up(memory)
    yield from _sensitivity(models, memory)


def _append(models: Models, memory: Memory, new: Bin) -> Match | None:
    """Add the bin to the history. Gives the match of the ramps, unless the bin begins a segment."""
    past = memory.history
    last = past[-1] if past else memory.baseline
    segment = last.segment if last else 0
    if past and memory.baseline and np.array_equal(np.isfinite(new.ohms), np.isfinite(past[-1].ohms)):
        memory.history = history.thinned([*past, replace(new, segment=segment)])
        ramps = models.ramps(memory.history, _onsets(memory), memory.wander)
        memory.wander = ramps.wander
        if not ramps.jumped:
            match = _matched(models, memory, ramps)
            return _growing(models, memory) if _cut_at_faint_turn(models, memory, match) else match
    memory.history = history.thinned([*past, replace(new, segment=segment + 1)])
    if memory.baseline is not None:
        _note_jump(memory, history.latest(past, JUMP_SECONDS) if past else memory.baseline)
    # An electrode that was off may come back at another place.
    _leave_out(memory, np.isfinite(new.ohms), ramp=False)
    return None


def _cut_at_faint_turn(models: Models, memory: Memory, match: Match) -> bool:
    """Noisy or sparse frames show a turn only minutes later, when it would pass for a lesion that grows."""
    last = memory.history[-1]
    if last.variance * (last.end - last.start + 1) < NOISY**2 * models.setup.square_ohms:
        return False
    first = [each.segment for each in memory.history].index(last.segment)
    row, log_odds = models.likeliest_turn(memory.history[first:], memory.wander)
    if log_odds < max(match.log_odds, TURN_LOG_ODDS):
        return False
    before, after = memory.history[: first + row], memory.history[first + row :]
    memory.history = (*before, *(replace(each, segment=last.segment + 1) for each in after))
    _note_jump(memory, history.latest(before, JUMP_SECONDS))
    return True


def _note_jump(memory: Memory, before: Bin) -> None:
    if memory.before is None:
        memory.before, memory.unsettled = before, False


def _onsets(memory: Memory) -> np.ndarray:
    """While a finding stands, only what began after its last alarm is news."""
    starts = np.array([memory.history[row].start for row in onset_rows(len(memory.history))])
    return np.maximum(starts, memory.followed.alarmed.end) if memory.followed else starts


def _growing(models: Models, memory: Memory) -> Match:
    return _matched(models, memory, models.ramps(memory.history, _onsets(memory), memory.wander))


def _matched(models: Models, memory: Memory, ramps: Ramps) -> Match:
    ages = np.clip(memory.history[-1].end - ramps.onsets, 1, YOUNG_SECONDS)
    return Match(ramps.evidence, models.tables, (ages / YOUNG_SECONDS) ** YOUNG_POWER)


def _across_jump(models: Models, memory: Memory) -> Match:
    assert memory.before is not None
    match = findings.since(models, memory, memory.before, JUMP_SECONDS)
    if match.misfit.max() > UNSETTLED_MISFIT and match.faulty is None and not memory.unsettled:
        memory.before, memory.unsettled = _unsettled(memory.before, memory.history[-1]), True
        match = findings.since(models, memory, memory.before, JUMP_SECONDS)
    return match


def _unsettled(before: Bin, after: Bin) -> Bin:
    """A violent jump may bring hours of drift at once, or a lesion too large for its signature to fit."""
    misfit = UNSETTLED_SHARE**2 * float(np.nanmean((after.ohms - before.ohms) ** 2))
    return replace(
        before,
        variance=before.variance + misfit,
        seconds=before.seconds - WANDER_SECONDS,
        movements=before.movements - UNSETTLED_MOVEMENTS,
    )


def _since_baseline(models: Models, memory: Memory) -> Match:
    return findings.since(models, memory, _last_known(memory), 2 * COMPARE_SECONDS)


def _last_known(memory: Memory) -> Bin:
    """The baseline. While a finding stands, its last alarm, so that it cannot mask a slow bleed elsewhere."""
    assert memory.baseline is not None
    return memory.followed.alarmed if memory.followed else memory.baseline


def _clear(
    models: Models,
    memory: Memory,
    changed: set[int],
    test: Callable[[], Match],
    ramp: bool,
    first: Match | None = None,
) -> Match:
    """The test's match, once the electrodes that explain the change better than a lesion are left out."""
    match = first or test()
    while len(changed) < MOST_FAULTS and (electrode := match.faulty) is not None:
        changed.add(electrode)
        _leave_out(memory, clear_of(models.setup.pattern, frozenset([electrode])), ramp)
        match = test()
    return match


def _leave_out(memory: Memory, kept: Mask, ramp: bool) -> None:
    """What these channels read until now cannot be compared with what they will read."""
    if kept.all():
        return
    memory.baseline = memory.baseline and memory.baseline.keeping(kept)
    memory.before = memory.before and memory.before.keeping(kept)
    if followed := memory.followed:
        followed.anchor, followed.alarmed = followed.anchor.keeping(kept), followed.alarmed.keeping(kept)
    if ramp:
        memory.history = tuple(each.keeping(kept) for each in memory.history)


def _take_baseline(memory: Memory) -> None:
    memory.baseline, memory.before = memory.history[-1], None
    memory.compared = memory.baseline.end
    findings.carry(memory, memory.baseline)


def _keep_up(memory: Memory) -> None:
    """Improve a young baseline, replace a worn one, and forget an old jump."""
    baseline, last = memory.baseline, memory.history[-1]
    assert baseline is not None
    if baseline.segment == last.segment and baseline.end < last.end <= baseline.start + BASELINE_SECONDS:
        memory.baseline = merged([baseline, last])
        if memory.followed and memory.followed.anchor is baseline:
            memory.followed.anchor = memory.baseline
    elif np.isfinite(baseline.ohms).sum() < LEAST_KEPT * np.isfinite(last.ohms).sum():
        _take_baseline(memory)
    since_jump = [each.end - each.start for each in memory.history if each.segment == last.segment]
    if sum(since_jump) >= JUMP_SECONDS:
        memory.before = None


def _sensitivity(models: Models, memory: Memory) -> Iterator[Event]:
    now = memory.history[-1].end
    recent = [each for each in memory.history if each.end > now - 2 * COMPARE_SECONDS]
    memory.smallest_ml = round(ALARM_SD * models.visible_ml(recent, memory.wander), 1)
    good = memory.smallest_ml < POOR_ML * (0.8 if memory.doubt else 1)
    for event in technical.doubting(memory, "insensitive", "" if good else POOR, now, now):
        yield replace(event, smallest_ml=memory.smallest_ml)
