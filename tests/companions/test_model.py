import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner

from stroke_eit.cli import main
from stroke_eit.commands.companion import predict
from stroke_eit.companions.cases import labelled_cases
from stroke_eit.companions.dataset import LabelledSet
from stroke_eit.companions.exporting import train
from stroke_eit.companions.model import excludes, load_model
from stroke_eit.errors import InputError, StrokeEitError
from tests.companions.toy import TOY, two_classes, write

RELEASED = Path(__file__).parents[1] / "released" / "companions"
ILL, NORMAL = np.full((5, 2), 6, np.float32), np.zeros((5, 2), np.float32)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return LabelledSet(TOY, labelled_cases(TOY, two_classes(tmp_path_factory.mktemp("toy"))), ["best"])


@pytest.fixture(scope="module")
def model(cases):
    return train(cases, sensitivity=0.7)


def saved(model, folder, **changes):
    replace(model, manifest=msgspec.structs.replace(model.manifest, **changes)).save(folder / "toy.model")
    return folder / "toy.model"


def test_a_saved_model_answers(model, tmp_path):
    loaded = load_model(TOY, saved(model, tmp_path))
    ill, normal = map(loaded.predict, (ILL, NORMAL))
    assert (ill["model"], ill["label"], ill["positive_excluded"]) == ("linear", "ill", False)
    assert (normal["label"], normal["positive_excluded"]) == ("normal", True)
    assert ill["reason"] == normal["reason"] == ""
    assert not loaded.answer(loaded.probabilities(NORMAL), NORMAL, "it is cut short")["positive_excluded"]


@pytest.mark.parametrize("strange", [[-30, -30], [9, -20]])
def test_one_part_unlike_the_training_cases_rules_nothing_out(model, tmp_path, strange):
    answer = load_model(TOY, saved(model, tmp_path)).predict(np.float32([*NORMAL, strange]))
    assert answer["probabilities"]["ill"] < model.manifest.threshold and not answer["positive_excluded"]
    assert "unlike the model's training cases" in answer["reason"]


def test_a_part_that_resembles_only_the_positive_class_rules_nothing_out(model):
    assert not model.answer(np.array([0.0, 1.0]), ILL)["positive_excluded"]


@pytest.mark.parametrize("name", ["eeg", "carotid", "ct"])
def test_a_model_of_the_first_release_gives_its_probabilities_and_rules_nothing_out(name):
    before = json.loads((RELEASED / "answers.json").read_text())[name]
    arguments = name, RELEASED / before.pop("file"), "--model", RELEASED / f"{name}.model", "--json"
    answer = json.loads(CliRunner().invoke(main, ["companion", "predict", *map(str, arguments)]).stdout)
    assert answer["probabilities"] == pytest.approx(before["probabilities"], abs=2e-4)
    assert all(answer[key] == before[key] for key in ("label", "positive", "threshold", "model"))
    assert not answer["positive_excluded"]
    assert ("train it again" in answer["reason"]) == before["positive_excluded"]


def test_predict_with_no_model_says_how_to_train_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["companion", "predict", "ct", str(RELEASED / "ct.nii.gz")])
    assert result.exit_code == 2 and "stroke-eit companion train ct" in result.stderr


def test_measure_needs_no_training_library():
    code = """
import sys
sys.modules.update(dict.fromkeys(["torch", "sklearn", "onnx", "skl2onnx", "transformers"]))
from stroke_eit.cli import main
for file in sys.argv[2:]:
    main(["companion", "measure", file.partition(".")[0], f"{sys.argv[1]}/{file}"], standalone_mode=False)
"""
    files = "eeg.edf", "carotid.png", "ct.nii.gz"
    child = subprocess.run([sys.executable, "-c", code, RELEASED, *files], capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    assert all(name in child.stdout for name in ("delta_alpha_ratio", "grey_scale_median", "blood_ml"))


def test_a_plot_appears_whole_or_not_at_all(tmp_path, monkeypatch):
    def interrupted(figure, file, **_):
        file.write(b"half")
        raise KeyboardInterrupt

    (out := tmp_path / "plot.png").write_bytes(b"earlier")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", interrupted)
    CliRunner().invoke(main, ["companion", "plot", "carotid", str(RELEASED / "carotid.png"), "-o", str(out)])
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


def test_nothing_is_excluded_without_a_threshold_or_against_the_label(cases):
    assert train(cases).manifest.threshold is None
    assert not excludes(np.array([0.0, 1.0]), 0, None)
    assert not excludes(np.array([0.6, 0.4]), 0, 0.9)


def test_an_export_that_differs_is_refused(model, cases, monkeypatch):
    monkeypatch.setattr("stroke_eit.companions.exporting._converted", lambda *_: model.files)
    with pytest.raises(StrokeEitError, match="differs from the original"):
        train(LabelledSet(TOY, cases.cases, ["nearest"]))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 3}, "format 3, and this stroke-eit reads"),
        ({"companion": "ct"}, "the ct model linear, not one for toy"),
        ({"shape": (0, 2)}, "damaged"),
        ({"shape": (4, 3)}, r"the model takes \(3,\)"),
        ({"classes": ("a", "b", "c")}, "damaged"),
    ],
)
def test_an_unusable_manifest_is_refused(model, tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        load_model(TOY, saved(model, tmp_path, **changes)).probabilities(ILL)


def test_a_damaged_file_or_the_wrong_runtime_is_refused(model, tmp_path):
    path = saved(model, tmp_path)
    with pytest.raises(InputError, match="only onnxruntime"):
        load_model(TOY, path, "litert")
    content = bytearray(path.read_bytes())
    content[200] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        load_model(TOY, path)


def test_predict_goes_on_past_what_it_cannot_read(model, tmp_path):
    (tmp_path / "bad.dat").write_text("words")
    files = [tmp_path / "bad.dat", tmp_path / "absent.dat", write(tmp_path / "wide.dat", [[1, 2, 3]])]
    arguments = [*files, write(tmp_path / "ill.dat", ILL), "--model", saved(model, tmp_path), "--json"]
    result = CliRunner().invoke(predict.command(TOY), list(map(str, arguments)))
    assert result.exit_code == 2 and json.loads(result.stdout)["label"] == "ill"
    causes = [
        "it holds no numbers",
        "there is no such file",
        "it is 3 wide, but the model's cases were 2 wide",
    ]
    for line, file, cause in zip(result.stderr.splitlines(), files, causes, strict=True):
        assert line.startswith(f"Error: {file}: {cause}")
