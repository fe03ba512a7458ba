import json
import signal

import pytest
from click.testing import CliRunner

import stroke_eit
from stroke_eit.cli import main
from stroke_eit.edge.home import home
from stroke_eit.firmware_interface.files import write
from tests.edge.daemon.rig import process, recordings
from tests.edge.store.exams import long_exam, stored_exam, window
from tests.firmware_interface.waiting import until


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


def test_a_code_can_be_given_and_searched_for_and_events_are_listed():
    stored_exam()
    stored_exam()
    exams("code", 1, "Zoë-07")
    assert [exam["id"] for exam in lines("list", "ZOË")] == [1]
    assert [event["outcome"] for event in lines("events", 1)] == ["ischemia"]
    assert "Ischemia" in exams("events", 1).stdout


def test_a_damaged_index_says_how_to_recover_and_the_rebuild_loses_nothing():
    stored_exam("bed 4")
    before = lines(), lines("show", 1)
    (home() / "exams/index.sqlite").write_text("not a database" * 99)
    assert "stroke-eit exams rebuild" in exams(status=2).stderr
    assert lines("show", 1) == before[1]
    assert "1 exams" in exams("rebuild").stdout
    assert (lines(), lines("show", 1)) == before


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_export_that_is_cut_off_leaves_no_file_that_passes_for_whole(tmp_path, how):
    long_exam(100_000)
    with process("exams", "export", 1, tmp_path / "exam.csv") as child:
        until(lambda: any(path.stat().st_size for path in tmp_path.iterdir()))
        child.send_signal(how)
        assert child.wait(60) != 0
    assert not list(tmp_path.glob("*" if how == signal.SIGINT else "exam*"))


def test_a_tilde_in_the_home_is_the_users_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exams(env={"HOME": str(tmp_path / "user"), "STROKE_EIT_HOME": "~/eit"})
    assert [path.relative_to(tmp_path).parts for path in tmp_path.rglob("exams")] == [
        ("user", "eit", "exams")
    ]
