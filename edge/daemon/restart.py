"""What the last run left behind: alarms that nobody acknowledged, and an exam that can go on."""

import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from stroke_eit.edge.daemon.alarm import Latch, urgency
from stroke_eit.edge.daemon.exam import OpenExam
from stroke_eit.edge.daemon.subject import Impression
from stroke_eit.edge.store.faults import StoreError, faults
from stroke_eit.edge.store.folder import Folder, numbers
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.recorder import Recorder
from stroke_eit.edge.store.records import Event, last_of, unacknowledged
from stroke_eit.edge.store.replay import entry_frames
from stroke_eit.errors import InputError, StrokeEitError
from stroke_eit.firmware_interface.files import read

log = logging.getLogger(__name__)

Reopening = Literal["never", "if_needed", "always"]
"""`if_needed`: only where a new exam would hide a finding, or lose a baseline that was being watched."""


def take_over(fresh: OpenExam, latch: Latch, reopening: Reopening) -> OpenExam:
    """Sounds every alarm that was left. Returns the last exam if it is to go on, and `fresh` if not."""
    exam, unreadable = fresh, []
    for folder, newest in _unfinished(fresh.recorder.home):
        if reopening == "never" and not newest:  # with no page, nobody could acknowledge its alarms
            continue
        try:
            recorder = Recorder.reopen(fresh.recorder.home, folder)
        except StoreError as error:
            log.error("%s", error)
            unreadable += [folder.number] * newest
            continue
        if recorder:
            reopened = _reopened(fresh, recorder, reopening) if newest and reopening != "never" else None
            exam = reopened or exam
            _own_up(recorder, latch, reopened, fresh.clock.now(), operated=reopening != "never")
            if not reopened and not any(each.recorder is recorder for each in latch.sounding):
                # The newest stays unfinished, in case this start fails and the next one can go on with it.
                recorder.close(finished=not newest)
    for number in unreadable:
        message = f"Exam {number} was cut off, and its record is damaged. It may have had an alarm."
        latch.sound(Event(event="alarm", seconds=0.0, cause="restart", message=message), exam.recorder)
    return exam


def seconds_now(recorder: Recorder, unix_seconds: float) -> float:
    """A stored exam's time. A clock that was unset may put it earlier than what the exam holds."""
    latest = [event.seconds for event in recorder.events[-9:]]
    with suppress(StoreError):
        latest += [entry.seconds for entry in recorder.folder.entries.latest(1)] if recorder.folder else []
    return round(max([unix_seconds - recorder.details.started, *latest]), 3)


def _unfinished(home: Path) -> list[tuple[Folder, bool]]:
    """Each with whether it is the newest exam of all."""
    with suppress(StoreError), Store(home) as store:  # the first verdict reports such a fault
        try:
            _ = store.listing
        except StoreError as error:
            log.error("%s", error)
        folders = [Folder(store.path, number) for number in numbers(store.path)]
        with faults(store.path):
            return [(folder, folder is folders[-1]) for folder in folders if folder.unfinished.exists()]
    return []


def _monitoring_ended_by(recorder: Recorder) -> str | None:
    """`monitoring` if by a kill or a power cut, and `shutdown` if by a signal."""
    return last_of(recorder.events, "monitoring", "stopped", "shutdown", "restart")


def _own_up(recorder: Recorder, latch: Latch, reopened: OpenExam | None, now: float, operated: bool) -> None:
    """Whoever was relying on the monitor must learn that it is off."""
    ended, seconds = _monitoring_ended_by(recorder), seconds_now(recorder, now)
    cut_off = ended == "monitoring" or (ended == "shutdown" and reopened is not None)
    left = unacknowledged(recorder.events)
    for event in left:
        log.error("exam %s has an alarm that nobody acknowledged: %s", recorder.exam, event.message)
    if operated or cut_off:
        latch.adopt(recorder)
    if cut_off:
        message = f"Monitoring of exam {recorder.exam} was cut off by a restart."
        log.error("%s", message)
        if not left:  # one that is sounding brings the operator anyway
            latch.sound(Event(event="alarm", seconds=seconds, cause="restart", message=message), recorder)
        recorder.events.append(Event(event="restart", seconds=seconds, message=message))
        recorder.write()


def _reopened(fresh: OpenExam, recorder: Recorder, reopening: Reopening) -> OpenExam | None:
    ours, theirs = fresh.recorder.details, recorder.details
    if (ours.setup.model, ours.setup.subject, ours.reference) != (
        theirs.setup.model,
        theirs.setup.subject,
        theirs.reference,
    ):
        return None
    exam = OpenExam(fresh.classifier, fresh.watch.monitor, recorder, fresh.clock)
    try:
        _restore(exam)
    except StrokeEitError as error:
        log.error("exam %s cannot go on: %s", recorder.exam, error)
        return None
    left, outlook = unacknowledged(recorder.events), exam.watch.outlook
    found = (outlook and outlook.finding) or any(urgency(event.cause) for event in left)
    watched = exam.baseline and not theirs.reference and _monitoring_ended_by(recorder) != "stopped"
    return exam if found or watched or (reopening == "always" and (outlook or left)) else None


def _restore(exam: OpenExam) -> None:
    recorder, folder = exam.recorder, exam.recorder.folder
    assert folder
    frames = list(read(folder.recording(number))) if (number := recorder.details.baseline) else None
    if frames:
        exam.use_reference(lambda: frames)
        recorder.set_baseline(lambda: frames, number)
        exam.subject.trust(Impression.of(frames[-8:]))
    if folder.monitor_file.exists():
        try:
            with faults(folder.path):
                exam.watch.restore(folder.monitor_file.read_bytes())
        except (InputError, StoreError) as error:
            log.error("exam %s starts again from its baseline: %s", recorder.exam, error)
    latest = folder.entries.latest(100)
    exam.verdicts = latest[0].number if latest else 0
    if sound := next((entry for entry in latest if entry.verdict.verdict != "bad_signal"), None):
        with suppress(InputError):
            exam.subject.trust(Impression.of(entry_frames(folder, sound)))
    doubt = last_of(recorder.events, "moved", "confirmed")
    if doubt == "confirmed" and not (sound and sound.seconds > _time_of(recorder, "confirmed")):
        exam.subject.confirm()
    exam.subject.doubted = doubt == "moved"
    exam.emulated, exam.restarted = recorder.details.emulated, True
    exam.timeline.move_to(max(seconds_now(recorder, exam.clock.now()), exam.watch.seconds), time.monotonic())


def _time_of(recorder: Recorder, kind: str) -> float:
    return max(event.seconds for event in recorder.events if event.event == kind)
