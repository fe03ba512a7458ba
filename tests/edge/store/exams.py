"""Exams made as the daemon makes them, without a port."""

from time import monotonic

from edge.daemon.sitting import Sitting
from edge.home import home
from tests.edge.daemon.rig import case
from tests.tanks import noisy


def window(expected, seed=0):
    return noisy(case(expected)[0], 4, snr_db=80, seed=seed)


def open_exam(note=""):
    return Sitting.first(home(), "tank", "onnxruntime", "unstated").next(note, None)


def stored_exam(note=""):
    """A scan, then a baseline and monitoring in which a bleed comes and goes. Returns its verdicts."""
    sitting = open_exam(note)
    readings = [sitting.judge("scan", window("ischemia"), monotonic())]
    sitting.take_baseline(lambda: window("none"))
    for seed, expected in enumerate(["none", "bleed", "none"], 1):
        readings.append(sitting.judge("monitor", window(expected, seed), monotonic() + seed))
    sitting.recorder.close()
    return [reading.verdict for reading in readings]
