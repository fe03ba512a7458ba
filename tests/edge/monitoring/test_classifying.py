"""Models that have no tables are monitored through their classifier."""

from dataclasses import replace

import numpy as np
import pytest

import stroke_eit
from stroke_eit.edge.imaging.tables import FILE
from stroke_eit.edge.monitoring.monitor import Monitor
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from tests.edge.monitoring.nights import findings, of_kind, run, technical


def played(bundle, *verdicts, seconds=10, rate=10):
    samples, rng = {each.expected: each.frames[0] for each in bundle.samples}, np.random.default_rng(0)
    frames = [samples[each] for each in verdicts for _ in range(seconds * rate)]
    return [
        each.with_volts(
            each.volts + 1e-4 * each.volts.std() * rng.normal(size=len(each.volts)), number / rate
        )
        for number, each in enumerate(frames)
    ]


@pytest.mark.parametrize("rate", [2, 100])
def test_metal_put_in_a_tank_is_a_bleed_within_seconds_each_time(tank_classifier, rate):
    frames = played(tank_classifier.bundle, "none", "bleed", "none", "bleed", rate=rate)
    _, events = run(frames, monitor=Monitor(tank_classifier))
    first, second = findings(events)
    assert first.cause == second.cause == "bleed" and 10 < first.seconds < 15 and 30 < second.seconds < 35
    assert len(of_kind(events, "withdrawn")) == 1 and not technical(events)


def test_a_new_baseline_does_not_hide_the_metal(tank_classifier):
    monitor, frames = Monitor(tank_classifier), played(tank_classifier.bundle, "none", "bleed", "bleed")
    state, _ = run(frames[:200], monitor=monitor)
    state, _ = monitor.new_baseline(state, frames[200:208])
    state, events = run(frames[208:], state, monitor=monitor)
    assert monitor.outlook(state).finding.cause == "bleed" and not of_kind(events, "withdrawn")


def test_a_model_with_no_baseline_mode_judges_each_bin_alone():
    events = stroke_eit.monitor(played(load_bundle("disc"), "ischemia", "bleed", seconds=6), "disc")
    assert [each.cause for each in findings(events)] == ["ischemia", "bleed"]


def test_a_classifier_that_cannot_tell_is_not_calm(tank_classifier):
    monitor = Monitor(Classifier(tank_classifier.bundle, subject="person"))
    state, events = run(played(tank_classifier.bundle, "none"), monitor=monitor)
    assert technical(events) == ["inconclusive"] and monitor.outlook(state).condition == "inconclusive"


def test_a_head_model_without_tables_borrows_the_shipped_ones():
    bundle = load_bundle("head")
    bare = replace(bundle, files={name: each for name, each in bundle.files.items() if name != FILE})
    assert Monitor(Classifier(bare)).tables.electrodes == 16
