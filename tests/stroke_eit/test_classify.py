import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

import stroke_eit
from stroke_eit.cli import COMMANDS, main
from tests.tanks import METAL, PLASTIC, dead, tank


def classify(*arguments):
    return CliRunner().invoke(main, ["classify", "--model", "tank", *arguments], catch_exceptions=False)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recordings = {
        "empty": tank(),
        "plastic": tank(PLASTIC),
        "metal": tank(METAL),
        "late": tank(count=10, seed=1) + tank(METAL, 4),
        "broken": [dead(*tank(), 2, 7, 12)],
    }
    for name, frames in recordings.items():
        stroke_eit.write(f"{name}.csv", frames)


def test_one_line_per_file_in_order():
    result = classify("metal.csv", "empty.csv", "plastic.csv", "broken.csv", "--json")
    assert result.exit_code == 0
    assert [(line["file"], line["verdict"], line["bleed_excluded"]) for line in lines(result)] == [
        ("metal.csv", "bleed", False),
        ("empty.csv", "none", True),
        ("plastic.csv", "ischemia", True),
        ("broken.csv", "bad_signal", False),
    ]
    assert {"schema", "mode", "model", "threshold", "probabilities", "side", "covers_ml", "reason"} < set(
        lines(result)[0]
    )


def test_people_get_words():
    assert classify("metal.csv").stdout.split()[:2] == ["BLEED", "metal.csv"]


@pytest.mark.parametrize(
    "damage", [lambda text: "", lambda text: text[:-14] + "NaN\n", lambda text: text + "1,2,x"]
)
def test_an_unreadable_file_gets_one_line_and_the_others_their_verdicts(tmp_path, damage):
    (tmp_path / "bad.csv").write_text(damage((tmp_path / "empty.csv").read_text()))
    result = classify("bad.csv", "missing.csv", "metal.csv", "--json")
    assert (result.exit_code, [line["file"] for line in lines(result)]) == (2, ["metal.csv"])
    assert [line.split(":")[1].strip() for line in result.stderr.splitlines()] == ["bad.csv", "missing.csv"]


def test_a_reference_makes_the_verdict_about_change():
    (line,) = lines(classify("plastic.csv", "--reference", "empty.csv", "--json"))
    assert (line["mode"], line["verdict"]) == ("change", "ischemia")
    (line,) = lines(classify("plastic.csv", "--reference", "broken.csv", "--json"))
    assert (line["verdict"], line["reason"][:17]) == ("bad_signal", "in the baseline, ")
    assert classify("plastic.csv", "--reference", "missing.csv").exit_code == 2


def test_frames_are_chosen_and_grouped():
    def verdicts(*arguments):
        return [
            (line.get("frames"), line["verdict"])
            for line in lines(classify("late.csv", "--json", *arguments))
        ]

    assert verdicts() == [(None, "bleed")]
    assert verdicts("--frames", ":10") == [(None, "none")]
    assert verdicts("--frames", "2:", "--every", "8") == [("2:10", "none"), ("10:14", "bleed")]
    assert "no frame 14" in classify("late.csv", "--frames", "14:").stderr
    assert classify("late.csv", "--frames", "5:2").exit_code == 2


def test_a_profile_that_declares_a_person_stops_a_tank_model_excluding(tmp_path):
    (tmp_path / "ward.toml").write_text('subject = "person"\n')
    assert lines(classify("empty.csv", "--profile", "ward.toml", "--json"))[0]["verdict"] == "inconclusive"
    assert stroke_eit.classify("empty.csv", "tank", profile="ward.toml").verdict == "inconclusive"


def test_python_takes_a_path_a_frame_or_frames(tmp_path):
    (frame,) = stroke_eit.read("metal.csv")
    verdicts = [
        stroke_eit.classify(each, "tank", tmp_path / "empty.csv") for each in ("metal.csv", frame, [frame])
    ]
    assert verdicts[0].verdict == "bleed"
    assert verdicts.count(verdicts[0]) == 3
    assert all(getattr(stroke_eit, name) for name in stroke_eit.__all__)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_explains_itself(name):
    assert f"{name} [OPTIONS]" in CliRunner().invoke(main, [name, "--help"], catch_exceptions=False).stdout


def imported_by(*arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "stroke_eit", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    return {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


def test_commands_load_only_what_they_use():
    assert "numpy" not in imported_by("--help")
    assert imported_by("classify", "--model", "tank", "metal.csv").isdisjoint(
        {"torch", "matplotlib", "starlette", "h5py"}
    )
