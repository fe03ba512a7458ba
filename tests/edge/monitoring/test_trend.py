from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.edge.monitoring.trend import Point, thinned


@given(st.integers(0, 499), st.floats(1, 1e4))
def test_thinning_keeps_a_single_bleed(when, stretch):
    points = [Point(seconds=float(seconds), cause="ischemia", volume_ml=60) for seconds in range(500)]
    points[when] = Point(seconds=float(when), cause="bleed", volume_ml=5)
    kept = thinned(points, stretch)
    assert points[when] in kept
    assert len(kept) <= 500 / stretch + 1
