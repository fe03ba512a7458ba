from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.edge.drawing import svg
from stroke_eit.edge.monitoring.trend import POINTS, Trend
from stroke_eit.edge.verdicts.verdict import Verdict


def verdict(outcome):
    probabilities = {"none": 0.3, "ischemia": 0.3, "bleed": 0.4}
    return Verdict(verdict=outcome, mode="change", model="tank", threshold=0.1, probabilities=probabilities)


@given(st.integers(0, 1999), st.floats(0.01, 100))
def test_thinning_keeps_a_single_bleed(when, period):
    trend, none = Trend(), verdict("none")
    for index in range(2000):
        trend.add(index * period, verdict("bleed") if index == when else none)
    assert len(trend.points) <= POINTS
    assert [point.seconds for point in trend.points if point.verdict is not none] == [when * period]


def test_the_line_breaks_where_nothing_was_measured():
    trend = Trend()
    for seconds in 0, 1, 2, 3, 60, 61:
        trend.add(seconds, verdict("none"))
    bleed_line = svg.trend(trend.points).split('d="M36 8h15')[1].split('"')[0]
    assert [letter for letter in bleed_line if letter in "ML"] == list("MLLLML")
