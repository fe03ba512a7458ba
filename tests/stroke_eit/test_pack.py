import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import stroke_eit
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier, self_test
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.emulators import Emulator
from tests.edge.daemon.rig import serve
from tests.stroke_eit.studies import OBJECTS, in_turn, run, write_study
from tests.tanks import METAL, tank


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("study"), in_turn(45)).parent
    assert (
        run("features", folder, "--model", "tank", "--share", 0.5, "--out", folder / "half.npz").exit_code
        == 0
    )
    return folder


def network(features, path, classes=(0, 1, 2), last="Identity", cut=0, **saving):
    """A linear one, by least squares."""
    table = np.load(features)
    rows, targets = table["features"], 20 * (table["label"][:, None] == classes) - 10
    weights = np.linalg.lstsq(rows, targets, rcond=1e-3)[0].astype(np.float32)[cut:]
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["z"]), helper.make_node(last, ["z"], ["y"])],
        "mine",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, len(weights)])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, len(classes)])],
        [numpy_helper.from_array(weights, "w")],
    )
    onnx.save(
        helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]), path, **saving
    )
    return path


def pack(study, model, *arguments, features="half.npz"):
    out = model.with_name("My net.bundle")
    return run("pack", model, study, "--features", study / features, "--out", out, *arguments), out


def test_features_are_what_the_network_is_given(study, tank_classifier):
    table = np.load(study / "half.npz")
    assert (table["mode"], table["classes"].tolist()) == ("single", list(OBJECTS))
    assert np.bincount(table["label"]).tolist() == [8, 8, 8]
    (seen,) = tank_classifier.scanner.observe(stroke_eit.read(table["recording"][5]))
    np.testing.assert_array_equal(table["features"][5], tank_classifier.features(seen).values[0])


@pytest.mark.parametrize("last", ["Identity", "Softmax"])
def test_logits_or_probabilities_become_a_checked_bundle(study, tmp_path, last):
    result, out = pack(study, network(study / "half.npz", tmp_path / "net.onnx", last=last), "--json")
    assert json.loads(result.stdout)["subjects"] == 3
    self_test(bundle := load_bundle(out))
    manifest = bundle.manifest
    assert (manifest.name, manifest.gives_probabilities) == ("my-net", last == "Softmax")
    assert (manifest.body, list(bundle.files)) == (load_bundle("tank").manifest.body, ["single.onnx"])

    verdicts = {file: stroke_eit.classify(file, out) for file in sorted(study.glob("*/1?.seit"))}
    assert all(verdict.verdict == file.parent.name for file, verdict in verdicts.items())
    assert not any(verdict.bleed_excluded for verdict in verdicts.values())
    assert json.loads(run("evaluate", study, "--model", out, "--json").stdout)["subjects"] == 3
    with pytest.raises(InputError, match="ONNX alone"):
        Classifier(bundle, "litert")


def test_the_daemon_runs_it(study, tmp_path):
    _, out = pack(study, network(study / "half.npz", tmp_path / "net.onnx"))
    with (
        Emulator(list(stroke_eit.read(study / "bleed/2.seit")), rate=200) as emulator,
        serve(emulator.port, "--model", out, "--json") as daemon,
    ):
        verdict = json.loads(daemon.stdout.readline())
    assert (verdict["model"], verdict["verdict"]) == ("my-net", "bleed")


def test_physics_overrules_a_network_that_would_clear_metal(study, tmp_path):
    _, out = pack(study, network(study / "half.npz", tmp_path / "net.onnx"))
    bundle = load_bundle(out)
    bundle.files["single.onnx"] = network(study / "half.npz", tmp_path / "wrong.onnx", (2, 1, 0)).read_bytes()
    verdict = Classifier(bundle).classify(stroke_eit.read(study / "bleed/2.seit"))
    assert (verdict.verdict, verdict.probabilities["bleed"] < 0.01) == ("inconclusive", True)


def test_a_network_of_two_classes_for_the_change_since_a_baseline(tmp_path):
    folder = write_study(tmp_path / "study", ["ischemia", "bleed"] * 15).parent
    stroke_eit.write(empty := tmp_path / "empty.seit", tank())
    run(
        "features",
        folder,
        "--model",
        "tank",
        "--reference",
        empty,
        "--share",
        0.6,
        "--out",
        folder / "half.npz",
    )
    _, out = pack(folder, network(folder / "half.npz", tmp_path / "net.onnx", (1, 2)), "--reference", empty)
    self_test(load_bundle(out))
    verdict = stroke_eit.classify(folder / "bleed/1.seit", out, reference=empty)
    assert (verdict.mode, verdict.verdict, verdict.probabilities["none"] < 1e-3) == ("change", "bleed", True)
    assert "no single mode" in stroke_eit.classify(tank(METAL), out).reason


@pytest.mark.parametrize(
    ("made", "arguments", "cause"),
    [
        ({"classes": (2, 1, 0)}, [], "but as bleed,ischemia,none"),
        ({"classes": (2,)}, [], "it gives 1 column"),
        ({}, ["--outputs", "none,metal,bleed"], "--outputs must name them all"),
        ({"cut": 1}, [], "take float32 of shape"),
        ({"last": "Log"}, [], "NaN"),
        ({"last": "RandomUniformLike"}, [], "different answers"),
        ({"save_as_external_data": True}, [], "weights inside"),
        ({}, ["--model", "disc"], "not those of this disc model"),
        ({}, ["--name", "../tank"], "cannot name a model"),
    ],
)
def test_an_unfit_network_is_refused_with_its_cause(study, tmp_path, monkeypatch, made, arguments, cause):
    monkeypatch.chdir(tmp_path)
    result, out = pack(study, network(study / "half.npz", tmp_path / "net.onnx", **made), *arguments)
    assert (result.exit_code, out.exists()) == (2, False)
    assert cause in result.stderr


def test_columns_may_come_in_any_order(study, tmp_path):
    model = network(study / "half.npz", tmp_path / "net.onnx", (2, 1, 0))
    _, out = pack(study, model, "--outputs", "bleed,ischemia,none")
    assert stroke_eit.classify(study / "bleed/2.seit", out).verdict == "bleed"


def test_no_subject_both_trains_and_calibrates(study, tmp_path):
    run("features", study, "--model", "tank", "--out", everyone := tmp_path / "all.npz")
    model = network(everyone, tmp_path / "net.onnx")
    assert "trained on all of these subjects" in pack(study, model, features=everyone)[0].stderr
    assert "not a file that" in pack(study, model, features="labels.csv")[0].stderr
