import json

import pytest
from click.testing import CliRunner
from PIL import Image, ImageFilter

from stroke_eit.cli import main
from stroke_eit.companions.carotid import networks
from tests.companions.carotid.phantoms import study


def run(action, *arguments, status=0):
    result = CliRunner().invoke(main, ["companion", action, "carotid", *map(str, arguments)])
    assert result.exit_code == status, result.output
    return result


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return study(tmp_path_factory.mktemp("known"), 6)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return study(tmp_path_factory.mktemp("unseen"), 1, seed=1)


def test_evaluate_reports_the_papers_metrics(pictures):
    (report,) = lines(run("evaluate", pictures, "--masks", "--model", "logistic", "--seeds", 1, "--json"))
    assert (report["cases"], report["positive"], report["paper"]) == (12, "plaque", True)
    names = "accuracy", "sensitivity", "specificity", "precision", "f1", "balanced_accuracy", "auc"
    assert [report[name] for name in names] == [1] * 7


def test_train_predict_and_plot(pictures, unseen, tmp_path):
    model, plot = tmp_path / "model.zip", tmp_path / "plot.png"
    run("train", pictures, "--masks", "--model", "forest", "--folds", 3, "-o", model)
    answers = lines(run("predict", unseen, "--masks", "--model", model, "--json"))
    assert [(each["label"], each["positive_excluded"]) for each in answers] == [
        ("normal", False),
        ("plaque", False),
    ]
    assert "--masks" in run("predict", unseen, "--model", model, status=2).stderr
    run("plot", unseen / "plaque/0.png", "--masks", "--model", model, "-o", plot)
    with Image.open(plot) as image:
        assert image.width > 2 * image.height


def test_capsules_answer_alike_in_both_runtimes(pictures, unseen, tmp_path, monkeypatch):
    monkeypatch.setattr(networks, "FEWEST_SEEN", 0)
    monkeypatch.setattr(networks, "EPOCHS", 2)
    run("train", pictures, "--model", "capsule", "--folds", 3, "-o", model := tmp_path / "model.zip")
    onnx, tflite = (
        lines(run("predict", unseen / "plaque", "--model", model, "--runtime", runtime, "--json"))[0]
        for runtime in ("onnxruntime", "litert")
    )
    assert onnx["probabilities"] == pytest.approx(tflite["probabilities"], abs=1e-3)


def test_another_kind_of_picture_rules_nothing_out(pictures, unseen, tmp_path):
    options = "--model", "logistic", "--folds", 3, "--sensitivity", 0.6
    run("train", pictures, *options, "-o", model := tmp_path / "model.zip")
    with Image.open(own := unseen / "normal/0.png") as image:
        image.filter(ImageFilter.GaussianBlur(2)).save(tmp_path / "blurred.png")
        image.point(lambda grey: grey // 2).save(tmp_path / "dark.png")
    familiar, *others = lines(run("predict", own, tmp_path, "--model", model, "--json"))
    assert familiar["positive_excluded"] and len(others) == 2
    assert all("unlike" in each["reason"] and not each["positive_excluded"] for each in others)


def test_real_ultrasound_dicom_is_measured_and_ct_refused(data):
    result = run("measure", data / "dicom_formats", "--json", status=2)
    assert [each["area"] > 0 for each in lines(result)] == [True] * 4
    assert "CT_small.dcm: its modality is CT" in result.stderr
