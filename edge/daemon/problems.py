"""What is wrong with the device, once for whoever set it up and once for whoever operates it."""

from typing import NamedTuple

from stroke_eit.edge.store.faults import DiskFull
from stroke_eit.errors import CurrentLimitError, DriverError, SetupError, StrokeEitError

ASK = "Tell whoever set up this device."


class Problem(NamedTuple):
    detail: str
    """For the log and `/api/health`. It may name files and settings."""
    words: str
    """For the page."""


NO_FRAMES = Problem("no frames are arriving", "No signal is arriving. Check the front end's cable and power.")
REMOVED = Problem(
    "files of the open exam were removed: recording goes on, but what they held is lost",
    "Someone removed part of this exam from the device. Recording goes on.",
)


def front_end(fault: DriverError) -> Problem:
    if isinstance(fault, CurrentLimitError):
        return Problem(str(fault), f"The front end would pass too much current, so it stays off. {ASK}")
    if isinstance(fault, SetupError):
        return Problem(str(fault), f"The front end does not fit this device's settings. {ASK}")
    return Problem(str(fault), "The front end does not answer. Check its cable and power.")


def broken_stream(window: int) -> Problem:
    return Problem(
        f"the stream keeps breaking, or changing its pattern, before {window} frames are in",
        "The signal keeps breaking off. Check the front end's cable.",
    )


def not_recording(fault: StrokeEitError) -> Problem:
    full = isinstance(fault, DiskFull)
    cause = "The device is full: export and delete old exams." if full else f"Its storage fails. {ASK}"
    return Problem(f"NOT RECORDING: {fault}", f"Nothing is being recorded. {cause}")


def refused_baseline(cause: str, old_one_stays: bool) -> Problem:
    stays = " The old one is still in use." * old_one_stays
    return Problem(f"the baseline was not taken: {cause}", f"The baseline was not taken: {cause}.{stays}")


def indicator(fault: str) -> Problem:
    return Problem(fault, f"The device's light or buzzer does not work. {ASK}")


def output(fault: str) -> Problem:
    return Problem(
        f"verdicts are being left out of the standard output: {fault}",
        f"The program that follows this device misses verdicts. {ASK}",
    )
