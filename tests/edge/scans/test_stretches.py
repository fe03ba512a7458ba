from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.faults import Limits
from stroke_eit.edge.scans.quality.stretches import stretches
from stroke_eit.firmware_interface.pattern import Pattern
from tests.tanks import METAL, PLASTIC, loose, tank

LIMITS = Limits(electrodes=(16,), max_misfit=0.1, max_movement=0.02)


def cut(frames):
    return list(stretches(frames, [usable(frames[0].pattern)], LIMITS))


def test_steady_frames_are_averaged():
    frames = tank(count=20)
    (stretch,) = cut(frames)
    assert stretch.ohms == pytest.approx(np.mean([frame.ohms for frame in frames], axis=0))


@pytest.mark.parametrize("at", [5, 30, 31, 32, 60])
@pytest.mark.parametrize("factor", [5.0, np.nan])
def test_a_passing_disturbance_is_left_out(tank_classifier, at, factor):
    frames = tank(count=70)
    frames[at] = replace(frames[at], volts=frames[at].volts * factor * np.arange(208))
    verdict = tank_classifier.classify(frames)
    assert (verdict.verdict, verdict.dropped_frames) == ("none", 1)


@pytest.mark.parametrize("during", [1, 2])
def test_an_object_in_a_frame_or_two_is_no_glitch(tank_classifier, during):
    frames = tank(count=9) + tank(METAL, during, seed=1) + tank(count=9, seed=2)
    verdict = tank_classifier.classify(frames)
    assert (verdict.verdict, verdict.dropped_frames) == ("bleed", 0)


@given(st.integers(0, 100), st.integers(1, 5))
def test_a_bleed_in_the_last_frames_is_found(tank_classifier, before, after):
    assert tank_classifier.classify(tank(count=before) + tank(METAL, after, seed=1)).verdict == "bleed"


@given(st.integers(0, 70), st.integers(3, 6), st.integers(0, 70))
def test_a_bleed_that_lasts_three_frames_is_found_anywhere(tank_classifier, before, during, after):
    frames = tank(count=before) + tank(METAL, during, seed=1) + tank(count=after, seed=2)
    assert tank_classifier.classify(frames).verdict == "bleed"


def test_a_bleed_is_excluded_only_if_every_stretch_is_sound(tank_classifier):
    frames = tank(count=10) + tank(PLASTIC, 10)
    assert tank_classifier.classify(frames).verdict == "ischemia"
    silence = [replace(frames[0], volts=np.zeros(208))] * 10
    assert tank_classifier.classify(frames + silence).verdict == "bad_signal"


def test_a_change_of_pattern_starts_a_new_stretch(tank_classifier):
    frames = tank(count=4) + tank(METAL, 1, Pattern.skip(16, 2))
    assert tank_classifier.classify(frames).verdict == "bleed"


@pytest.mark.parametrize("live", [0, 5])
def test_a_frozen_stream_is_refused(tank_classifier, live):
    verdict = tank_classifier.classify(tank(count=live) + tank(seed=1) * 8)
    assert verdict.verdict == "bad_signal"
    assert "frozen" in verdict.reason


def test_movement_is_told_from_noise():
    frames = tank(count=10)
    shaken = [replace(frame, volts=frame.volts * (1 + 0.05 * (-1) ** i)) for i, frame in enumerate(frames)]
    assert all("movement" in stretch.fault for stretch in cut(shaken))
    noise = 0.05 * np.abs(frames[0].volts).mean() * np.random.default_rng(0).normal(size=(10, 208))
    (stretch,) = cut(
        [replace(frame, volts=frame.volts + row) for frame, row in zip(frames, noise, strict=True)]
    )
    assert not stretch.fault


def test_a_loose_electrode_is_named_in_a_stream(tank_classifier):
    frames = [loose(frame, 6, seed=i) for i, frame in enumerate(tank(METAL, 8))]
    assert [each.number for each in tank_classifier.contacts(frames) if each.state != "good"] == [6]
    assert tank_classifier.classify(frames).verdict == "bleed"


def test_no_frames_are_no_evidence(tank_classifier):
    assert tank_classifier.classify([]).verdict == "bad_signal"
