"""The SQLite index: a copy of each exam's summary, so that thousands can be listed and searched at once.

No verdict waits for it, and it can always be made again from the folders.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from stroke_eit.edge.store.faults import StoreError, faults
from stroke_eit.edge.store.folder import UNKNOWN_SETUP, Folder, Tally, numbers
from stroke_eit.edge.store.migration import move_to_folders
from stroke_eit.edge.store.records import FORMAT, Exam

NAME = "index.sqlite"
TABLES = (
    "summaries (id INTEGER PRIMARY KEY, words TEXT, stamp TEXT, tally BLOB, exam BLOB)",
    "retired (id INTEGER PRIMARY KEY)",  # the numbers of deleted exams, which are not given again
)
BUSY_SECONDS = 0.2
NEWEST, BATCH = 3, 100


class Listing:
    def __init__(self, exams: Path) -> None:
        self._exams, path = exams, exams / NAME
        with faults(exams):
            if not path.exists():
                path.touch(0o600)  # SQLite gives its journal the same mode
            self._database = sqlite3.connect(
                path, BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare(path)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._database.close()

    def highest_retired(self) -> int:
        with faults(self._exams):
            return self._database.execute("SELECT coalesce(max(id), 0) FROM retired").fetchone()[0]

    def exam(self, number: int) -> Exam:
        """Brought up to date with its folder."""
        folder, query = Folder(self._exams, number), "SELECT stamp, tally, exam FROM summaries WHERE id = ?"
        with faults(self._exams):
            stamp, row = folder.stamp(), self._database.execute(query, [number]).fetchone()
            if row and row[0] == stamp:
                return msgspec.json.decode(row[2], type=Exam)
            exam, tally = folder.summary(msgspec.json.decode(row[1], type=Tally) if row else Tally())
            encoded = map(msgspec.json.encode, (tally, exam))
            with suppress(sqlite3.OperationalError):  # locked or read-only: the next reader counts again
                self._database.execute(
                    "REPLACE INTO summaries VALUES (?, ?, ?, ?, ?)", [number, _words(exam), stamp, *encoded]
                )
        return exam

    def exams(self, before: int, limit: int | None, search: str) -> list[Exam]:
        """Newest first. Each word of `search` must be in the exam's number, code, note or date."""
        wanted, found = search.casefold().split(), list[Exam]()
        with faults(self._exams), self._transaction(needed=False):
            present = numbers(self._exams)
            known = dict(self._database.execute("SELECT id, words FROM summaries"))
            with suppress(sqlite3.OperationalError):
                self._retire(list(known.keys() - set(present)))
            for number in reversed(present):
                if len(found) == limit:
                    break
                if number < before and (number not in known or _has(known[number], wanted)):
                    exam = self._readable(number)
                    if _has(_words(exam), wanted):
                        found.append(exam)
        return found

    def catch_up(self) -> None:
        """Count the newest exams and those that were never listed, so that no search has to."""
        with faults(self._exams):
            known = {number for (number,) in self._database.execute("SELECT id FROM summaries")}
            present = numbers(self._exams)
            due = sorted({*present[-NEWEST:], *set(present) - known}, reverse=True)
            for start in range(0, len(due), BATCH):
                with self._transaction(needed=False):
                    for number in due[start : start + BATCH]:
                        self._readable(number)

    def remove(self, number: int) -> None:
        with faults(self._exams):
            self._database.execute("PRAGMA busy_timeout = 5000")
            with self._transaction(needed=True):
                self._retire([number])
            self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the journal still holds the note

    def _readable(self, number: int) -> Exam:
        """One damaged exam must not hide the others."""
        try:
            return self.exam(number)
        except StoreError as error:
            if isinstance(error.__cause__, sqlite3.DatabaseError):
                raise
            return Exam(id=number, note=f"It cannot be read: {error}", setup=UNKNOWN_SETUP)

    def _retire(self, gone: list[int]) -> None:
        for number in gone:
            self._database.execute("REPLACE INTO retired VALUES (?)", [number])
            self._database.execute("DELETE FROM summaries WHERE id = ?", [number])

    def _prepare(self, path: Path) -> None:
        run = self._database.execute
        (version,) = run("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise StoreError(f"{path} has format {version}, newer than {FORMAT}: update stroke-eit")
        run("PRAGMA secure_delete = ON")
        if version < FORMAT:
            run("PRAGMA busy_timeout = 5000")
            run("PRAGMA journal_mode = WAL")
            with self._transaction(needed=True):
                (version,) = run("PRAGMA user_version").fetchone()  # another process may have been first
                for table in TABLES:
                    run(f"CREATE TABLE IF NOT EXISTS {table}")
                if version == 1:
                    self._retire([move_to_folders(self._database, self._exams)])
                run(f"PRAGMA user_version = {FORMAT}")
            with suppress(sqlite3.OperationalError):  # it only gives room back
                run("VACUUM")
            run(f"PRAGMA busy_timeout = {1e3 * BUSY_SECONDS:.0f}")

    @contextmanager
    def _transaction(self, needed: bool) -> Iterator[None]:
        """One that is not `needed` only batches writes; without it they fail at once, and are skipped."""
        try:
            self._database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            if needed:
                raise
            self._database.execute("PRAGMA query_only = ON")
        with self._database:
            yield


def _words(exam: Exam) -> str:
    return f"exam {exam.id} {exam.code} {exam.note} {exam.time():%Y-%m-%d}".casefold()


def _has(words: str, wanted: list[str]) -> bool:
    return all(word in words for word in wanted)
