"""Electrodes that fail or change, and data that cannot be trusted."""

from dataclasses import replace

import numpy as np
import pytest

import stroke_eit
from stroke_eit.firmware_interface.pattern import Pattern
from tests.edge.monitoring.nights import (
    changed,
    findings,
    frames,
    head_monitor,
    of_kind,
    run,
    technical,
    touching,
)

RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def healthy():
    return frames(45, seed=6)


def electrodes(events):
    return [(each.cause, each.electrodes) for each in of_kind(events, "electrode")]


def dead(volts):
    return np.where(touching(4), 0, volts)


def floating(volts):
    return np.where(touching(4), volts.std() * RANDOM.normal(size=len(volts)), volts)


@pytest.mark.parametrize("fault", [dead, floating])
def test_a_bleed_is_found_through_a_lost_electrode(fault):
    state, events = run(changed(frames(70, bleed=(15, 60), seed=1), fault, 1200))
    assert electrodes(events) == [("lost", (5,))] and head_monitor().outlook(state).lost == (5,)
    assert findings(events)[0].cause == "bleed" and not technical(events)


def test_a_replaced_electrode_raises_no_finding(healthy):
    elsewhere = 1 + 0.02 * touching(4) * RANDOM.normal(size=208)
    _, events = run(changed(changed(healthy, dead, 600, 900), lambda volts: volts * elsewhere, 900))
    assert electrodes(events) == [("lost", (5,)), ("back", (5,))] and not of_kind(events, "alarm")


@pytest.mark.parametrize("position", [0, 7, 12])
def test_a_step_on_one_electrode_is_named_and_raises_no_finding(healthy, position):
    _, events = run(changed(healthy[:1800], lambda volts: volts * (1 - 0.025 * touching(position)), 700))
    assert electrodes(events) == [("changed", (position + 1,))] and not of_kind(events, "alarm")


def test_one_electrode_drifting_raises_no_finding(healthy):
    drifting = [
        each.with_volts(each.volts * (1 - 1.5e-5 * each.seconds * touching(9)), each.seconds)
        for each in healthy
    ]
    _, events = run(drifting)
    assert set(electrodes(events)) == {("changed", (10,))} and not of_kind(events, "alarm")


def test_the_recorded_step_on_one_electrode_raises_no_finding(data):
    folder = data / "faults" / "one-electrode-drifts"
    events = stroke_eit.monitor(folder / "g.csv", reference=folder / "g_ref.csv")
    assert electrodes(events) == [("changed", (16,))] and not of_kind(events, "alarm")


@pytest.mark.parametrize(
    "fault",
    [
        lambda volts: 0 * volts,
        lambda volts: np.nan * volts,
        lambda volts: np.full(len(volts), 1e300),
        lambda volts: RANDOM.permutation(volts),
        lambda volts: volts / 2,
        lambda volts: np.where(touching(1, 5, 9, 13), 0, volts),
        lambda volts, first=[]: first.append(volts) or first[0],
    ],
    ids=["zeros", "nan", "huge", "scrambled", "halved", "four dead", "frozen"],
)
def test_unsound_data_never_look_calm(healthy, fault):
    state, events = run(changed(healthy[:500], fault, 300))
    assert technical(events) == ["bad_signal"] and not findings(events)
    outlook = head_monitor().outlook(state)
    assert outlook.condition == "bad_signal" and outlook.reason and outlook.smallest_ml is None

    state, events = run(healthy[500:600], state)
    assert of_kind(events, "recovered") and not of_kind(events, "alarm")
    assert head_monitor().outlook(state).condition == "watching"


def test_a_step_of_the_whole_gain_raises_no_alarm(healthy):
    assert not of_kind(run(changed(healthy[:900], lambda volts: 0.9 * volts, 400))[1], "alarm")


def test_channels_marked_nan_are_left_out():
    missing = np.isin(np.arange(208), [3, 77, 150])
    _, events = run(
        changed(frames(50, bleed=(15, 30), seed=1), lambda volts: np.where(missing, np.nan, volts), 400)
    )
    assert findings(events)[0].cause == "bleed" and not technical(events)


def test_data_that_were_never_sound_raise_an_alarm(healthy):
    assert technical(stroke_eit.monitor(changed(healthy[:2], lambda volts: 0 * volts, 0))) == ["bad_signal"]


def test_another_pattern_is_not_compared_with_the_baseline(healthy):
    other = [replace(each, pattern=Pattern.skip(16, 0, hz=[2000])) for each in healthy[100:130]]
    _, events = run(healthy[:100] + other)
    assert technical(events) == ["bad_signal"] and "another pattern" in of_kind(events, "alarm")[0].message


def test_a_belt_that_shifts_is_a_technical_alarm(healthy):
    rolled = np.lexsort(
        ((Pattern.skip(16, 2).plus + 1) % 16, (Pattern.skip(16, 2).currents.argmax(axis=1) + 1) % 16)
    )
    _, events = run(changed(healthy[:900], lambda volts: 0.6 * volts + 0.4 * volts[rolled], 400))
    assert technical(events) == ["shifted"] and not findings(events)


def test_poor_sensitivity_is_said_once():
    state, events = run(frames(45, snr_db=34, rate=0.1, wander=4))
    assert technical(events) == ["insensitive"] and head_monitor().outlook(state).smallest_ml > 30


def test_noise_that_rises_is_announced_and_then_lived_with(healthy):
    noisy = changed(healthy[:1200], lambda volts: volts + 0.014 * volts.std() * RANDOM.normal(size=208), 300)
    state, events = run(noisy)
    assert technical(events) == ["movement"] and not findings(events)
    assert head_monitor().outlook(state).condition == "watching"
    assert state.memory.smallest_ml > run(healthy[:1200])[0].memory.smallest_ml
