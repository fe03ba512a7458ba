"""A store that release 0.1.0 wrote: exam 2 was cut off while monitoring, and exam 3 was deleted."""

import csv
import json
import shutil
from io import StringIO
from pathlib import Path

import pytest

from stroke_eit.edge.home import home
from stroke_eit.edge.reports.exports import FORMATS
from stroke_eit.edge.store import migration
from stroke_eit.edge.store.faults import StoreError
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.replay import Replay
from tests.edge.daemon.rig import case, recordings, rig

RELEASED = Path(__file__).parents[2] / "released/store"


@pytest.fixture
def store():
    shutil.copytree(RELEASED / "exams", home() / "exams")
    with Store(home()) as opened:
        yield opened


def exported(store, kind):
    return "".join(FORMATS[kind].write(store, store.exam(1)))


def within(old, new):
    if isinstance(old, dict):
        return all(within(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return all(within(*pair) for pair in zip(old, new, strict=True))
    return old == new


def exports_what_it_did(store):
    return within(json.loads((RELEASED / "exam-1.json").read_bytes()), json.loads(exported(store, "json")))


def test_it_opens_whole_exports_what_it_did_and_replays(store):
    assert exports_what_it_did(store)
    old, new = (
        list(csv.DictReader(StringIO(text, newline="")))
        for text in [(RELEASED / "exam-1.csv").read_bytes().decode(), exported(store, "csv")]
    )
    assert within(old, new)
    assert "Change like a bleed" in exported(store, "html")
    assert [(exam.id, exam.setup.weak_side) for exam in store.exams()] == [(2, "left"), (1, None)]
    replay = Replay(store, store.exam(1), str(RELEASED.parent / "tank.bundle"))
    assert replay.same_model
    replayed = [(entry.verdict.verdict, again.verdict) for entry, again in replay.verdicts()]
    assert replayed == [(each, each) for each in ["ischemia", "none", "bleed", "none"]]
    assert all(
        path.read_bytes() == (RELEASED / path.relative_to(home())).read_bytes() for path in recordings()
    )


def test_a_migration_that_fails_halfway_is_done_again(store, monkeypatch):
    def failing(number, seconds, verdict):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises((StoreError, OSError), match="No space"):
        patch.setattr(migration, "verdict_event", failing)
        store.exams()
    assert exports_what_it_did(store)


def test_the_daemon_owns_up_to_the_exam_that_was_cut_off_and_reuses_no_number(store):
    with rig(case("none")) as made:
        alarm = made.daemon.status().alarm
        assert (alarm.cause, alarm.exam, made.scan(case("none")).exam) == ("restart", 2, 4)


def test_if_its_index_was_damaged_the_rebuild_keeps_that_and_lists_the_recordings(store):
    index = store.path / "index.sqlite"
    index.write_bytes(damaged := b"damage" + index.read_bytes()[6:])
    assert store.rebuild().read_bytes() == damaged
    assert "3 recordings" in store.exams()[1].note
