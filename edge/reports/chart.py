"""The trend of an exam: volume with its interval against the time of day, and what happened meanwhile."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from msgspec.structs import replace

from stroke_eit.edge.drawing import CONDUCTIVE, GREY, RESISTIVE
from stroke_eit.edge.drawing.svg import TEMPLATES
from stroke_eit.edge.monitoring.trend import STEP_SECONDS, Point, thinned
from stroke_eit.edge.reports.findings import findings
from stroke_eit.edge.store.records import Details, Event

LEFT, RIGHT, TOP, LINE, LETTER = 34, 20, 24, 16, 7
"""Margins and text, in pixels. The page maps a tap to a time by the first two."""
COLOURS = {"bleed": CONDUCTIVE, "ischemia": RESISTIVE, "change": "#d98e04"}
SYMBOLS = {
    "alarm": "alarm",
    "baseline": "baseline",
    "mark": "mark",
    "movement": "movement",
    "verdict": "scan",
}
LEGEND = {name: name for name in ("alarm", "onset", "baseline", "movement", "gap", "mark", "scan")}
LEGEND["unseen"] = "too small to see"
TICK_SECONDS = (10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)
GAP_SECONDS = 4 * STEP_SECONDS
SHORTEST_SECONDS = 60.0

Mark = tuple[str, float, float | None, str]


def chart(
    details: Details,
    points: Sequence[Point],
    events: Sequence[Event],
    seconds: float,
    size: tuple[int, int],
    ink: str = "#b4bfcd",
) -> str:
    """An SVG of the exam's first so many `seconds`, whose text is legible at `size` pixels."""
    (width, height), span = size, max(seconds, SHORTEST_SECONDS)
    right = width - RIGHT
    if points and 0 < seconds - points[-1].seconds <= STEP_SECONDS:  # it holds until the next is due
        points = [*points, replace(points[-1], seconds=seconds)]
    gaps = _gaps(points, events)
    runs = [(cause, thinned(run, span / width)) for cause, run in _runs(points, gaps)]
    marks = list(_marks(events))
    present = {mark[0] for mark in marks} | ({"gap"} if gaps else set())
    legend, rows = _legend(present | {"unseen" for point in points if point.smallest_ml}, width, height)
    bottom = height - LINE * (rows + 1) - 4
    volumes = [(point.volume_interval_ml or [point.volume_ml])[-1] or point.smallest_ml for point in points]
    step = _round_step(most := max(filter(None, [*volumes, *(mark[2] for mark in marks), 0]), default=0))
    full = step * math.ceil(most / step) or 1

    def x(time: float) -> float:
        return round(LEFT + (right - LEFT) * min(max(time / span, 0), 1), 1)

    def y(volume: float) -> float:
        return round(bottom - (bottom - TOP) * min(max(volume / full, 0), 1), 1)

    def outline(run: Sequence[Point], volumes: Sequence[float]) -> list[str]:
        """Doubled ends make a lone point visible."""
        corners = [f"{x(point.seconds)},{y(volume)}" for point, volume in zip(run, volumes, strict=True)]
        return [*corners, f"{x(run[-1].seconds) + 1.5},{y(volumes[-1])}"]

    def area(run: Sequence[Point], intervals: Sequence[tuple[float, float]]) -> str:
        low, high = zip(*intervals, strict=True)
        return " ".join([*outline(run, high), *reversed(outline(run, low))])

    areas, lines = [], []
    for cause, run in runs:
        colour = COLOURS.get(cause or "", GREY)
        if not cause:
            areas.append((area(run, [(0, point.smallest_ml or 0) for point in run]), GREY, 0.3))
        else:  # a finding with no volume, as in a tank, fills the height
            areas.append((area(run, [_interval(point, full) for point in run]), colour, 0.3))
        if not cause or any(point.volume_ml for point in run):
            lines.append((" ".join(outline(run, [point.volume_ml or 0 for point in run])), colour))
    heights = {"movement": bottom - 5}
    return TEMPLATES.get_template("trend.svg").render(
        width=width,
        height=height,
        left=LEFT,
        right=right,
        top=TOP,
        bottom=bottom,
        ink=ink,
        levels=[(y(level), level) for level in range(0, full + 1, step)] if most else [(bottom, "")],
        times=[(x(time), label) for time, label in _times(details, span, right - LEFT)],
        gaps=[(x(start), max(x(end), x(start) + 2)) for start, end in gaps],
        areas=areas,
        lines=lines,
        marks={(kind, round(x(t)), y(ml) if ml else heights.get(kind, 10), c): 0 for kind, t, ml, c in marks},
        legend=legend,
    )


