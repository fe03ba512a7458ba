import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from scipy.signal import resample

from stroke_eit.cli import main
from stroke_eit.companions.cases import labelled_cases
from stroke_eit.companions.dataset import LabelledSet
from stroke_eit.companions.declaration import overall
from stroke_eit.companions.eeg import COMPANION
from stroke_eit.companions.eeg.backprop import AdaptiveMomentum
from stroke_eit.companions.eeg.features import feature_rows
from stroke_eit.companions.eeg.stream import answers
from stroke_eit.companions.eeg.windows import network_rows
from stroke_eit.companions.exporting import train
from stroke_eit.companions.fitting import Fitted
from stroke_eit.companions.model import load_model
from stroke_eit.companions.validation import Folds
from stroke_eit.errors import InputError
from tests.companions.eeg.signals import BONN_HZ, background, recording, seizure, sine, write_edf


def run(*arguments, status=0):
    result = CliRunner().invoke(main, ["companion", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return (
        [json.loads(line) for line in result.stdout.splitlines()] if "--json" in arguments else result.output
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    for index in range(6):
        write_edf(folder / f"normal/{index}.edf", background(rng, 16, channels=4))
        write_edf(folder / f"seizure/{index}.edf", [seizure(rng, 16) for _ in range(4)])
    return folder


@pytest.fixture(scope="module")
def network(study, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "eeg.model"
    options = "--model", "backprop", "--folds", 3, "--sensitivity", 0.6, "-o", path
    assert "as onnx and tflite" in run("train", "eeg", study, *options)
    return path


@pytest.fixture(scope="module")
def onset():
    """Three channels at another rate than the study's. The last has a seizure from 40 to 60 s."""
    rng = np.random.default_rng(1)
    waves = background(rng, 100, 200, 3)
    waves[2, 8000:12000] = seizure(rng, 20, 200)
    return waves


def test_the_rate_rises_while_the_error_falls_and_a_bad_step_is_undone():
    weight = torch.nn.Parameter(torch.ones(1))
    optimiser = AdaptiveMomentum([weight], 1.0)

    def step():
        optimiser.zero_grad()
        optimiser.squared_error(weight, torch.zeros(1)).backward()
        optimiser.step()
        return weight.item(), optimiser.rate

    assert step() == pytest.approx((1 - 0.1 * 1.05 * 2, 1.05))
    assert step() == pytest.approx((0.79 - 0.9 * 0.21 - 0.1 * 1.05**2 * 2 * 0.79, 1.05**2))
    weight.data, optimiser = torch.ones(1), AdaptiveMomentum([weight], 20.0)
    assert step() == pytest.approx((-3.2, 21))
    assert step() == pytest.approx((1 - 0.1 * 14.7 * 2, 14.7))


def test_windows_do_not_depend_on_the_rate_the_offset_or_the_mains():
    plain = network_rows(recording(sine(7, 50, 16, 512), rate=512))
    other = network_rows(recording(sine(7, 50, 16, 500) + sine(50, 50, 16, 500) + 9000, rate=500))
    assert np.abs(plain - other)[:, 16:-16].max() < 1 and plain.std() == pytest.approx(50 / 2**0.5, rel=0.01)


def test_flat_or_short_signals_are_not_classified():
    wave = background(np.random.default_rng(0), 32)[0]
    assert len(feature_rows(recording(wave))) == 3
    wave[-1024:] = 5
    assert len(feature_rows(recording(wave))) == 2
    with pytest.raises(InputError, match="without a flat"):
        feature_rows(recording(wave[-4096:]))
    with pytest.raises(InputError, match="has 512 samples, and the models need 1024"):
        feature_rows(recording(wave[:512]))


@pytest.mark.parametrize("name", ["logistic", "svm", "forest"])
def test_a_brief_seizure_in_one_channel_is_not_averaged_away(study, onset, tmp_path, name):
    run("train", "eeg", study, "--model", name, "--folds", 3, "-o", tmp_path / "model")
    files = [write_edf(tmp_path / f"{count}.edf", onset[:count], rate=200) for count in (2, 3)]
    found = run("predict", "eeg", *files, "--model", tmp_path / "model", "--json")
    assert [(each["label"], each["positive_excluded"]) for each in found] == [
        ("normal", False),
        ("seizure", False),
    ]


def test_the_stream_follows_a_seizure_in_both_runtimes(network, onset, tmp_path):
    file = write_edf(tmp_path / "onset.edf", onset, rate=200)
    found = run("stream", "eeg", file, "--model", network, "--json")
    by_second = {each["seconds"]: each for each in found}
    assert list(by_second) == list(range(2, 101, 2))
    assert [by_second[at]["label"] for at in (38, 58, 90)] == ["normal", "seizure", "normal"]
    assert [by_second[at]["positive_excluded"] for at in (14, 38, 58)] == [False, True, False]
    assert by_second[58]["channel"] == "F7" and by_second[42]["window"]["seizure"] > 0.5
    in_litert = run("stream", "eeg", file, "--model", network, "--json", "--runtime", "litert")
    assert in_litert[28]["probabilities"] == pytest.approx(found[28]["probabilities"], abs=2e-4)


def test_the_stream_answers_as_the_whole_file_does_however_it_is_cut(network, onset):
    model, whole = load_model(COMPANION, network), recording(onset[:, 7000:10200], rate=200)
    *_, last = answers(model, whole, np.array_split(whole.volts, 37, axis=1))
    assert list(last["probabilities"].values()) == pytest.approx(model.probabilities(whole), abs=1e-4)
    (flat,) = answers(model, whole, [np.zeros((3, 400), np.float32)])
    assert flat["label"] is None and not flat["positive_excluded"]


def test_a_live_stream_answers_before_it_ends_and_needs_no_training_library(network, onset):
    code = "import sys; sys.modules.update(torch=None, sklearn=None); from stroke_eit.cli import main; main()"
    arguments = ["companion", "stream", "eeg", "--model", network, "--rate", "200", "--unit", "uV", "--json"]
    with subprocess.Popen(
        [sys.executable, "-c", code, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        np.savetxt(child.stdin, onset[:, 8000:8448].T, "%.2f", ",", header="C3,C4,Cz", comments="")
        child.stdin.flush()
        first = json.loads(child.stdout.readline())
        child.stdin.close()
    assert (first["seconds"], first["label"], first["channel"], child.returncode) == (2, "seizure", "Cz", 0)


def test_text_of_unknown_rate_is_not_given_to_a_model_of_known_rate(network, onset, tmp_path):
    np.savetxt(tmp_path / "a.txt", onset[0])
    assert "without --rate or --unit" in run(
        "predict", "eeg", tmp_path / "a.txt", "--model", network, status=2
    )
    assert "normal" in run(
        "predict", "eeg", tmp_path / "a.txt", "--model", network, "--rate", "200,0", "--unit", "uv"
    )


def test_a_brief_recording_rules_nothing_out(network, onset, tmp_path):
    files = [
        write_edf(tmp_path / f"{seconds}.edf", onset[0, : 200 * seconds], rate=200) for seconds in (10, 16)
    ]
    brief, enough = run("predict", "eeg", *files, "--model", network, "--json")
    assert (brief["positive_excluded"], enough["positive_excluded"]) == (False, True)
    assert "less than 16 s" in brief["reason"]


def test_plot_and_measure(network, onset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = write_edf(tmp_path / "onset.edf", onset, ["F3", "F4", "Pz"], rate=200)
    run("plot", "eeg", file, "--model", network, "--span", "35:45", "--map", "41:42", "-o", "a.svg")
    assert "Whole recording: seizure" in (tmp_path / "a.svg").read_text()
    (tmp_path / "onset-plot.png").touch()
    assert "exists already" in run("plot", "eeg", file, status=2)
    assert "symmetry_index: 0." in run("measure", "eeg", file)
    assert "ends at 100 s" in run("measure", "eeg", file, "--span", "200:", status=2)


@pytest.fixture(scope="module")
def bonn(data):
    return LabelledSet(COMPANION, labelled_cases(COMPANION, data / "eeg_bonn"), ["svm"])


@pytest.fixture(scope="module")
def bonn_model(bonn, tmp_path_factory):
    train(bonn, sensitivity=0.9).save(path := tmp_path_factory.mktemp("bonn") / "eeg.model")
    return path


def test_the_bonn_sets_beat_the_baseline_as_they_lie(bonn_model):
    report = load_model(COMPANION, bonn_model).manifest.metrics
    assert (report["classes"], report["groups"]) == (["healthy", "interictal", "seizure"], 198)
    assert report["accuracy"] >= 0.96 and report["adjusted_specificity"] > 0.9


def test_a_bonn_model_takes_edf_files_and_clears_only_what_is_like_its_own(data, bonn_model, tmp_path):
    others = [file for file in (data / "eeg_formats").glob("*.[eEbB]*") if "Hypnogram" not in file.name]
    found = run("predict", "eeg", *others, "--model", bonn_model, "--json")
    assert len(found) == 6
    assert all("unlike" in each["reason"] and not each["positive_excluded"] for each in found)
    clip = data / "eeg_bonn/A_Z/Z001.txt"
    as_edf = write_edf(tmp_path / "a.edf", resample(np.loadtxt(clip)[:3993], 23 * 256))
    found = run("predict", "eeg", clip, as_edf, "--model", bonn_model, "--json")
    assert [(each["label"], each["positive_excluded"]) for each in found] == [("healthy", True)] * 2


def test_a_study_of_matlab_files_is_read(data):
    (report,) = run(
        "evaluate", "eeg", data / "faults/eeg-mat/study", "--rate", 200, "--model", "svm", "--json"
    )
    assert report["cases"] == 6


def test_a_stream_unlike_the_training_cases_rules_nothing_out(network, onset):
    faint = recording(onset[:2, :4000] / 1000, rate=200)
    *_, last = answers(load_model(COMPANION, network), faint, [faint.volts])
    assert (last["label"], last["positive_excluded"]) == ("normal", False) and "unlike" in last["reason"]


def test_ten_seconds_of_a_measured_seizure_are_found_between_seizures(bonn):
    cases = bonn
    svm, fold, rng, found = COMPANION.methods["svm"], Folds(cases, 5, 0).fold, np.random.default_rng(0), []
    for index in range(5):
        fitted = Fitted.of(svm, cases.training_set(svm, fold != index, 0))
        between, during = (np.flatnonzero((fold == index) & (cases.labels == label)) for label in (1, 2))
        for pair in zip(rng.choice(between, len(during)), during, strict=True):
            host, guest = (COMPANION.read(cases.cases[case], rate=BONN_HZ) for case in pair)
            length = round(10 * BONN_HZ)
            start = rng.integers(host.volts.shape[1] - length)
            host.volts[:, start : start + length] = guest.volts[:, :length]
            found.append(overall(fitted.outputs(svm.inputs(host)), 2).argmax() == 2)
    print(np.mean(found))
    assert np.mean(found) > 0.8
