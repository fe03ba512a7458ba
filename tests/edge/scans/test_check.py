import os
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.edge.scans.disc import electrode_angles
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.firmware_interface.cap import cap_layout
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.pattern import Pattern
from tests.tanks import (
    METAL,
    PLASTIC,
    dead,
    floating,
    frame_of,
    loose,
    noisy,
    selected,
    swapped,
    tank,
    tank_impedance,
    touching,
)

PATTERNS = [Pattern.skip(16), Pattern.skip(16, 2), Pattern.skip(16, 2, sense_skip=0), Pattern.skip(32, 4)]
patterns = st.sampled_from(PATTERNS)
numbers = st.integers(1, 16)
LOOSE_SETS = int(os.environ.get("STROKE_EIT_LOOSE_SETS", 12))


@pytest.fixture(scope="module")
def refusal(tank_classifier):
    def reason(frames, reference=None):
        verdict = tank_classifier.classify(frames, reference and tank_classifier.baseline(reference))
        assert (verdict.verdict, verdict.bleed_excluded, verdict.probabilities) == ("bad_signal", False, None)
        return verdict.reason

    return reason


def blamed(classifier, frame):
    return {each.number: each.state for each in classifier.contacts([frame]) if each.state != "good"}


@given(patterns, st.sampled_from([None, METAL, PLASTIC]), st.floats(0, 0.74), st.floats(0, 7))
def test_no_object_is_taken_for_a_fault(tank_classifier, pattern, sigma, distance, angle):
    z = tank_impedance(sigma, distance * np.exp(1j * angle), pattern.electrodes, radius=0.25)
    assert blamed(tank_classifier, *noisy(frame_of(z, pattern), snr_db=45)) == {}


@given(patterns, numbers, st.sampled_from([(dead, "dead"), (loose, "open")]))
def test_one_bad_electrode_is_named_and_done_without(tank_classifier, pattern, number, fault):
    frame = fault[0](*tank(METAL, pattern=pattern), number)
    assert blamed(tank_classifier, frame) == {number: fault[1]}
    assert tank_classifier.classify([frame]).verdict in ("bleed", "inconclusive")


@pytest.mark.parametrize("damage", [dead, loose])
def test_two_bad_electrodes_are_done_without(tank_classifier, damage):
    frame = damage(*tank(METAL), 4, 11)
    assert set(blamed(tank_classifier, frame)) == {4, 11}
    assert tank_classifier.classify([frame], tank_classifier.baseline(tank(seed=1))).verdict == "bleed"


@pytest.mark.parametrize("damage", [dead, loose])
def test_three_bad_electrodes_are_refused_by_number(refusal, damage):
    assert "electrodes 2, 7 and 12" in refusal([damage(*tank(), 2, 7, 12)])


def test_bad_electrodes_of_both_scans_count_together(refusal):
    assert "electrodes 2, 7 and 12" in refusal([dead(*tank(), 2, 7)], [dead(*tank(seed=1), 12)])


def test_faults_are_named_by_the_users_numbers(tank_classifier):
    (frame,) = tank()
    clockwise = replace(frame, pattern=frame.pattern.placed([1, *range(16, 1, -1)]))
    assert blamed(tank_classifier, dead(clockwise, 3)) == {3: "dead"}


@given(patterns, st.sets(numbers, min_size=2, max_size=2), st.sampled_from([None, METAL, PLASTIC]))
def test_swapped_electrodes_are_named(refusal, pattern, pair, sigma):
    a, b = sorted(pair)
    assert f"electrodes {a} and {b} are swapped" in refusal([swapped(*tank(sigma, pattern=pattern), a, b)])


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (np.abs, "unsigned"),
        (np.negative, "sign is reversed"),
        (np.zeros_like, "every value is zero"),
        (lambda v: np.where(np.arange(len(v)) % 2, np.nan, v), "not finite"),
        (lambda v: 1e-3 * v + np.abs(v).max(), "offset"),
        (lambda v: np.r_[np.inf, v[1:]], "not finite"),
        (lambda v: v * 1e200, "too large"),
        (lambda v: np.clip(v, -0.8 * abs(v).max(), 0.8 * abs(v).max()), "clipped"),
        (lambda v: np.clip(v, -0.2 * abs(v).max(), 0.2 * abs(v).max()), "clipped"),
        (lambda v: v + 0.3 * v.std() * np.random.default_rng(0).normal(size=len(v)), "reciprocity"),
    ],
)
def test_damaged_values_are_refused_with_the_cause(refusal, pattern, change, cause):
    (frame,) = tank(METAL, pattern=pattern)
    assert cause in refusal([replace(frame, volts=change(frame.volts))])


def test_a_perfectly_symmetric_frame_is_not_taken_for_clipping(tank_classifier):
    assert tank_classifier.classify([frame_of(tank_impedance())]).verdict == "none"


@pytest.mark.parametrize("pattern", PATTERNS)
def test_values_saved_with_too_few_decimals_are_refused(tank_classifier, refusal, pattern):
    (frame,) = tank(METAL, pattern=pattern)
    assert "rounded to steps of 5e-06 V" in refusal([replace(frame, volts=5 * np.round(frame.volts / 5, 6))])
    assert tank_classifier.classify([replace(frame, volts=np.round(frame.volts, 8))]).verdict == "bleed"


def test_seven_percent_of_reciprocity_error_passes(tank_classifier):
    (frame,) = tank(METAL)
    gains = 1 + 0.07 * np.random.default_rng(0).normal(size=frame.pattern.channels)
    assert tank_classifier.classify([replace(frame, volts=frame.volts * gains)]).verdict != "bad_signal"


