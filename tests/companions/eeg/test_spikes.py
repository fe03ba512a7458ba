import numpy as np
import pytest

from stroke_eit.companions.eeg.reading import read_recording
from stroke_eit.companions.eeg.recording import MICROVOLT
from tests.companions.eeg.signals import (
    background,
    events_in,
    healthy_scalp,
    sampled,
    sine,
    slow_wave,
    spike,
    spike_trial,
)

SHAPES = {
    "one phase": (lambda t: spike(t, 10, 0.05), "spike", 1),
    "three phases": (lambda t: spike(t, 10, 0.05, before=0.4, after=0.5), "spike", 1),
    "three spikes": (lambda t: sum(spike(t, 10 + 0.09 * i, 0.05) for i in range(3)), "polyspike", 3),
    "with a wave": (lambda t: spike(t, 10, 0.05) + 0.8 * slow_wave(t, 10.04, 0.28), "spike_and_wave", 1),
    "two with a wave": (
        lambda t: spike(t, 10, 0.05) + spike(t, 10.09, 0.05) + 0.8 * slow_wave(t, 10.13, 0.22),
        "polyspike_and_wave",
        2,
    ),
}


def events_with(shape, height, rate=256, within=2):
    """Near the shape, since any background has a few false alarms a minute."""
    wave = background(np.random.default_rng(1), 20, rate)[0]
    return [
        event
        for event in events_in(wave + height * sampled(shape, len(wave), rate), rate)
        if abs(event.seconds - 10) < within
    ]


@pytest.mark.parametrize(("height", "rate"), [(-250, 256), (250, 128), (-250, 1000)])
@pytest.mark.parametrize("name", SHAPES)
def test_each_shape_is_named(name, height, rate):
    shape, kind, count = SHAPES[name]
    (event,) = events_with(shape, height, rate)
    assert (event.kind, event.spikes) == (kind, count)
    assert event.seconds == pytest.approx(10, abs=0.012)
    assert event.height == pytest.approx(height, rel=0.35) and event.duration == pytest.approx(
        0.05, abs=0.021
    )


@pytest.mark.parametrize(
    "shape",
    [
        lambda t: spike(t, 10, 0.16),
        lambda t: slow_wave(t, 10, 0.3),
        lambda t: (t > 10) * np.exp(-np.abs(t - 10)),
        lambda t: np.sin(2 * np.pi * 50 * t),
    ],
    ids=["sharp wave", "blink", "electrode pop", "mains"],
)
def test_other_shapes_are_not_spikes(shape):
    assert not events_with(shape, 250)


def test_a_steady_rhythm_has_no_spikes():
    assert not events_in(sine(10, 100), 256)


def test_a_run_of_spike_and_wave_at_three_hertz_is_found():
    one = SHAPES["with a wave"][0]
    events = events_with(lambda t: sum(one(t + 4 - i / 3) for i in range(24)), -250, within=5)
    assert sum(event.kind == "spike_and_wave" for event in events) >= 20


def test_spikes_that_are_added_to_the_bonn_background_are_found(data):
    backgrounds = healthy_scalp(data, range(31, 101))
    found, _, false_a_minute = np.mean(
        [spike_trial(backgrounds, seed=seed) for seed in (101, 102, 103)], axis=0
    )
    print(found, false_a_minute)
    assert found >= 0.95 and false_a_minute < 4


@pytest.mark.parametrize("name", ["test_edf_overlapping_annotations.edf", "short_psg.edf"])
def test_the_detector_finds_them_among_artefacts_too(data, name):
    """Without the marking of artefacts, which would leave out those that fall in one."""
    read = read_recording(data / "eeg_formats" / name)
    backgrounds = [(volts / MICROVOLT, read.hz) for volts in read.volts]
    found, added, false_a_minute = spike_trial(
        backgrounds, seed=101, events=lambda *given: list(map(vars, events_in(*given)))
    )
    print(found, added, false_a_minute)
    assert found >= 0.95 and false_a_minute < 13
