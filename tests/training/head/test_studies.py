"""The commands that score a head model."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import savemat

from stroke_eit.cli import main
from stroke_eit.training.recipes.head.conditions import Conditions, cases_under, measure
from stroke_eit.training.studies import trial
from tests.training.head.conftest import HARDWARE, heads_for


def simulated_ucl_file(path: Path) -> Path:
    """Nine people in the data set's layout, three of each class. A lesion is five times its true strength."""
    rng, hardware = np.random.default_rng(0), HARDWARE["cap"]()
    cases = cases_under(heads_for("cap"), hardware, "two_frequency", Conditions(), rng)
    cases.scan[:] += 4 * cases.lesion
    pattern, ohms, _ = measure(cases, hardware, Conditions(), rng)
    records = np.empty(9, [(name, object) for name in ("NameTag", "Classification", "VoltagesCleaned")])
    for person in range(9):
        rows = np.flatnonzero((cases.head == person) & (cases.label == person % 3))
        millivolts = 0.28 * ohms[rows[np.nan_to_num(cases.ml[rows]).argmax()]].T
        millivolts[7] = np.nan
        records[person] = f"P_{person}", ("healthy", "ischaemia", "haemorrhage")[person % 3], millivolts
    protocol = 1 + np.c_[pattern.currents.argmax(1), pattern.currents.argmin(1), pattern.plus, pattern.minus]
    savemat(path, {"EITDATA": records, "EITSETTINGS": {"Freq": cases.hz, "Protocol": protocol}})
    return path


def test_the_ucl_evaluation_runs_the_cap_beside_the_regression(tmp_path):
    path = simulated_ucl_file(tmp_path / "ucl.mat")
    result = CliRunner().invoke(main, ["evaluate", "--ucl", str(path), "--json"])
    tasks = {each["task"]: each for each in map(json.loads, result.stdout.splitlines())}
    assert tasks["bleed against ischemia"]["subjects"] == 6
    by_cap = tasks["bleed against ischemia, by cap"]
    assert by_cap["auc"]["value"] > 0.85
    assert (by_cap["sensitivity"]["count"], by_cap["bad_signal"]["count"]) == (3, 0)
    assert tasks["stroke against healthy, by cap"]["subjects"] == 9


def test_a_trial_counts_each_modes_verdicts():
    lines = CliRunner().invoke(trial.command, ["ellipsoids", "--draws", "3"]).output.splitlines()
    healthy = [line.split() for line in lines if line.split()[1] == "none" and len(line.split()) == 7]
    assert [(row[0], sum(map(int, row[2:]))) for row in healthy] == [
        (mode, 15) for mode in ("single", "two_frequency", "change")
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["missing.mat"], "not a mesh"), (["rare", "--model", "tank"], "of heads")]
)
def test_a_trial_refuses_bad_input_with_its_cause(arguments, cause):
    result = CliRunner().invoke(trial.command, arguments)
    assert result.exit_code == 2
    assert cause in result.output