@pytest.mark.parametrize("driven", [False, True])
@pytest.mark.parametrize("rotating", [False, True])
@pytest.mark.parametrize("skip", [0, 2])
def test_the_wrong_channel_order_is_named(refusal, skip, rotating, driven):
    (frame,) = tank(METAL, pattern=Pattern.skip(16, skip, rotating=rotating, driven=driven))
    declared = Pattern.skip(16, skip, rotating=not rotating, driven=driven)
    reason = refusal([replace(frame, pattern=declared)])
    assert "channel order" in reason
    assert ("rotates" in reason) == rotating


@pytest.mark.parametrize("electrodes", [16, 32])
def test_opposite_drive_is_refused(refusal, electrodes):
    assert "opposite drive" in refusal(
        tank(pattern=Pattern.skip(electrodes, electrodes // 2 - 1, sense_skip=0))
    )


@pytest.mark.parametrize("injections", [1, 8, 12])
def test_a_frame_cut_short_is_refused(refusal, injections):
    assert "rank is too low" in refusal([selected(*tank(), np.arange(13 * injections))])


def test_other_electrode_counts_are_refused(refusal):
    assert "16 or 32 electrodes, not 8" in refusal(tank(pattern=Pattern.skip(8)))


def test_a_reference_that_does_not_match_is_refused(refusal):
    (frame,) = tank()
    assert "another pattern" in refusal([frame], tank(pattern=Pattern.skip(16, 2)))
    assert "units" in refusal([frame], [replace(frame, volts=frame.volts * 1000)])
    low, high = (tank(pattern=Pattern.skip(16, hz=[hz])) for hz in (1e3, 5e4))
    assert "1000 Hz" in refusal(high, low)


@given(patterns, st.integers(0, 2**32 - 1), st.floats(-9, 9), st.booleans())
def test_random_numbers_never_get_a_class(refusal, pattern, seed, decade, negative):
    values = 10**decade * np.random.default_rng(seed).normal(size=pattern.channels)
    assert refusal([Frame(pattern, -abs(values) if negative else values, 1.0)])


@given(patterns, st.integers(0, 2**32 - 1))
def test_channels_marked_nan_are_left_out_and_named(tank_classifier, pattern, seed):
    (frame,), channel = tank(METAL, pattern=pattern), seed % pattern.channels
    marked = replace(frame, volts=np.where(np.arange(pattern.channels) == channel, np.nan, frame.volts))
    whole, verdict = tank_classifier.classify([frame]), tank_classifier.classify([marked])
    assert verdict.probabilities == pytest.approx(whole.probabilities, abs=0.01)
    drive = pattern.currents[channel]
    named = drive.argmax(), drive.argmin(), pattern.plus[channel], pattern.minus[channel]
    assert verdict.missing_channels == (tuple(position + 1 for position in named),)


def test_an_electrode_marked_nan_in_every_frame_is_lost(tank_classifier):
    frames = [
        replace(each, volts=np.where(touching(each.pattern, 7), np.nan, each.volts))
        for each in tank(METAL, 8)
    ]
    verdict = tank_classifier.classify(frames)
    assert (verdict.verdict, verdict.lost_electrodes) == ("bleed", (7,))


@pytest.mark.parametrize("damage", [loose, floating])
@pytest.mark.parametrize("skip", [0, 2])
def test_no_loose_electrode_is_shown_as_good_and_no_sound_one_is_blamed(tank_classifier, skip, damage):
    rng, (frame,) = np.random.default_rng(skip), tank(pattern=Pattern.skip(16, skip))
    drawn = [rng.choice(16, 2 + index % 2, replace=False) + 1 for index in range(LOOSE_SETS)]
    for seed, numbers in enumerate([(1, 4), (4, 14), (10, 12, 14), (2, 9, 11), (4, 9, 10), *drawn]):
        states = blamed(tank_classifier, damage(frame, *numbers, seed=seed))
        named = {number for number in states if states[number] != "unknown"}
        assert named <= set(numbers) <= set(states), numbers
        assert len(numbers) == 3 or named == set(numbers)


def test_a_caps_loose_electrode_that_was_driven_only_against_another_is_not_shown_as_good():
    classifier = Classifier(load_bundle("cap"))
    states = blamed(classifier, loose(classifier.bundle.samples[0].frames[0], 6, 26))
    assert {6, 26} <= states.keys() and "open" in states.values()


def test_a_ring_may_be_measured_against_a_reference_anywhere(tank_classifier):
    pattern = Pattern.from_injections(17, [(i, (i + 3) % 16) for i in range(16)], reference=16)
    for sigma, expected in (METAL, "bleed"), (PLASTIC, "ischemia"):
        z = np.pad(tank_impedance(sigma), (0, 1))
        z[16] = z[:, 16] = np.random.default_rng(0).normal(size=17)
        assert tank_classifier.classify(noisy(frame_of(z, pattern), snr_db=80)).verdict == expected


def test_stated_places_put_a_ring_in_order_and_a_cap_is_no_ring(tank_classifier, refusal):
    (frame,), angles = tank(METAL), electrode_angles(16)
    belt = Layout(np.c_[80 * np.cos(angles), 95 * np.sin(angles), np.full(16, 13)])
    shuffled = frame.pattern.with_layout(belt).placed(np.random.default_rng(0).permutation(16) + 1)
    assert tank_classifier.classify([replace(frame, pattern=shuffled)]) == tank_classifier.classify([frame])
    cap = frame.pattern.with_layout(cap_layout(reference=False).select(range(16)))
    assert "do not form one" in refusal([replace(frame, pattern=cap)])
