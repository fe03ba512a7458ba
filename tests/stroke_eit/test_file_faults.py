"""Other people's files that were once misread, or refused for the wrong reason."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from stroke_eit import Profile, read
from stroke_eit.cli import main


@pytest.fixture
def classify(data, monkeypatch):
    def in_folder(folder, *arguments):
        monkeypatch.chdir(data / "faults" / folder)
        command = ["classify", "--model", "tank", "--profile", "p.toml", "--json", *arguments]
        return CliRunner().invoke(main, command, catch_exceptions=False)

    return in_folder


@pytest.mark.parametrize(
    ("folder", "file", "words"),
    [
        ("integer-pairs-as-decimals", "pairs.csv", ["may be a decimal mark", "two columns"]),
        ("re-im-columns-as-frames", "re_im.csv", ['values = "real-imag"']),
        ("mat-with-two-arrays", "both.mat", ["vh (208), vi (208)", "both.mat:vh"]),
        ("wrong-length-message", "v256.txt", ["256 values", "driven_channels = true"]),
        ("wrong-length-message", "v256.mat", ["256 values", "driven_channels = true"]),
    ],
)
def test_the_refusal_names_the_way_out(classify, folder, file, words):
    result = classify(folder, file)
    assert (result.exit_code, result.stdout) == (2, "")
    assert all(each in result.stderr for each in words)


def test_scan_and_baseline_can_be_two_arrays_of_one_file(classify):
    result = classify("mat-with-two-arrays", "both.mat:vi", "--reference", "both.mat:vh")
    assert json.loads(result.stdout)["verdict"] == "bleed"


def test_two_columns_are_one_complex_frame_once_the_profile_says_so(data):
    path = data / "faults/re-im-columns-as-frames/re_im.csv"
    (frame,) = read(path, Profile(vectors="plain", values="real-imag"))
    assert np.array_equal(frame.volts, np.loadtxt(path, delimiter=",") @ [1, 1j])


def test_frequency_hz_is_hz(data):
    both, ours, theirs = (
        next(read(data / f"faults/column-names/{name}.csv")) for name in ("hz", "lo", "lo2")
    )
    assert both.pattern.frequencies == (25, 2000)
    assert (theirs.pattern, theirs.volts.tolist()) == (ours.pattern, ours.volts.tolist())
