"""Announcing a finding, following it, and announcing it again when it has grown."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stroke_eit.edge.monitoring import history
from stroke_eit.edge.monitoring.events import Event, Finding
from stroke_eit.edge.monitoring.evidence import Models
from stroke_eit.edge.monitoring.matching import Amount, Match
from stroke_eit.edge.monitoring.state import Bin, Followed, Memory

NOW_SECONDS, ANCHOR_SECONDS = 180.0, 600.0
REFINE_SECONDS = 1800.0
GROWTH_SECONDS = 1200.0
"""Growth is the slope of the estimates over this long, and a finding that stays away for as long has gone."""
GROWN_SHARE, GROWN_ML, GROWN_SD = 1 / 3, 6.0, 2.0
"""A finding alarms again when it has grown by this share or this volume, and by more than noise explains."""
ELSEWHERE_MM = 55.0
ANATOMY = 0.27
"""The sd of a volume's logarithm that comes of not knowing the head."""
NINE_IN_TEN = 1.645


class Detection(NamedTuple):
    match: Match
    anchor: Bin | None
    """What the readings were compared with; None for ramps."""
    onset: float | None
    """None where the test does not tell."""
    margin: float


def since(models: Models, memory: Memory, before: Bin, seconds: float = NOW_SECONDS) -> Match:
    """The match of what has changed between `before` and the mean of the last `seconds`."""
    after = [each for each in memory.history if each.start >= before.end] or memory.history[-1:]
    return Match(models.compare(before, history.latest(after, seconds), memory.wander), models.tables)


def update(models: Models, memory: Memory, detections: Sequence[Detection]) -> Iterator[Event]:
    now, threshold = memory.history[-1].end, models.tables.setting.threshold
    best = max(detections, key=lambda each: each.match.log_odds - each.margin, default=None)
    memory.log_odds = best.match.log_odds - best.margin if best else 0.0
    if best and memory.log_odds > threshold and _is_news(memory.finding, best.match):
        finding, followed = _found(models, memory, best)
        yield Event.about("alarm", now, finding)
        if memory.finding is None or memory.finding.cause != "bleed" or finding.cause == "bleed":
            memory.finding, memory.followed, memory.carried = finding, followed, False
            return
        memory.before = None
        acknowledge(memory)  # the bleed stays the one that is followed
    if memory.finding and memory.followed:
        yield from _follow(models, memory, memory.finding, memory.followed)


def acknowledge(memory: Memory) -> None:
    """Growth counts from now."""
    if memory.finding and memory.followed and memory.history:
        now = history.latest(memory.history, NOW_SECONDS)
        memory.followed = replace(memory.followed, alarmed=now, alarmed_ml=memory.finding.volume_ml or 0.0)


def carry(memory: Memory, baseline: Bin) -> None:
    """From a new baseline on, a standing finding keeps its volume, and further growth adds to it."""
    if memory.finding and (followed := memory.followed):
        memory.carried, volume = True, memory.finding.volume_ml or 0.0
        memory.followed = replace(
            followed, anchor=baseline, alarmed=baseline, carried_ml=volume, refine_until=0
        )


def _is_news(standing: Finding | None, match: Match) -> bool:
    """Whether a change is more than the standing finding growing or shrinking."""
    if standing is None or standing.position_mm is None:
        return True
    if standing.cause == "ischemia" and match.cause == "bleed":
        return True
    return math.dist(standing.position_mm, match.position_mm) > ELSEWHERE_MM


def _found(models: Models, memory: Memory, detection: Detection) -> tuple[Finding, Followed]:
    match, anchor, onset, _ = detection
    last, refine_until = memory.history[-1], 0.0
    if onset is None:
        timed, onset, early = _onset(models, memory, memory.followed.alarmed.end if memory.followed else None)
        if anchor is None or timed.log_odds > match.log_odds - 1:
            match, anchor = timed, history.until(memory.history, early, ANCHOR_SECONDS)
            refine_until = last.end + REFINE_SECONDS
        else:  # too slow for ramps, so it began before most of the history
            onset = (anchor.end + min(onset, last.end - REFINE_SECONDS)) / 2
    assert anchor is not None
    onset = max(onset, 0.0)
    finding = Finding(
        cause=match.cause, since_seconds=round(onset), position_mm=match.position_mm, side=match.side
    )
    amount = match.amount(match.position_mm, match.cause)
    growth = amount.ml * 3600 / (last.end - onset) if last.end - onset > NOW_SECONDS else None
    now = history.latest(memory.history, NOW_SECONDS)
    followed = Followed(anchor, now, amount.ml, amount.ml, refine_until, strongest=match.log_odds)
    return _sized(finding, amount, growth), followed


