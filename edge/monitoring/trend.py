"""An exam's verdicts over time, in bounded memory."""

from typing import NamedTuple

from stroke_eit.edge.verdicts.verdict import URGENCY, Verdict

POINTS = 240


class Point(NamedTuple):
    seconds: float
    verdict: Verdict


class Trend:
    """Each point is the gravest verdict of its stretch of time, so thinning never hides a bleed."""

    def __init__(self) -> None:
        self.step = 0.25
        self.points: tuple[Point, ...] = ()

    def add(self, seconds: float, verdict: Verdict) -> None:
        points = [*self.points[:-1], *self._thinned([*self.points[-1:], Point(seconds, verdict)])]
        while len(points) > POINTS:
            self.step *= 2
            points = self._thinned(points)
        self.points = tuple(points)

    def _thinned(self, points: list[Point]) -> list[Point]:
        stretches: dict[float, Point] = {}
        for point in points:
            stretch = point.seconds // self.step
            stretches[stretch] = max(point, stretches.get(stretch, point), key=_gravity)
        return list(stretches.values())


def _gravity(point: Point) -> tuple[int, float]:
    return URGENCY.index(point.verdict.verdict), (point.verdict.probabilities or {}).get("bleed", 0.0)
