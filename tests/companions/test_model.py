import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner

from stroke_eit.commands.companion import predict
from stroke_eit.companions.cases import labelled_cases
from stroke_eit.companions.dataset import Dataset
from stroke_eit.companions.exporting import check_parity, train
from stroke_eit.companions.fitting import Fitted
from stroke_eit.companions.model import excludes, load_model
from stroke_eit.errors import InputError, StrokeEitError
from tests.companions.toy import TOY, two_classes, write

ILL, NORMAL = np.full((5, 2), 6, np.float32), np.zeros((5, 2), np.float32)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return Dataset(TOY, labelled_cases(TOY, two_classes(tmp_path_factory.mktemp("toy"))), ["best"])


@pytest.fixture(scope="module")
def model(cases):
    return train(cases, sensitivity=0.7)


def saved(model, folder, **changes):
    replace(model, manifest=msgspec.structs.replace(model.manifest, **changes)).save(folder / "toy.model")
    return folder / "toy.model"


def test_a_saved_model_answers(model, tmp_path):
    loaded = load_model(TOY, saved(model, tmp_path))
    ill, normal = (loaded.answer(loaded.probabilities(rows)) for rows in (ILL, NORMAL))
    assert (ill["model"], ill["label"], ill["positive_excluded"]) == ("linear", "ill", False)
    assert (normal["label"], normal["positive_excluded"]) == ("normal", True)
    assert not loaded.answer(loaded.probabilities(NORMAL), "it is cut short")["positive_excluded"]


def test_nothing_is_excluded_without_a_threshold_or_against_the_label(cases):
    assert train(cases).manifest.threshold is None
    assert not excludes(np.array([0.0, 1.0]), 0, None)
    assert not excludes(np.array([0.6, 0.4]), 0, 0.9)


def test_an_export_that_differs_is_refused(model, cases):
    method = TOY.methods["nearest"]
    other = Fitted.of(method, cases.training_set(method, np.full(24, True), 0))
    with pytest.raises(StrokeEitError, match="differs from the original"):
        check_parity(model, other, NORMAL)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2}, "format 2, and this stroke-eit reads format 1"),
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