def _onset(models: Models, memory: Memory, earliest: float | None) -> tuple[Match, float, float]:
    """The match of a ramp from every bin, the onset's posterior mean, and a time safely before it."""
    starts = np.array([each.start for each in memory.history if earliest is None or each.end > earliest])
    starts = starts if len(starts) else np.array([memory.history[-1].start])
    match = Match(models.ramps(memory.history, starts, memory.wander).evidence, models.tables)
    weights = match.rows
    mean = float(weights @ starts)
    return match, mean, mean - float(weights @ (starts - mean) ** 2) ** 0.5


def _follow(models: Models, memory: Memory, finding: Finding, followed: Followed) -> Iterator[Event]:
    now, was = memory.history[-1].end, finding.cause
    match = since(models, memory, followed.anchor)
    clearest = match
    if now <= followed.refine_until:
        timed, onset, early = _onset(models, memory, None)
        if timed.log_odds > followed.strongest and not _is_news(finding, timed):
            finding, clearest = replace(finding, since_seconds=round(onset)), timed
            followed.anchor = replace(history.until(memory.history, early, ANCHOR_SECONDS))
            match = since(models, memory, followed.anchor)
    if clearest.log_odds > followed.strongest and not (memory.carried and clearest.cause != was != "change"):
        followed.strongest = clearest.log_odds
        cause = was if clearest.cause == "change" else clearest.cause
        finding = replace(finding, cause=cause, position_mm=clearest.position_mm, side=clearest.side)
    assert finding.position_mm is not None

    added = match.amount(finding.position_mm, finding.cause)
    amount = Amount(followed.carried_ml + added.ml, added.sd_ml)
    recent = followed.volumes if finding.cause == was else ()
    followed.volumes = (*(each for each in recent if each[0] >= now - GROWTH_SECONDS), (now, amount.ml))
    seconds, volumes = np.transpose(followed.volumes)
    long = seconds[-1] - seconds[0] >= GROWTH_SECONDS / 2
    growth = (
        3600 * np.cov(seconds, volumes)[0, 1] / seconds.var(ddof=1) if long else finding.growth_ml_per_hour
    )
    memory.finding = _sized(finding, amount, growth)

    if finding.cause != was or _has_grown(models, memory, memory.finding, followed):
        alarm = Event.about("alarm", now, memory.finding)
        if finding.cause == was:
            alarm = replace(alarm, previous_ml=round(followed.alarmed_ml, 1))
        else:
            followed.first_ml = amount.ml
        acknowledge(memory)
        yield alarm
    elif (
        seconds[-1] - seconds[0] >= 0.9 * GROWTH_SECONDS
        and volumes.max() < followed.first_ml / 2
        and not memory.carried
    ):
        yield Event(event="withdrawn", cause=finding.cause, seconds=now)
        memory.finding = memory.followed = None
    else:
        yield Event.about("estimate", now, memory.finding)


def _has_grown(models: Models, memory: Memory, finding: Finding, followed: Followed) -> bool:
    assert finding.position_mm is not None
    if (finding.volume_ml or 0) < followed.alarmed_ml + min(GROWN_SHARE * followed.alarmed_ml, GROWN_ML):
        return False
    grown = since(models, memory, followed.alarmed).amount(finding.position_mm, finding.cause)
    return grown.ml > GROWN_SD * grown.sd_ml


def _sized(finding: Finding, amount: Amount, growth: float | None) -> Finding:
    volume = max(amount.ml, 0.0)
    below, above = (
        math.hypot(NINE_IN_TEN * amount.sd_ml, volume * math.expm1(sign * NINE_IN_TEN * ANATOMY))
        for sign in (-1, 1)
    )
    return replace(
        finding,
        volume_ml=round(volume, 1),
        volume_interval_ml=(round(max(volume - below, 0.0), 1), round(volume + above, 1)),
        growth_ml_per_hour=None if growth is None else round(float(growth), 1),
    )
