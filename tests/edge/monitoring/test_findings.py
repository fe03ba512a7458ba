import math
from itertools import pairwise

import numpy as np
import pytest

import stroke_eit
from stroke_eit.edge.monitoring.events import describe
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.training.simulation.nights.demo import BLEED_MM
from tests.edge.monitoring.nights import (
    HEAD_MODELS,
    changed,
    findings,
    frames,
    head_monitor,
    night,
    of_kind,
    run,
    technical,
    together,
)


@pytest.fixture(scope="module")
def bleeding():
    """30 mL between minutes 20 and 80."""
    return frames(95, bleed=(20, 60), seed=1)


@pytest.fixture(scope="module")
def followed(bleeding):
    return run(bleeding)


def test_a_healthy_night_is_calm_and_its_movements_are_named():
    healthy = night(180, seed=2)
    state, events = run(healthy.frames())
    assert not of_kind(events, "alarm")
    named = [(each.since_seconds, each.seconds) for each in of_kind(events, "movement")]
    assert len(named) >= len(healthy.movements) - 1 > 4
    assert all(abs(healthy.movements[:, 1] - end).min() < 3 for _, end in named)
    outlook = head_monitor().outlook(state)
    assert outlook.condition == "watching" and 3 < outlook.smallest_ml < 15


def test_a_growing_bleed_is_found_early_and_described(followed):
    state, events = followed
    first, last = findings(events)[0], head_monitor().outlook(state).finding
    assert first.cause == "bleed" and 20 * 60 < first.seconds < 50 * 60
    assert last.volume_interval_ml[0] < 30 < last.volume_interval_ml[1] and 20 < last.volume_ml < 45
    assert last.side == "left" and math.dist(last.position_mm[:2], BLEED_MM[:2]) < 15
    assert abs(last.since_seconds - 20 * 60) < 15 * 60
    growing = [each.growth_ml_per_hour for each in of_kind(events, "estimate") if 3600 < each.seconds < 4800]
    assert 15 < sum(growing) / len(growing) < 50


def test_a_finding_alarms_again_only_when_it_has_grown(followed):
    _, events = followed
    volumes = [each.volume_ml for each in findings(events)]
    assert len(volumes) >= 3
    assert all(after >= before + min(before / 3, 6) - 0.1 for before, after in pairwise(volumes))
    assert [each.previous_ml for each in findings(events)] == [None, *volumes[:-1]]
    assert "has grown from" in describe(findings(events)[1])
    spoken = [each.seconds for each in events if each.volume_ml is not None]
    assert max(b - a for a, b in pairwise(spoken)) < 300


def test_a_fall_of_conductivity_is_ischemia():
    _, events = run(frames(70, bleed=(15, 50, -20.0), seed=3))
    assert findings(events)[-1].cause == "ischemia"
    assert "bleed" not in [each.cause for each in findings(events)]


def test_a_bleed_that_comes_during_a_movement_is_not_absorbed():
    start = night(60, seed=2).movements[0, 0]
    _, events = run(frames(start / 60 + 6, bleed=(start / 60, 0.3), seed=2))
    first = findings(events)[0]
    assert first.cause == "bleed" and start < first.seconds < start + 240
    assert abs(first.since_seconds - start) < 120


def test_a_large_sudden_change_alarms_within_seconds():
    _, events = run(frames(4, bleed=(3, 0.01, 150.0), snr_db=60))
    assert findings(events)[0].cause == "bleed" and findings(events)[0].seconds < 3 * 60 + 10


def test_a_bleed_elsewhere_is_announced_while_ischemia_stands():
    first = frames(75, bleed=(10, 10, -20.0), seed=4)
    second, healthy = frames(75, bleed=(45, 25, 30.0, (36.0, 36.0, 12.0)), seed=4), frames(75, seed=4)
    state, events = run(together(first, second, healthy))
    assert findings(events)[0].cause == "ischemia"
    assert state.memory.finding.cause == "bleed" and state.memory.finding.side == "right"


def test_a_new_baseline_carries_a_finding_forward(bleeding):
    monitor = head_monitor()
    state, _ = run(bleeding[:3600])
    before = monitor.outlook(state).finding
    state, events = monitor.new_baseline(state, bleeding[3600:3608])
    after = monitor.outlook(state).finding
    assert of_kind(events, "baseline") and after.cause == "bleed"
    assert after.volume_ml == pytest.approx(before.volume_ml, abs=0.5)
    assert after.since_seconds == before.since_seconds

    state, events = run(bleeding[3608:], state)
    assert findings(events) and not of_kind(events, "withdrawn")
    assert monitor.outlook(state).finding.volume_ml > before.volume_ml + 5


def test_an_unfit_baseline_is_refused(followed, bleeding):
    with pytest.raises(BadSignal):
        head_monitor().new_baseline(followed[0], changed(bleeding[:8], lambda volts: 0 * volts, 0))


def test_growth_counts_from_the_acknowledgement(bleeding, followed):
    last = findings(followed[1])[-1]
    late = int(last.seconds) - 70
    state, _ = run(bleeding[:late])
    state, events = head_monitor().acknowledge(state)
    assert [each.event for each in events] == ["acknowledged"]
    assert last not in run(bleeding[late:], state)[1]


def test_a_change_that_goes_away_is_withdrawn():
    with_bleed, healthy = frames(50, bleed=(5, 0.1), seed=5), frames(50, seed=5)
    state, events = run(with_bleed[:900] + healthy[900:])
    assert {each.cause for each in findings(events)} == {"bleed"}
    assert of_kind(events, "withdrawn") and state.memory.finding is None and not technical(events)


def test_a_bleed_since_a_separate_baseline_is_found():
    before, after = frames(0.2, snr_db=60), frames(1.2, bleed=(0, 0.01), snr_db=60, seed=1)[60:]
    monitor = head_monitor()
    state, events = run(after, monitor.start(before))
    assert [each.cause for each in findings(events + monitor.finish(state)[1])] == ["bleed"]


@pytest.mark.parametrize("model", HEAD_MODELS)
@pytest.mark.parametrize("noise", [1e-4, 3e-3])
def test_a_bleed_that_comes_at_once_with_hours_of_drift_is_not_taken_for_a_shift(model, noise):
    """A bundle's samples were solved in full, on heads that its tables never saw."""
    bundle, rng = load_bundle(model), np.random.default_rng(0)
    for sample in bundle.samples:
        if sample.reference and sample.expected != "ischemia":
            played = [
                each.with_volts(rng.normal(each.volts, noise * each.volts.std()), number / 2)
                for number, each in enumerate(sample.reference[:1] * 50 + sample.frames[:1] * 30)
            ]
            alarms = [each.cause for each in of_kind(stroke_eit.monitor(played, model), "alarm")]
            assert alarms[:1] == ["bleed"] * (sample.expected == "bleed"), sample.name


def test_a_finding_that_stands_does_not_mask_a_slow_bleed_elsewhere():
    slow = {"rate": 0.1, "snr_db": 55, "seed": 4}
    first, second = frames(420, (10, 5, -20.0), **slow), frames(420, (40, 360, 30.0, (36, 36, 12)), **slow)
    _, events = run(together(first, second, frames(420, **slow)))
    assert findings(events)[0].side == "left" and findings(events)[0].seconds < 40 * 60
    assert any(each.cause == "bleed" and each.side == "right" for each in findings(events))
