"""One exam's folder, which holds all of that exam."""

import fcntl
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from stroke_eit import atomic
from stroke_eit.edge.monitoring.trend import Point
from stroke_eit.edge.store.faults import StoreError, faults
from stroke_eit.edge.store.lines import Lines
from stroke_eit.edge.store.records import FORMAT, Details, Entry, Event, Exam, Setup, local_offset_minutes
from stroke_eit.edge.verdicts.verdict import Outcome
from stroke_eit.firmware_interface.recording import SUFFIX

UNKNOWN_SETUP = Setup(model="unknown", model_source="", model_digest="", runtime="", subject="unstated")


class Tally(msgspec.Struct, frozen=True):
    """A count of the verdicts up to a byte of their file, from which counting can go on."""

    offset: int = 0
    seconds: float = 0.0
    outcomes: dict[Outcome, int] = {}


class _Outcome(msgspec.Struct, gc=False):
    verdict: Outcome


class _Counted(msgspec.Struct, gc=False):
    seconds: float
    verdict: _Outcome


def numbers(exams: Path) -> list[int]:
    """Those of the exams' folders, rising."""
    with faults(exams):
        names = os.listdir(exams)  # noqa: PTH208 (ten times quicker, and there may be thousands)
    return sorted(int(name) for name in names if name.isdecimal() and name == str(int(name)))


class Folder:
    def __init__(self, exams: Path, number: int) -> None:
        self.number, self.path = number, exams / str(number)
        self.details_file = self.path / "exam.json"
        self.entries = Lines(self.path / "verdicts.jsonl", Entry)
        self.events = Lines(self.path / "events.jsonl", Event)
        self.trend = Lines(self.path / "trend.jsonl", Point)
        self.monitor_file = self.path / "monitor.msgpack"
        self.unfinished = self.path / "unfinished"
        """An empty file, there until the exam has ended with every alarm acknowledged."""

    def recording(self, number: int) -> Path:
        return self.path / f"{number}{SUFFIX}"

    def recordings(self) -> list[int]:
        return _numbered(self.path, SUFFIX)

    def picture(self, seconds: float) -> Path:
        """The three slices that were drawn at that time."""
        return self.path / f"{int(seconds)}.png"

    def picture_before(self, seconds: float) -> int | None:
        """The time of the latest stored picture up to then."""
        return max((each for each in _numbered(self.path, ".png") if each <= seconds), default=None)

    def details(self) -> Details:
        with faults(self.path):
            if not self.details_file.exists():
                return self._stand_in("Its verdicts were lost with the index, or its exam.json was removed.")
            try:
                document = msgspec.json.decode(self.details_file.read_bytes(), type=dict)
                if (found := msgspec.convert(document.get("format"), int)) > FORMAT:
                    raise StoreError(
                        f"{self.path} has format {found}, newer than {FORMAT}: update stroke-eit"
                    )
                return msgspec.convert(document, Details)
            except (msgspec.DecodeError, UnicodeError):
                return self._stand_in("Its exam.json is damaged.")

    def write_details(self, details: Details) -> None:
        atomic.write(self.details_file, msgspec.json.format(msgspec.json.encode(details)), private=True)

    @contextmanager
    def editing(self) -> Iterator[Details]:
        """The details, which nobody else changes until the block ends."""
        with faults(self.path), os.fdopen(os.open(self.path / ".lock", os.O_CREAT, 0o600)) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield self.details()

    def amend(self, **changes: object) -> None:
        with self.editing() as details:
            self.write_details(replace(details, **changes))

    def stamp(self) -> str:
        """Changes whenever the summary may have."""
        parts = []
        for path in self.details_file, self.entries.path, self.events.path:
            with suppress(FileNotFoundError):
                status = path.stat()
                parts += [status.st_ino, status.st_size, status.st_mtime_ns]
        return " ".join(map(str, parts))

    def summary(self, tally: Tally) -> tuple[Exam, Tally]:
        """`tally` is an earlier one of this folder, or an empty one."""
        if not self.entries.path.exists() or self.entries.path.stat().st_size < tally.offset:
            tally = Tally()
        for block, offset in Lines(self.entries.path, _Counted).blocks(tally.offset):
            if block:
                outcomes = Counter(tally.outcomes) + Counter(each.verdict.verdict for each in block)
                tally = Tally(offset, block[-1].seconds, dict(sorted(outcomes.items())))
        events = list(self.events)
        exam = Exam(
            **asdict(self.details()),
            id=self.number,
            seconds=tally.seconds,
            outcomes=tally.outcomes,
            scans=dict(Counter(each.outcome for each in events if each.outcome)),
            alarms=dict(Counter(each.cause for each in events if each.event == "alarm" and each.cause)),
        )
        return exam, tally

    def hold(self) -> int | None:
        """Keep the exam from other daemons and from deletion, until the returned descriptor is closed.

        None if it is held already.
        """
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        return descriptor

    def _stand_in(self, cause: str) -> Details:
        files = [self.recording(number) for number in self.recordings()]
        started = (files[0] if files else self.path).stat().st_mtime
        return Details(
            started=started,
            utc_offset_minutes=local_offset_minutes(started),
            note=f"{cause} Its folder holds {len(files)} recordings, which `stroke-eit classify` reads.",
            setup=UNKNOWN_SETUP,
        )


def _numbered(folder: Path, suffix: str) -> list[int]:
    return sorted(int(path.stem) for path in folder.glob(f"*{suffix}") if path.stem.isdecimal())
