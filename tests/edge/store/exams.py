"""Exams made as the daemon makes them, without a port."""

from time import monotonic

from stroke_eit.edge.daemon.exam import OpenExam
from stroke_eit.edge.home import home
from tests.edge.daemon.rig import case
from tests.tanks import noisy


def window(expected, seed=0):
    return noisy(case(expected)[0], 4, snr_db=80, seed=seed)


def open_exam(note=""):
    return OpenExam.first(home(), "tank", "onnxruntime", "unstated").next(note, None)


def stored_exam(note=""):
    """A scan, then a baseline and monitoring in which a bleed comes and goes. Returns its verdicts."""
    exam = open_exam(note)
    readings = [exam.judge("scan", window("ischemia"), monotonic())]
    exam.take_baseline(lambda: window("none"))
    for seed, expected in enumerate(["none", "bleed", "none"], 1):
        readings.append(exam.judge("monitor", window(expected, seed), monotonic() + seed))
    exam.recorder.close()
    return [reading.verdict for reading in readings]
