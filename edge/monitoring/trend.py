"""The volume of a finding over time."""

from collections.abc import Iterable
from itertools import groupby

import msgspec

STEP_SECONDS = 30.0
"""A trend takes a point this often, and whenever the finding changes its kind."""


class Point(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    seconds: float
    cause: str | None = None
    """That of the finding that stands, if one does."""
    volume_ml: float | None = None
    volume_interval_ml: tuple[float, float] | None = None
    smallest_ml: float | None = None
    """The smallest bleed that could be seen."""


def due(last: Point | None, point: Point) -> bool:
    return last is None or last.cause != point.cause or point.seconds - last.seconds >= STEP_SECONDS


def thinned(points: Iterable[Point], seconds: float) -> list[Point]:
    """One point for each stretch of so many seconds: its largest finding, so that none is hidden."""
    stretches = groupby(points, lambda point: point.seconds // seconds)
    return [max(stretch, key=_size) for _, stretch in stretches]


def _size(point: Point) -> tuple[bool, bool, float]:
    return point.cause == "bleed", point.cause is not None, point.volume_ml or 0.0
