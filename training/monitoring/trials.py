"""Healthy nights and nights with a lesion, and what the monitor made of each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.monitoring.events import FINDINGS, Event
from stroke_eit.edge.monitoring.evidence import Models
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.monitoring.replay import replay
from stroke_eit.training.simulation.nights import Growth, Night, Sleeper

HOUR = 3600.0
NIGHT_HOURS = 8.0
GRACE_SECONDS = 1800.0
"""A lesion is found if the alarm comes within this long of its reaching full size."""
Course = Literal["hour", "sudden", "standing", "slow"]
"""Over an hour; within a minute, during a movement; from 15 to 35 mL over an hour; over six hours."""
SECONDS: dict[Course, float] = {"hour": HOUR, "sudden": 60.0, "standing": HOUR, "slow": 6 * HOUR}


class Site(NamedTuple):
    """One kind of lesion at one place, solved at some volumes."""

    kind: str
    deep: bool
    centre_mm: Reals
    ml: Sequence[float]
    changes: Sequence[Reals]


@dataclass(frozen=True)
class Subject:
    name: str
    sleeper: Sleeper
    sites: Sequence[Site]


class Calm(NamedTuple):
    """A healthy night."""

    subject: str
    hours: float
    findings: int
    technical: int


class Trial(NamedTuple):
    """A night with a lesion."""

    subject: str
    site: Site
    growth: Growth
    alarm: Event | None
    """The first finding after the onset, if it came in time."""
    full: Event | None
    """The first estimate at full size."""

    @property
    def added_ml(self) -> float:
        return float(self.growth.volume(math.inf)) - self.growth.first_ml

    @property
    def alarm_ml(self) -> float:
        """What had grown at the alarm; infinite if there was none."""
        return (
            float(self.growth.volume(self.alarm.seconds)) - self.growth.first_ml if self.alarm else math.inf
        )


def calm(models: Models, subject: Subject, seed: Sequence[int], wander: float = 1.0) -> Calm:
    night = Night(subject.sleeper, models.setup.pattern, NIGHT_HOURS, seed=seed, wander=wander)
    return counted(subject, replay(models, night))


def counted(subject: Subject, events: Iterator[Event]) -> Calm:
    causes = [event.cause in FINDINGS for event in events if event.event == "alarm"]
    return Calm(subject.name, NIGHT_HOURS, sum(causes), len(causes) - sum(causes))


def lesion_night(
    pattern: Pattern, subject: Subject, site: Site, course: Course, seed: Sequence[int]
) -> Night:
    """The onset is between half an hour and an hour and a half."""
    start = np.random.default_rng([*seed, 1]).uniform(0.5, 1.5) * HOUR
    hours = (1.5 * HOUR + SECONDS[course] + GRACE_SECONDS) / HOUR
    if course == "sudden":
        starts = Night(subject.sleeper, pattern, hours, seed=seed).movements[:, 0]
        starts = starts[starts < 1.5 * HOUR]
        if not len(starts):
            return lesion_night(pattern, subject, site, course, [*seed, 0])
        start = starts[np.abs(starts - start).argmin()]
    sizes = (15.0, 35.0) if course == "standing" else (0.0, None)
    growth = Growth(start, SECONDS[course], site.ml, site.changes, *sizes)
    return Night(subject.sleeper, pattern, hours, seed=seed, growth=growth)


def judged(
    subject: Subject, site: Site, growth: Growth, events: Iterator[Event], to_full_size: bool = True
) -> Trial:
    """Stops reading the events once it has what it needs."""
    alarm, full_size = None, growth.start_seconds + growth.seconds
    for event in events:
        if not alarm and event.seconds > full_size + GRACE_SECONDS:
            break
        if (
            event.event in ("alarm", "estimate")
            and event.cause in FINDINGS
            and event.seconds > growth.start_seconds
        ):
            alarm = alarm or (event if event.event == "alarm" else None)
            if alarm and not to_full_size:
                break
            if alarm and event.seconds >= full_size + 120:
                return Trial(subject.name, site, growth, alarm, event)
    return Trial(subject.name, site, growth, alarm, None)


def trial(
    models: Models,
    subject: Subject,
    site: Site,
    course: Course,
    seed: Sequence[int],
    to_full_size: bool = True,
) -> Trial:
    night = lesion_night(models.setup.pattern, subject, site, course, seed)
    assert night.growth
    return judged(subject, site, night.growth, replay(models, night), to_full_size)
