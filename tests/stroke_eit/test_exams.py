import json

import pytest
from click.testing import CliRunner

import stroke_eit
from stroke_eit.cli import main
from stroke_eit.edge.home import home
from stroke_eit.firmware_interface.files import write
from tests.edge.daemon.rig import recordings
from tests.edge.store.exams import stored_exam, window


def exams(*arguments, status=0, **options):
    result = CliRunner().invoke(main, ["exams", *map(str, arguments)], catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def lines(*arguments, **options):
    return [json.loads(line) for line in exams(*arguments, "--json", **options).stdout.splitlines()]


def test_list_note_show_and_delete():
    stored_exam()
    exams("note", 1, "bed 4\x1b[2J")
    assert lines() == lines("list")
    assert lines()[0]["note"] == "bed 4\x1b[2J"
    assert "bed 4" in exams().stdout
    assert "\x1b" not in exams(color=True).stdout.splitlines()[0]
    scan = lines("show", 1)[0]
    assert stroke_eit.classify(scan["file"], "tank").probabilities == scan["probabilities"]
    exams("delete", 1, input="n\n", status=1)
    exams("delete", 1, "--yes")
    assert lines() == []
    assert [path.name for path in (home() / "exams").iterdir()] == ["index.sqlite"]


def test_replay_says_whether_the_verdicts_stand():
    verdicts = stored_exam()
    assert [line["verdict"] for line in lines("replay", 1)] == [each.verdict for each in verdicts]
    recordings()[0].unlink()
    write(home() / "exams/1/1.seit", window("bleed"))
    assert [line["differs"] for line in lines("replay", 1, status=1)] == [True, False, False, False]


@pytest.mark.parametrize("name", ["exam.csv", "exam.JSON", "exam.html"])
def test_an_export_is_private_and_overwrites_nothing(tmp_path, name):
    stored_exam("bed 4")
    exams("export", 1, tmp_path / name)
    assert "bed 4" in (tmp_path / name).read_text()
    assert not (tmp_path / name).stat().st_mode & 0o077
    assert "exists already" in exams("export", 1, tmp_path / name, status=2).stderr


@pytest.mark.parametrize(
    "arguments", [["show", 7], ["replay", 10**30], ["note", 7, "x"], ["delete", 7, "--yes"]]
)
def test_a_missing_exam_is_one_line(arguments):
    assert exams(*arguments, status=2).stderr.startswith("Error: there is no exam")
