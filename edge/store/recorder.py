"""Writes one exam as it happens: frames first, then the verdict that points at them."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from errno import ENOSPC
from pathlib import Path

from stroke_eit.atomic import sync_folder
from stroke_eit.edge.store.index import Store, StoreError
from stroke_eit.edge.store.records import Entry, Kind, Setup
from stroke_eit.edge.verdicts.verdict import Verdict
from stroke_eit.errors import StrokeEitError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.recording import RecordingWriter

RESERVE_BYTES = 16 * 2**20
"""Left free, because even deleting an exam takes some room."""
RECORDING_FRAMES = 4096
"""Monitoring moves on to a new file after this many, so that any verdict's frames are quick to find."""

FrameSource = Callable[[], Iterable[Frame]]


class Recorder:
    """An exam enters the store with its first verdict. A fault of the disk shows in `fault`, and each
    later verdict tries again."""

    def __init__(self, home: Path, setup: Setup, note: str = "") -> None:
        self.home, self.setup, self.note = home, setup, note
        self.exam: int | None = None
        self.fault = ""
        self._started = time.time()
        self._held = ExitStack()
        self._store: Store | None = None
        self._folder: int | None = None
        self._writer: RecordingWriter | None = None
        self._recordings = self._frames = 0
        self._baseline: tuple[FrameSource, int] | None = None
        self._emulated = self._watched = False

    def add(
        self,
        number: int,
        seconds: float,
        kind: Kind,
        verdict: Verdict,
        frames: Sequence[Frame],
        baseline: FrameSource | None,
    ) -> bool:
        """Whether the verdict and all that it came from are now on the disk."""
        try:
            store, exam = self._open()
            with store.faults():
                if shutil.disk_usage(store.folder).free < RESERVE_BYTES:
                    raise OSError(ENOSPC, "the disk is full")
                if baseline and (not self._baseline or self._baseline[0] is not baseline):
                    self._begin_recording(baseline())
                    self._end_recording()
                    self._baseline = baseline, self._recordings
                if self._writer and kind == "monitor" and self._frames < RECORDING_FRAMES:
                    self._write(self._writer, frames)
                else:
                    self._begin_recording(frames)
                entry = Entry(
                    number=number,
                    seconds=round(seconds, 3),
                    kind=kind,
                    verdict=verdict,
                    recording=self._recordings,
                    first_frame=self._frames - len(frames),
                    frames=len(frames),
                    baseline=self._baseline[1] if baseline and self._baseline else None,
                )
                store.add_entry(exam, entry)
        except StrokeEitError as error:
            self._end_recording()  # its tail may be torn
            self.fault = str(error)
            return False
        self.fault = ""
        return True

    def watch(self, watched: bool) -> None:
        """Note in the store whether anyone relies on this exam's alarm."""
        if self._store and self.exam and not self.fault and watched != self._watched:
            with suppress(StoreError):  # the next verdict meets the same fault, and reports it
                self._store.mark_watched(self.exam, watched)
                self._watched = watched

    def close(self) -> None:
        self.watch(False)
        self._end_recording()
        self._held.close()

    def _open(self) -> tuple[Store, int]:
        self._store = store = self._store or self._held.enter_context(Store(self.home))
        self.exam = exam = self.exam or store.add_exam(self._started, self.note, self.setup)
        if self._folder is None:
            with store.faults():
                store.exam_folder(exam).mkdir(0o700, exist_ok=True)
                sync_folder(store.folder)
                self._folder = store.hold(exam)
            self._held.callback(os.close, self._folder)
        return store, exam

    def _begin_recording(self, frames: Iterable[Frame]) -> None:
        """A recording gets its name only once it holds whole frames, so that every one of them opens."""
        store, exam = self._open()
        self._end_recording()
        draft = store.exam_folder(exam) / ".draft"
        draft.unlink(missing_ok=True)
        self._writer, self._frames = RecordingWriter(draft), 0
        self._write(self._writer, frames)
        self._recordings += 1
        draft.rename(store.recording(exam, self._recordings))
        sync_folder(draft.parent)

    def _write(self, writer: RecordingWriter, frames: Iterable[Frame]) -> None:
        for frame in frames:
            if frame.emulated and not self._emulated:
                store, exam = self._open()
                store.mark_emulated(exam)
                self._emulated = True
            writer.append(frame)
            self._frames += 1
        writer.sync()

    def _end_recording(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            with suppress(OSError, StrokeEitError):  # all that a verdict points at was synced before
                writer.close()
