"""Exams made as the daemon makes them, without a port."""

from time import monotonic

import msgspec
from msgspec.structs import replace

from stroke_eit.edge.daemon.exam import OpenExam
from stroke_eit.edge.home import home
from stroke_eit.edge.monitoring.trend import STEP_SECONDS, Point
from stroke_eit.edge.store.folder import Folder
from stroke_eit.edge.store.records import Event
from tests.edge.daemon.rig import case, stored
from tests.tanks import noisy


def window(expected, seed=0):
    return noisy(case(expected)[0], 4, snr_db=80, seed=seed)


def open_exam(note=""):
    first = OpenExam.first(home(), "tank", "onnxruntime", "unstated")
    return first.next(first.recorder.details.setup, note)


def judge(exam, kind, frames, later=0):
    return exam.store(kind, exam.classify(frames), frames, monotonic() + later).verdict


def stored_exam(note=""):
    """A scan, then a baseline and monitoring in which a bleed comes and goes. Returns its verdicts."""
    exam = open_exam(note)
    verdicts = [judge(exam, "scan", window("ischemia"))]
    exam.use_reference(lambda: window("none"))
    for seed, expected in enumerate(["none", "bleed", "none"], 1):
        verdicts.append(judge(exam, "monitor", window(expected, seed), later=seed))
    exam.recorder.close(finished=True)
    return verdicts


def long_exam(verdicts, hours=24, note=""):
    """One window's verdict, over and over, from 22:00 UTC+1 on. Its recordings are all one file.

    Its events and trend are made up: a bleed grows from 8 mL at 01:00 to 70 mL at 03:00, nothing is
    measured from 03:30 to 04:00, and the signal is bad at the end.
    """
    exam, end = open_exam(note), 3600 * hours
    judge(exam, "monitor", window("none"))
    recorder, folder = exam.recorder, exam.recorder.folder
    (first,) = folder.entries
    folder.recording(2).hardlink_to(folder.recording(1))
    folder.entries.append(
        replace(first, number=n, seconds=end * n / verdicts, recording=2 - n % 2)
        for n in range(2, verdicts + 1)
    )
    recorder.amend(started=1_800_046_800.0, utc_offset_minutes=60, code="S-12")
    events = [
        Event(event="baseline", seconds=0, message="A baseline was taken."),
        Event(event="gap", since_seconds=19_800, seconds=21_600, message="No frames came for 0:30:00."),
        Event(event="baseline", seconds=21_700, message="A baseline was taken."),
        Event(event="mark", seconds=12_000, message="Blood pressure 190/110"),
        Event(event="acknowledged", cause="bleed", seconds=10_900, alarm=1, message="It was acknowledged."),
        Event(event="alarm", cause="bad_signal", seconds=end - 60, alarm=2, message="Electrode 4 is loose."),
        *(Event(event="movement", seconds=t, message="The patient moved.") for t in range(700, end, 900)),
    ]
    for seconds in range(0, end, int(STEP_SECONDS)):
        ml = min(8 + 62 * (seconds - 10_800) / 7200, 70)
        size = {"cause": "bleed", "volume_ml": ml, "volume_interval_ml": (0.7 * ml, 1.4 * ml)}
        if not 19_800 < seconds < 21_600:
            recorder.points.append(Point(seconds=seconds, smallest_ml=9, **(size if ml >= 8 else {})))
        if ml >= 8 and seconds % 60 == 0:
            kind = {"event": "alarm", "alarm": 1} if ml == 8 else {"event": "estimate"}
            place = {"since_seconds": 9900, "side": "left", "position_mm": (-25, -5, 4)}
            events.append(Event(seconds=seconds, message=f"A bleed of {ml:.0f} mL.", **kind, **size, **place))
    recorder.events += sorted(events, key=lambda event: event.seconds)
    recorder.close(finished=True)
    folder.unfinished.unlink()


def copies(count):
    """Of exam 1, numbered from 2, each with a code of its own. Their frames are not copied."""
    first = stored()
    for number in range(2, count + 2):
        folder = Folder(first.path.parent, number)
        folder.path.mkdir()
        folder.details_file.write_bytes(msgspec.json.encode(replace(first.details(), code=f"S-{number}")))
        for lines, original in (folder.entries, first.entries), (folder.events, first.events):
            lines.path.hardlink_to(original.path)
