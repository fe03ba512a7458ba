import csv
import json
import shutil
import sqlite3
from contextlib import closing
from io import StringIO
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from stroke_eit.edge.home import home
from stroke_eit.edge.monitoring.trend import Point
from stroke_eit.edge.reports.exports import FORMATS
from stroke_eit.edge.store import recorder
from stroke_eit.edge.store.faults import Conflict, NoSuchExam, StoreError
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.lines import Lines
from stroke_eit.edge.store.replay import Replay, agree, entry_frames
from stroke_eit.edge.verdicts.verdict import Verdict
from stroke_eit.errors import InputError
from tests.edge.daemon.rig import case, recordings, rig, stored, stored_exams
from tests.edge.store.exams import judge, open_exam, stored_exam, window
from tests.firmware_interface.waiting import until


@pytest.fixture
def store():
    with Store(home()) as opened:
        yield opened


def exported(store, kind, note=None):
    exam = store.exam(1)
    return "".join(FORMATS[kind].write(store, replace(exam, note=note or exam.note)))


def test_a_replay_gives_the_very_same_verdicts_across_recordings(store, monkeypatch):
    monkeypatch.setattr(recorder, "RECORDING_FRAMES", 8)
    verdicts = stored_exam()
    replay = Replay(store, store.exam(1))
    assert [(entry.verdict, again) for entry, again in replay.verdicts()] == [
        (each, each) for each in verdicts
    ]
    assert replay.same_model
    assert len(recordings()) == 4
    assert not agree(verdicts[1], verdicts[2])


def test_a_recording_that_was_cut_short_is_named(store):
    stored_exam()
    for path in recordings():
        path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        list(Replay(store, store.exam(1)).verdicts())
    assert "No picture" in exported(store, "html")


def test_an_open_exam_cannot_be_deleted_and_a_deleted_one_leaves_no_trace(store):
    exam = open_exam("Jane Roe")
    judge(exam, "scan", window("bleed"))
    assert store.exams(search="roe")
    with pytest.raises(InputError, match="still open"):
        store.delete(1)
    exam.recorder.close(finished=True)
    store.delete(1)
    with pytest.raises(NoSuchExam):
        store.exam(1)
    assert not recordings()
    assert not any(b"Jane Roe" in path.read_bytes() for path in store.path.iterdir())
    stored_exam()
    assert [exam.id for exam in store.exams()] == [2]


def test_a_newer_or_damaged_index_is_refused():
    stored_exams()
    with closing(sqlite3.connect(home() / "exams/index.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(StoreError, match="update stroke-eit"):
        stored_exams()
    (home() / "exams/index.sqlite").write_text("not a database" * 99)
    with pytest.raises(StoreError, match="exams rebuild"):
        stored_exams()


def test_exports_hold_every_verdict(store):
    verdicts = stored_exam('Zoë, "bed 4"\nsecond line')
    rows = list(csv.DictReader(StringIO(exported(store, "csv").removeprefix("\ufeff"))))
    assert [float(row["p_bleed"]) for row in rows] == [each.probabilities["bleed"] for each in verdicts]
    document = json.loads(exported(store, "json"))
    assert [entry["verdict"]["verdict"] for entry in document["entries"]] == [
        each.verdict for each in verdicts
    ]
    assert set(Verdict.__struct_fields__) - {"schema", "probabilities"} < rows[0].keys()
    assert rows[0]["note"] == document["exam"]["note"] == 'Zoë, "bed 4"\nsecond line'


def test_the_report_keeps_a_note_as_text(store):
    stored_exam("<script>alert(1)</script>")
    report = exported(store, "html")
    assert all(words in report for words in ["Ischemia", "EMULATED", "&lt;script&gt;"])
    assert "<script" not in report


def test_no_note_becomes_a_formula_whatever_the_separator(store):
    stored_exam()

    @settings(suppress_health_check=list(HealthCheck), max_examples=200)
    @given(st.text('=+-@;,\t\r\n" a', min_size=1), st.sampled_from(",;\t"))
    def check(note, separator):
        rows = csv.reader(StringIO(exported(store, "csv", note), newline=""), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.lstrip().startswith(("=", "+", "@", "-a"))]

    check()


@pytest.mark.parametrize("spoil", [Path.unlink, lambda index: index.write_text("not a database" * 99)])
def test_no_recording_is_replaced_after_the_index_is_lost(spoil):
    first = stored_exam("first")
    before = {path: path.read_bytes() for path in recordings()}
    spoil(home() / "exams/index.sqlite")
    stored_exam("second")
    assert {path: path.read_bytes() for path in before} == before
    with Store(home()) as store:
        assert store.rebuild() is None
        assert [exam.note for exam in store.exams()] == ["second", "first"]
        assert [again for _, again in Replay(store, store.exam(1)).verdicts()] == first


@pytest.mark.parametrize("name", ["index.sqlite", "1", "1/2.seit", "1/verdicts.jsonl", "."])
def test_whatever_is_deleted_each_later_verdict_that_is_reported_as_stored_is(name):
    with rig(case("none"), rate=200) as made:
        made.take_baseline(case("none"))
        with made.daemon.lock:
            path, seen = home() / "exams" / name, len(made.results)
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        until(lambda: len(made.results) > seen + 2)
        assert bool(made.daemon.status().problems) == (name != "index.sqlite")
    with Store(home()) as store:
        replay, entries = Replay(store, store.exams()[0]), {entry.number: entry for entry in stored().entries}
        for result in made.results[seen:]:
            entry = entries[result.number]
            again = replay.classifier.classify(entry_frames(stored(), entry), replay.baseline(entry.baseline))
            assert (result.exam, again) == (1, result.verdict)


def test_one_damaged_exam_hides_no_other(store):
    for note in "abc":
        stored_exam(note)
    store.folder(1).details_file.write_text("{")
    store.folder(2).events.path.write_text("damage\n")
    assert [exam.note[:16] for exam in store.exams()] == ["c", "It cannot be rea", "Its exam.json is"]


def test_a_note_is_not_replaced_unseen(store):
    stored_exam("first")
    store.edit(1, note="theirs", replaces="first")
    with pytest.raises(Conflict):
        store.edit(1, note="mine", replaces="first")
    assert store.exam(1).note == "theirs"


@given(
    st.lists(st.integers(0, 50)), st.binary().map(lambda tail: tail.replace(b"\n", b"")), st.integers(-1, 51)
)
def test_lines_ignore_a_torn_tail_and_find_any_time(tmp_path_factory, times, tail, when):
    lines = Lines(tmp_path_factory.mktemp("lines") / "trend.jsonl", Point)
    points = [Point(seconds=float(time), volume_ml=float(index)) for index, time in enumerate(sorted(times))]
    lines.append(points)
    lines.path.write_bytes(lines.path.read_bytes() + tail)
    assert (list(lines), lines.latest(3)) == (points, points[::-1][:3])
    assert lines.at(when) == [None, *points[:1], *(each for each in points if each.seconds <= when)][-1]
    lines.append([Point(seconds=99.0)])
    assert list(lines) == [*points, Point(seconds=99.0)]
