"""The stored exams. Any number of processes may use them while daemons write."""

import os
import shutil
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from secrets import token_hex
from typing import Self

from msgspec.structs import replace

from stroke_eit.edge.store.faults import Conflict, DamagedIndex, NoSuchExam, StoreError, faults
from stroke_eit.edge.store.folder import Folder, Tally, numbers
from stroke_eit.edge.store.listing import NAME, Listing
from stroke_eit.edge.store.records import MAX_CODE, MAX_NOTE, Exam
from stroke_eit.errors import InputError

LAST_ID = 2**63 - 1


class Store:
    """For one thread at a time. Each change is on the disk when its method returns."""

    def __init__(self, home: Path) -> None:
        self.path = home / "exams"
        with faults(self.path):
            self.path.mkdir(0o700, parents=True, exist_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if listing := vars(self).pop("listing", None):
            listing.close()

    @cached_property
    def listing(self) -> Listing:
        """Opening it brings a store of an older format up to date."""
        return Listing(self.path)

    def exam_folder(self, exam: int) -> Path:
        return Folder(self.path, exam).path

    def folder(self, exam: int) -> Folder:
        folder = Folder(self.path, exam)
        if 0 < exam < LAST_ID and not folder.entries.path.exists():
            with suppress(DamagedIndex):
                _ = self.listing  # it may be in an index of format 1
        if 0 < exam < LAST_ID and folder.path.is_dir():
            return folder
        raise NoSuchExam(f"there is no exam {exam} in {self.path}")

    def exam(self, exam: int) -> Exam:
        folder = self.folder(exam)
        with suppress(StoreError):  # the index only saves counting
            return self.listing.exam(exam)
        return folder.summary(Tally())[0]

    def exams(self, before: int = LAST_ID, limit: int | None = None, search: str = "") -> list[Exam]:
        """Newest first. Each word of `search` must be in the exam's number, code, note or date."""
        return self.listing.exams(before, limit, search)

    def create(self) -> Folder:
        """An empty folder, under a number that no other exam has or had."""
        number = max(numbers(self.path), default=0)
        with suppress(StoreError):
            number = max(number, self.listing.highest_retired())
        with faults(self.path):
            while True:
                folder = Folder(self.path, number := number + 1)
                with suppress(FileExistsError):
                    folder.path.mkdir(0o700)
                    return folder

    def edit(
        self, exam: int, note: str | None = None, code: str | None = None, replaces: str | None = None
    ) -> Exam:
        """Change its note or its subject's code. With `replaces`, only if the note is still that one."""
        for name, text, most in ("note", note, MAX_NOTE), ("code", code, MAX_CODE):
            if text and len(text) > most:
                raise InputError(f"a {name} holds {most} characters at most, not {len(text)}")
        folder = self.folder(exam)
        with folder.editing() as details:
            if replaces is not None and details.note not in (replaces, note):
                raise Conflict("someone else has changed this note meanwhile")
            changes = {name: text for name, text in {"note": note, "code": code}.items() if text is not None}
            folder.write_details(replace(details, **changes))
        return self.exam(exam)

    def delete(self, exam: int) -> None:
        folder = Folder(self.path, exam)
        if not (0 < exam < LAST_ID and folder.path.is_dir()):
            folder = self.folder(exam)
        with faults(self.path):
            if (held := folder.hold()) is None:
                raise InputError(f"exam {exam} is still open: start a new exam or stop the daemon first")
            try:
                for number in folder.recordings():  # first, since that makes room on a full disk
                    folder.recording(number).unlink()
                self.listing.remove(exam)
                shutil.rmtree(folder.path)
            finally:
                os.close(held)

    def rebuild(self) -> Path | None:
        """Make the index again from the folders.

        A damaged index of format 1 may hold the only copy of verdicts. So if any folder lacks its details,
        the old index is kept, and the name that it was given is returned.
        """
        kept, highest = self.path / f"damaged-{token_hex(3)}.sqlite", 0
        with suppress(DamagedIndex):
            highest = self.listing.highest_retired()
        self.close()
        with faults(self.path):
            keep = not all(Folder(self.path, each).details_file.exists() for each in numbers(self.path))
            for ending in "-shm", "-wal", "":
                if (part := self.path / f"{NAME}{ending}").exists():
                    part.rename(f"{kept}{ending}") if keep else part.unlink()
        self.listing.remove(highest)
        self.exams()
        return kept if keep else None
