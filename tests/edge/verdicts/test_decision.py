import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from stroke_eit.edge.verdicts.decision import decide
from stroke_eit.edge.verdicts.manifest import Band, Calibration

CLEAN = Band(
    lost=0, min_snr_db=50, exclude_below=0.1, bleed_above=0.6, can_exclude=True, max_distance=3, bleeds=500
)
NOISY = replace(CLEAN, min_snr_db=30, can_exclude=False)
CALIBRATION = Calibration(
    source="simulated",
    sensitivity=0.99,
    temperature=1,
    gives_side=True,
    gives_volume=True,
    bands=(CLEAN, NOISY),
)


def decided(p, snr_db=60, lost=0, distance=1, left=0, change=1, calibration=CALIBRATION):
    return decide([*map(math.log, p), distance, left, math.log(23)], snr_db, lost, change, calibration)


@pytest.mark.parametrize(
    ("p", "clean", "noisy"),
    [
        ((0.9, 0.05, 0.05), "none", "inconclusive"),
        ((0.05, 0.9, 0.05), "ischemia", "inconclusive"),
        ((0.8, 0.09, 0.11), "inconclusive", "inconclusive"),
        ((0.2, 0.19, 0.61), "bleed", "bleed"),
    ],
)
def test_the_thresholds_of_the_measured_noise_apply(p, clean, noisy):
    assert decided(p).outcome == clean
    assert decided(p, snr_db=49).outcome == decided(p, snr_db=math.nan).outcome == noisy
    assert decided(p, snr_db=29).outcome == decided(p, lost=1).outcome == "bad_signal"


def test_a_tie_is_not_excluded():
    tied = replace(CALIBRATION, bands=(replace(CLEAN, exclude_below=1 / 3),))
    assert decided((1, 1, 1), calibration=tied).outcome == "inconclusive"


def test_unfamiliar_data_are_inconclusive():
    assert decided((0.98, 0.01, 0.01), distance=3.1).outcome == "inconclusive"


def test_a_change_too_small_for_any_lesion_is_none():
    assert (
        decided((0.1, 0.8, 0.1), change=0.01, calibration=replace(CALIBRATION, min_change=0.02)).outcome
        == "none"
    )


def test_side_and_volume_come_only_with_a_lesion_whose_side_is_clear():
    assert decided((0.01, 0.01, 0.98), left=4)[4:6] == ("left", 20)
    assert decided((0.01, 0.98, 0.01), left=-4).side == "right"
    assert (
        decided((0.01, 0.01, 0.98), left=1)[4:6] == decided((0.98, 0.01, 0.01), left=4)[4:6] == (None, None)
    )


@given(st.lists(st.floats(width=32), min_size=6, max_size=6), st.floats(), st.integers(0, 3))
def test_whatever_the_network_says_a_bleed_is_cleared_only_below_a_supported_threshold(outputs, snr_db, lost):
    decision = decide(outputs, snr_db, lost, 1.0, CALIBRATION)
    if decision.outcome in ("none", "ischemia"):
        assert all(map(math.isfinite, outputs))
        assert (snr_db >= 50, lost, decision.probabilities[2] < 0.1) == (True, 0, True)
    assert bool(decision.reason) == (decision.outcome in ("inconclusive", "bad_signal"))
