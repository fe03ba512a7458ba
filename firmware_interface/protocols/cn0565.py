"""The text firmware of Analog Devices' CN0565: one command a line, and replies that begin with `!`."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MEASURE, STOP = b"V\n", b"O\n"
VOLTS_PEAK_TO_PEAK = 0.6
"""The firmware sets the DAC to 300 mV, and the excitation buffer doubles it. No command changes either."""
READING_SECONDS = 0.05
STOPPED, CONFIGURED, REFUSED = b"!O", b"!C OK", b"!CMD C ERROR"
IIO_REFUSAL = b"-22"
"""The other firmware, an IIO server, answers a line that it does not know with -EINVAL."""
MAX_LINE = 1 << 14
VALUES = re.compile(rb"!V ((?:[0-9a-f]{1,8},)*[0-9a-f]{1,8}),?")


def configure(kilohertz: int, electrodes: int, drive_gap: int, sense_gap: int) -> bytes:
    """`Z` asks for complex ohms; raw counts would leave the current of a voltage drive unknown."""
    return f"C {kilohertz},{electrodes},{drive_gap},{sense_gap},0,Z\n".encode()


@dataclass(frozen=True, eq=False)
class Sweep:
    ohms: NDArray[np.complex64] | None
    """None where the line was damaged."""


class Parser:
    """Gives each sweep, and the text of every other line."""

    def __init__(self) -> None:
        self._held = b""

    def feed(self, data: bytes) -> list[Sweep | bytes]:
        *lines, rest = (self._held + data).split(b"\n")
        self._held = rest[: MAX_LINE + 1]
        return [_reply(line) for line in lines if line.strip()]


def _reply(line: bytes) -> Sweep | bytes:
    if not line.lstrip().startswith(b"!V"):
        return line[:80].strip()
    match = VALUES.fullmatch(line.strip()) if len(line) <= MAX_LINE else None
    words = [int(word, 16) for word in match[1].split(b",")] if match else []
    return Sweep(np.array(words, np.uint32).view(np.complex64) if words and len(words) % 2 == 0 else None)
