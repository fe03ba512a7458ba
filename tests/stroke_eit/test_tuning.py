import json

import numpy as np
import pytest
from click.testing import CliRunner

import stroke_eit
from stroke_eit.cli import main
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import self_test
from tests.tanks import METAL, PLASTIC, frame_of, noisy, tank, tank_impedance


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("study"), ["file,label,subject"]
    for subject in range(45):
        label, sigma = [("none", None), ("ischemia", PLASTIC), ("bleed", METAL)][subject % 3]
        frame = frame_of(tank_impedance(sigma, 0.5 * np.exp(1j * subject)))
        stroke_eit.write(folder / f"{subject}.csv", noisy(frame, snr_db=55, seed=subject))
        rows.append(f"{subject}.csv,{label},{subject}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"


def test_evaluate_counts_the_verdicts(labels):
    result = json.loads(run("evaluate", labels, "--model", "tank", "--json").stdout)
    assert (result["mode"], result["subjects"], result["confusion"][2]) == ("single", 45, [0, 0, 15, 0, 0])
    assert "15/15" in run("evaluate", labels, "--model", "tank").stdout


@pytest.mark.parametrize("command", ["calibrate", "finetune"])
def test_a_model_fitted_to_few_bleeds_says_so_and_excludes_none(labels, tmp_path, command):
    out = tmp_path / "mine.bundle"
    result = run(command, labels, "--model", "tank", "--out", out, "--json")
    assert json.loads(result.stdout)["subjects"] == 9
    assert "will exclude no bleed" in result.stderr

    bundle, shipped = load_bundle(out), load_bundle("tank")
    self_test(bundle, "litert")
    assert [mode.calibration.source for mode in bundle.manifest.modes.values()] == ["measured", "simulated"]
    assert (bundle.files["single.onnx"] != shipped.files["single.onnx"]) == (command == "finetune")
    assert stroke_eit.classify(tank(), out).verdict == "inconclusive"
    assert stroke_eit.classify(tank(METAL), out).verdict in ("bleed", "inconclusive")

    assert json.loads(run("evaluate", labels, "--model", out, "--json").stdout)["subjects"] == 9
    assert "exists already" in run(command, labels, "--model", "tank", "--out", out).stderr
