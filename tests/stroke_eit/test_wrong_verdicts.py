"""Small recordings that invite a wrong verdict, through the command. The readers test their own."""

import json

import pytest
from click.testing import CliRunner

from stroke_eit.cli import main

TANK, WITH_PROFILE = "--model tank", "--model tank --profile p.toml"
UNSURE = ("inconclusive", "bad_signal")


@pytest.fixture
def classify(data, monkeypatch):
    def verdicts(folder, arguments):
        monkeypatch.chdir(data / "faults" / folder)
        result = CliRunner().invoke(main, ["classify", "--json", *arguments.split()], catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    return verdicts


@pytest.mark.parametrize(
    ("folder", "arguments", "allowed", "says"),
    [
        ("shielded-metal", f"{TANK} ktc_5_1.mat", ("bleed", "inconclusive"), ""),
        (
            "shielded-metal",
            f"{TANK} datamat_6_4.mat --reference datamat_6_1.mat",
            ("bleed", "inconclusive"),
            "",
        ),
        ("wrong-units", "mv.csv", ("bad_signal",), "units of the values, and the current"),
        ("wrong-units", "bare.txt --profile bare.toml", ("bad_signal",), "current is not stated"),
        (
            "offset-excludes-metal",
            f"{WITH_PROFILE} metal_counts.txt noise_only.txt",
            ("bad_signal",),
            "offset",
        ),
        ("offset-excludes-metal", f"{WITH_PROFILE} metal.txt", ("bleed",), ""),
        ("head-as-tank", f"{TANK} after.csv --reference before.csv", UNSURE, "head model"),
        ("doubtful-reference", f"{TANK} scan_4_2.csv --reference ref_4_2.csv", ("none", *UNSURE), ""),
        ("deep-empty-tank", WITH_PROFILE + "".join(f" empty{n}.txt" for n in range(6)), UNSURE[:1], "deeper"),
        ("squeezed-empty-tank", f"{WITH_PROFILE} squeezed.txt --reference round.txt", UNSURE, "out of round"),
        ("coarse-rounding", f"{TANK} rounded.csv", ("bad_signal",), "rounded"),
        ("one-electrode-drifts", "g.csv --reference g_ref.csv", UNSURE, "electrode 16"),
        ("cap-not-ring", f"{TANK} cap.csv", ("bad_signal",), "not a ring"),
        ("shielded-metal", "../../kit4/datamat_8_2.mat ../../kit4/datamat_1_0.mat", UNSURE, "tank model"),
    ],
)
def test_a_fault_gets_its_right_verdict_and_excludes_no_bleed(classify, folder, arguments, allowed, says):
    for verdict in classify(folder, arguments):
        assert verdict["verdict"] in allowed
        assert says in verdict["reason"]
        assert not verdict["bleed_excluded"]


def test_the_same_head_in_volts_is_explained_and_not_cleared(classify):
    (verdict,) = classify("wrong-units", "ok.csv")
    assert verdict["explained"]
    assert verdict["verdict"] in ("bleed", "inconclusive")


def test_one_bad_frequency_is_left_out_and_named(classify):
    sweep, low = classify("sweep-one-bad-frequency", f"{TANK} sweep.csv low.csv")
    assert sweep["verdict"] == low["verdict"] == "ischemia"
    assert sweep["probabilities"] == pytest.approx(low["probabilities"])
    assert (len(sweep["dropped_hz"]), sweep["frequencies_hz"]) == (1, low["frequencies_hz"])