def _interval(point: Point, full: float) -> tuple[float, float]:
    return point.volume_interval_ml or ((point.volume_ml, point.volume_ml) if point.volume_ml else (0, full))


def _gaps(points: Sequence[Point], events: Sequence[Event]) -> list[tuple[float, float]]:
    """The times in which nothing sound was measured."""
    told = [(event.since_seconds or 0.0, event.seconds) for event in events if event.event == "gap"]
    found = [(a.seconds, b.seconds) for a, b in pairwise(points) if b.seconds - a.seconds > GAP_SECONDS]
    return sorted({*found, *(gap for gap in told if not any(a <= gap[0] <= b for a, b in found))})


def _runs(
    points: Sequence[Point], gaps: list[tuple[float, float]]
) -> Iterator[tuple[str | None, list[Point]]]:
    """Stretches of one cause. None runs across a gap, and each lasts until the next begins."""
    ends = iter([*sorted(end for _, end in gaps), math.inf])
    end, stretches = next(ends), list[list[Point]]([[]])
    for point in points:
        while point.seconds >= end:
            end = next(ends)
            stretches.append([])
        stretches[-1].append(point)
    for stretch in stretches:
        runs = [list(run) for _, run in groupby(stretch, lambda point: point.cause)]
        for run, following in zip(runs, [*runs[1:], None], strict=False):
            yield run[0].cause, [*run, replace(run[-1], seconds=following[0].seconds)] if following else run


def _marks(events: Sequence[Event]) -> Iterator[Mark]:
    """Each with its symbol, time, volume if it is drawn at one, and colour."""
    for finding in findings(events):
        if finding.since_seconds is not None:
            yield "onset", finding.since_seconds, None, GREY
    for event in events:
        if symbol := SYMBOLS.get(event.event):
            colour = COLOURS.get(event.outcome or event.cause or "", GREY)
            yield symbol, event.seconds, event.volume_ml if symbol == "scan" else None, colour


def _legend(present: set[str], width: int, height: int) -> tuple[list[tuple[str, int, int, str]], int]:
    placed, x, row = [], 0, 0
    for symbol, label in LEGEND.items():
        if symbol in present:
            length = 22 + LETTER * len(label) + 4 * label.count("m")
            if x + length > width + LETTER:
                x, row = 0, row + 1
            placed.append((symbol, x, row, label))
            x += length
    return [(s, x, height - 3 - LINE * (row - r), label) for s, x, r, label in placed], row + bool(placed)


def _round_step(most: float) -> int:
    """The least of 1, 2, 5, 10, ... of which three cover `most`."""
    return next(m * 10**e for e in range(20) for m in (1, 2, 5) if 3 * m * 10**e >= most)


def _times(details: Details, span: float, pixels: float) -> Iterator[tuple[float, str]]:
    """Round times of day, far enough apart for their labels."""

    def fits(step: float) -> bool:
        return pixels * step / span >= (50 if step >= 60 else 75)

    step = next(filter(fits, TICK_SECONDS), 86_400 * math.ceil(span / 86_400 * 60 / pixels))
    form = "%H:%M:%S" if step < 60 else "%H:%M" if step < 86_400 else "%d %b"
    time = -(details.started + 60 * details.utc_offset_minutes) % step
    while time <= span:
        yield time, details.time(time + 0.5).strftime(form)
        time += step
