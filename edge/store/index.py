"""The index of exams. Any number of processes may read it while daemons write."""

import fcntl
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import msgspec

from stroke_eit.edge.store.records import MAX_NOTE, Entry, Exam, Setup
from stroke_eit.edge.verdicts.verdict import Outcome
from stroke_eit.errors import InputError, StrokeEitError
from stroke_eit.firmware_interface.recording import SUFFIX

VERSION = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS exams (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    started REAL NOT NULL,
    note TEXT NOT NULL,
    setup TEXT NOT NULL,
    emulated INTEGER NOT NULL DEFAULT 0,
    watched INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS verdicts (
    exam INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    number INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (exam, number)
);
CREATE INDEX IF NOT EXISTS outcomes ON verdicts (exam, outcome, number);
PRAGMA user_version = {VERSION};
COMMIT;
"""
LAST_ID = 2**63 - 1


class StoreError(StrokeEitError):
    """The disk is full or read-only, or the index is damaged or too new."""


class NoSuchExam(InputError):
    pass


class Store:
    """One connection, for one thread at a time. Each change is on the disk when its method returns."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "exams"
        index = self.folder / "index.sqlite"
        with self.faults():
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            if not index.exists():
                index.touch(0o600)  # SQLite gives its journal the same mode
            self._database = sqlite3.connect(index, isolation_level=None, check_same_thread=False)
            (version,) = self._run("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise StoreError(f"{index} has format {version}, newer than {VERSION}: update stroke-eit")
            for pragma in "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON":
                self._run(f"PRAGMA {pragma}")
            if version < VERSION:
                self._database.executescript(SCHEMA)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def exam_folder(self, exam: int) -> Path:
        return self.folder / str(exam)

    def recording(self, exam: int, number: int) -> Path:
        return self.exam_folder(exam) / f"{number}{SUFFIX}"

    def exams(self, before: int = LAST_ID, limit: int = -1) -> list[Exam]:
        """Newest first."""
        return self._exams("id < ? ORDER BY id DESC LIMIT ?", before, limit)

    def exam(self, exam: int) -> Exam:
        if 0 < exam < LAST_ID and (found := self._exams("id = ?", exam)):
            return found[0]
        raise NoSuchExam(f"there is no exam {exam} in {self.folder}")

    def entries(self, exam: int) -> Iterator[Entry]:
        """In order, a page at a time, so that a slow reader holds no transaction open."""
        query = "SELECT entry FROM verdicts WHERE exam = ? AND number > ? ORDER BY number LIMIT 200"
        number = 0
        while page := self._entries(query, exam, number):
            yield from page
            number = page[-1].number

    def latest(self, exam: int, limit: int, outcome: Outcome | None = None) -> list[Entry]:
        """Newest first."""
        where, values = ("AND outcome = ?", [outcome]) if outcome else ("", [])
        query = f"SELECT entry FROM verdicts WHERE exam = ? {where} ORDER BY number DESC LIMIT ?"
        return self._entries(query, exam, *values, limit)

    def add_exam(self, started: float, note: str, setup: Setup) -> int:
        query = "INSERT INTO exams (started, note, setup) VALUES (?, ?, ?) RETURNING id"
        with self.faults():
            [(exam,)] = self._run(query, started, note, _text(setup)).fetchall()
        return exam

    def add_entry(self, exam: int, entry: Entry) -> None:
        values = exam, entry.number, entry.verdict.verdict, _text(entry)
        self._run("INSERT INTO verdicts VALUES (?, ?, ?, ?)", *values)

    def mark_emulated(self, exam: int) -> None:
        self._run("UPDATE exams SET emulated = 1 WHERE id = ?", exam)

    def mark_watched(self, exam: int, watched: bool) -> None:
        """Whether someone relies on this exam's alarm, and so must be told if its daemon dies."""
        self._run("UPDATE exams SET watched = ? WHERE id = ?", watched, exam)

    def abandoned(self) -> list[int]:
        """The watched exams whose daemon has died."""
        watched = self._run("SELECT id FROM exams WHERE watched").fetchall()
        return [exam for (exam,) in watched if not self._in_use(exam)]

    def set_note(self, exam: int, note: str) -> None:
        if len(note) > MAX_NOTE:
            raise InputError(f"a note holds {MAX_NOTE} characters at most, not {len(note)}")
        self._run("UPDATE exams SET note = ? WHERE id = ?", note, self.exam(exam).id)

    def delete(self, exam: int) -> None:
        if self._in_use(self.exam(exam).id):
            raise InputError(f"exam {exam} is still open: start a new exam or stop the daemon first")
        # Frames first: that makes room on a full disk, and a crash leaves none that no exam lists.
        if self.exam_folder(exam).exists():
            with self.faults():
                shutil.rmtree(self.exam_folder(exam))
        self._run("DELETE FROM exams WHERE id = ?", exam)
        self._run("PRAGMA wal_checkpoint(TRUNCATE)")  # the journal still holds the note

    def hold(self, exam: int) -> int:
        """Keep an exam from deletion until the returned descriptor, its folder's, is closed."""
        descriptor = os.open(self.exam_folder(exam), os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        return descriptor

    @contextmanager
    def faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            cause = getattr(error, "strerror", None) or error
            with suppress(OSError):  # SQLite calls this an I/O error
                if not shutil.disk_usage(self.folder).free:
                    cause = "the disk is full to the last byte, so remove some other file first"
            raise StoreError(f"cannot use the exams in {self.folder}: {cause}") from error

    def _in_use(self, exam: int) -> bool:
        if not self.exam_folder(exam).exists():
            return False
        descriptor = os.open(self.exam_folder(exam), os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        finally:
            os.close(descriptor)
        return False

    def _exams(self, where: str, *values: int) -> list[Exam]:
        rows = self._run(f"SELECT id, started, note, emulated, setup FROM exams WHERE {where}", *values)
        tally = "SELECT outcome, count(*) FROM verdicts WHERE exam = ? GROUP BY outcome"
        return [
            Exam(
                id=exam,
                started=started,
                note=note,
                emulated=bool(emulated),
                setup=msgspec.json.decode(setup, type=Setup),
                outcomes=dict(self._run(tally, exam)),
            )
            for exam, started, note, emulated, setup in rows.fetchall()
        ]

    def _entries(self, query: str, *values: object) -> list[Entry]:
        with self.faults():
            return [msgspec.json.decode(entry, type=Entry) for (entry,) in self._run(query, *values)]

    def _run(self, query: str, *values: Any) -> sqlite3.Cursor:
        with self.faults():
            return self._database.execute(query, values)


def _text(record: msgspec.Struct) -> str:
    return msgspec.json.encode(record).decode()
