"""Writes one exam as it happens: frames first, then the verdict that points at them."""

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from stroke_eit import atomic
from stroke_eit.edge.monitoring.trend import Point
from stroke_eit.edge.store.faults import DiskFull, faults
from stroke_eit.edge.store.folder import Folder
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.records import Details, Entry, Event, Kind, unacknowledged
from stroke_eit.edge.verdicts.verdict import Verdict
from stroke_eit.errors import StrokeEitError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.recording import RecordingWriter

RESERVE_BYTES = 16 * 2**20
"""No frames go into this much of the disk. It is left for alarms, and for deleting an exam."""
RECORDING_FRAMES = 4096
"""Monitoring moves on to a new file after this many, so that any verdict's frames are quick to find."""

FrameSource = Callable[[], Iterable[Frame]]


class Recorder:
    """An exam enters the store with its first verdict or baseline.

    No method raises for a fault of the disk. It shows in `fault`, and the next write tries again all that
    is owed, but for the frames and verdicts.
    """

    def __init__(self, home: Path, details: Details) -> None:
        self.home, self.details = home, details
        self.folder: Folder | None = None
        self.events: list[Event] = []
        self.points: list[Point] = []
        self.fault: StrokeEitError | None = None
        self.removed = False
        """Whether someone removed its files while it was open."""
        self._held: int | None = None
        self._writer: RecordingWriter | None = None
        self._recording = self._frames = self._events_written = self._points_written = 0
        self._baseline: FrameSource | None = None
        self._changes: dict[str, object] = {}
        self._files: dict[Callable[[Folder], Path], bytes] = {}
        self._needed: set[Path] = set()

    @classmethod
    def reopen(cls, home: Path, folder: Folder) -> "Recorder | None":
        """None if another daemon has it open. Raises `StoreError`."""
        recorder = cls(home, folder.details())
        recorder.folder, recorder.events, recorder.points = folder, list(folder.events), list(folder.trend)
        recorder._events_written, recorder._points_written = len(recorder.events), len(recorder.points)
        recorder._needed = {folder.details_file}
        with faults(folder.path):
            recorder._held = folder.hold()
        return None if recorder._held is None else recorder

    @property
    def exam(self) -> int | None:
        return self.folder.number if self.folder else None

    def amend(self, **changes: object) -> None:
        """Change the details, at the next write."""
        self.details = replace(self.details, **changes)
        self._changes |= changes

    def set_baseline(self, frames: FrameSource | None, recording: int | None = None) -> None:
        """Later verdicts are against these frames. They are stored at the next write, unless they are in
        that `recording` already."""
        self._baseline = frames
        self.amend(baseline=recording)

    def keep(self, path: Callable[[Folder], Path], content: bytes) -> None:
        """Replace a file of the folder, at the next write."""
        self._files[path] = content

    def write(self, create: bool = False) -> None:
        """Put all that is owed on the disk, if the exam is there already or if `create`."""
        if self.folder or create:
            with suppress(StrokeEitError):
                self._attempt(lambda folder: None)

    def add(self, number: int, seconds: float, kind: Kind, verdict: Verdict, frames: Sequence[Frame]) -> bool:
        """Whether the verdict and all that it came from are now on the disk."""

        def append(folder: Folder) -> None:
            if self._writer and kind == "monitor" and self._frames < RECORDING_FRAMES:
                self._append(folder, self._writer, frames)
            else:
                self._begin_recording(folder, frames)
            entry = Entry(
                number=number,
                seconds=seconds,
                kind=kind,
                verdict=verdict,
                recording=self._recording,
                first_frame=self._frames - len(frames),
                frames=len(frames),
                baseline=self.details.baseline,
                weak_side=self.details.setup.weak_side,
            )
            folder.entries.append([entry])
            self._needed.add(folder.entries.path)

        if not self.details.emulated and any(frame.emulated for frame in frames):
            self.amend(emulated=True)
        try:
            self._attempt(append)
        except StrokeEitError:
            return False
        self.fault = None
        return True

    def close(self, finished: bool) -> None:
        """The next start finds an exam that is not `finished`, or whose alarms are not all acknowledged."""
        self.write()
        self._end_recording()
        if self.folder and finished and not unacknowledged(self.events):
            with suppress(OSError):  # the next start finishes it
                atomic.remove(self.folder.unfinished)
        self._let_go()

    def _attempt(self, then: Callable[[Folder], None]) -> None:
        try:
            with faults(self.home / "exams"):
                folder = self._open()
                self._write_events(folder)
                if self._baseline and self.details.baseline is None:
                    self._begin_recording(folder, self._baseline())
                    self._end_recording()
                    self.amend(baseline=self._recording)
                if self._changes:
                    folder.amend(**self._changes)
                    self._changes = {}
                for path in list(self._files):
                    atomic.write(path(folder), self._files[path], private=True)
                    del self._files[path]
                then(folder)
        except StrokeEitError as error:
            self._end_recording(whole=False)  # its tail may be torn
            self.fault = error
            raise

    def _write_events(self, folder: Folder) -> None:
        """Before all else: they are small, and an alarm matters most."""
        if events := self.events[self._events_written :]:
            folder.events.append(events)
            self._events_written += len(events)
        if points := self.points[self._points_written :]:
            folder.trend.append(points)
            self._points_written += len(points)

    def _open(self) -> Folder:
        if self.folder and self._needed and all(path.exists() for path in self._needed):
            return self.folder
        if not self.folder:
            with Store(self.home) as store:
                self.folder = store.create()
        folder = self.folder
        if self._needed:
            self._start_over(folder)
        if not folder.details_file.exists():
            folder.write_details(self.details)
        folder.unfinished.touch(0o600)
        atomic.sync_folder(folder.path)
        atomic.sync_folder(folder.path.parent)
        self._let_go()
        self._held, self._needed = folder.hold(), {folder.details_file}
        return folder

    def _start_over(self, folder: Folder) -> None:
        """Files were removed. What is still known is written again, so that later verdicts replay."""
        self.removed = True
        self._end_recording()
        if not folder.events.path.exists():
            self._events_written = 0
        if not folder.trend.path.exists():
            self._points_written = 0
        if self.details.baseline and not folder.recording(self.details.baseline).exists():
            self.amend(baseline=None)
        folder.path.parent.mkdir(0o700, parents=True, exist_ok=True)

    def _begin_recording(self, folder: Folder, frames: Iterable[Frame]) -> None:
        """A recording gets its name only once it holds whole frames, so that every one of them opens."""
        self._end_recording()
        draft = folder.path / ".draft"
        draft.unlink(missing_ok=True)
        self._writer, self._frames = RecordingWriter(draft), 0
        self._append(folder, self._writer, frames)
        self._recording = max([self._recording, *folder.recordings()]) + 1
        draft.rename(folder.recording(self._recording))
        atomic.sync_folder(folder.path)
        in_use = {folder.recording(number) for number in (self._recording, self.details.baseline) if number}
        self._needed = {folder.details_file, *in_use}

    def _append(self, folder: Folder, writer: RecordingWriter, frames: Iterable[Frame]) -> None:
        if shutil.disk_usage(folder.path).free < RESERVE_BYTES:
            raise DiskFull(f"the disk of {folder.path.parent} is full: export and delete exams")
        for frame in frames:
            writer.append(frame)
            self._frames += 1
        writer.sync()

    def _end_recording(self, whole: bool = True) -> None:
        writer, self._writer = self._writer, None
        if writer:
            with suppress(OSError, StrokeEitError):  # all that a verdict points at was synced before
                writer.close(whole=whole)

    def _let_go(self) -> None:
        held, self._held = self._held, None
        if held is not None:
            os.close(held)
