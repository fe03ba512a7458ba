"""What can go wrong with the store."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stroke_eit.errors import InputError, StrokeEitError


class StoreError(StrokeEitError):
    """The disk is full or read-only, or a file of the store is damaged or too new."""


class DiskFull(StoreError):
    pass


class DamagedIndex(StoreError):
    pass


class NoSuchExam(InputError):
    pass


class Conflict(InputError):
    """Someone else changed the same thing meanwhile."""


@contextmanager
def faults(folder: Path) -> Iterator[None]:
    """Turns the errors of files and of SQLite under `folder` into a `StoreError`."""
    try:
        yield
    except (OSError, sqlite3.DatabaseError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise DamagedIndex(
                f"the index of {folder} is damaged ({error}): run `stroke-eit exams rebuild`"
            ) from error
        cause = getattr(error, "strerror", None) or error
        with suppress(OSError):  # SQLite calls this an I/O error
            if not shutil.disk_usage(folder).free:
                cause = "the disk is full to the last byte, so remove some other file first"
        raise StoreError(f"cannot use the exams in {folder}: {cause}") from error
