import csv
import json
import sqlite3
from contextlib import closing
from io import StringIO

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from stroke_eit.edge.home import home
from stroke_eit.edge.reports.exports import FORMATS
from stroke_eit.edge.store import recorder
from stroke_eit.edge.store.index import NoSuchExam, Store, StoreError
from stroke_eit.edge.store.replay import Replay, agree
from stroke_eit.errors import InputError
from tests.edge.daemon.rig import recordings
from tests.edge.store.exams import open_exam, stored_exam, window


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
    recordings()[-1].write_bytes(recordings()[-1].read_bytes()[:-10])
    with pytest.raises(InputError, match="cut short"):
        list(Replay(store, store.exam(1)).verdicts())
    assert "No picture" in exported(store, "html")


def test_an_open_exam_cannot_be_deleted_and_a_deleted_one_leaves_no_trace(store):
    exam = open_exam("Jane Roe")
    exam.judge("scan", window("bleed"), 0.0)
    with pytest.raises(InputError, match="still open"):
        store.delete(1)
    exam.recorder.close()
    store.delete(1)
    with pytest.raises(NoSuchExam):
        store.exam(1)
    assert not recordings()
    assert not any(b"Jane Roe" in path.read_bytes() for path in store.folder.iterdir())
    stored_exam()
    assert [exam.id for exam in store.exams()] == [2]


def test_a_newer_or_damaged_index_is_refused():
    Store(home()).close()
    with closing(sqlite3.connect(home() / "exams/index.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(StoreError, match="update stroke-eit"):
        Store(home())
    (home() / "exams/index.sqlite").write_text("not a database" * 99)
    with pytest.raises(StoreError, match="not a database"):
        Store(home())


def test_exports_hold_every_verdict(store):
    verdicts = stored_exam('Zoë, "bed 4"\nsecond line')
    rows = list(csv.DictReader(StringIO(exported(store, "csv").removeprefix("\ufeff"))))
    assert [float(row["p_bleed"]) for row in rows] == [each.probabilities["bleed"] for each in verdicts]
    document = json.loads(exported(store, "json"))
    assert [entry["verdict"]["verdict"] for entry in document["entries"]] == [
        each.verdict for each in verdicts
    ]
    assert rows[0]["note"] == document["exam"]["note"] == 'Zoë, "bed 4"\nsecond line'


def test_the_report_keeps_an_earlier_bleed_in_sight_and_a_note_as_text(store):
    stored_exam("<script>alert(1)</script>")
    report = exported(store, "html")
    assert all(
        words in report for words in ["No change", "Change like a bleed", "EMULATED", "&lt;script&gt;"]
    )
    assert "<script" not in report


def test_no_note_becomes_a_formula_whatever_the_separator(store):
    stored_exam()

    @settings(suppress_health_check=list(HealthCheck), max_examples=200)
    @given(st.text('=+-@;,\t\r\n" a', min_size=1), st.sampled_from(",;\t"))
    def check(note, separator):
        rows = csv.reader(StringIO(exported(store, "csv", note), newline=""), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.lstrip().startswith(("=", "+", "@", "-a"))]

    check()
