"""Each example runs as a user would run it, and gives the number that it is there to show."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", ["example"])
    return lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")


def test_only_the_tank_with_metal_is_a_bleed(run):
    verdicts = run("classify_a_tank")["verdicts"]
    assert [each.verdict for each in verdicts.values()] == ["none", "ischemia", "bleed"]
    assert verdicts["metal"].probabilities["bleed"] > 0.95


def test_the_cap_sees_a_smaller_deep_bleed_than_the_belt(run):
    designs = run("design_a_cap")
    assert 5 < designs["cap"].smallest_ml["change"][-1] < 0.8 * designs["belt"].smallest_ml["change"][-1] < 25


def test_the_bleed_is_found_where_it_was_put(run):
    assert run("simulate_your_mri")["miss_mm"] < 20


def test_the_first_alarm_comes_soon_after_the_onset(run):
    first = run("monitor_a_night")["alarms"][0]
    assert first.cause == "bleed"
    assert 3600 < first.seconds < 3600 + 20 * 60
    assert np.linalg.norm(np.subtract(first.position_mm, (-35, 10, 15))) < 25


def test_a_packed_network_is_right_on_new_tanks(run):
    assert run("bring_your_own_network")["right"] >= 25
