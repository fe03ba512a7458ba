"""A CN0565's text firmware, as far as its published source shows it."""

import re

import numpy as np

from stroke_eit.firmware_interface.frame import Frame

CONFIGURE = re.compile(rb"C (\d+),(8|16),\d+,\d+,\d+,Z")
READINGS_A_SECOND = 20


class Cn0565Firmware:
    """Sends the subject's channels at the configured frequency, which must be in the firmware's order."""

    def __init__(self) -> None:
        self.driving = False
        self._held, self._hz = b"", 0.0
        self.frame_seconds = 0.0

    def hear(self, data: bytes, subject: Frame) -> bytes:
        *lines, self._held = (self._held + data).split(b"\n")
        return b"".join(self._obey(line, subject) for line in lines)

    def measure(self, subject: Frame) -> bytes:
        self.driving = False
        ohms = (subject.volts / subject.amperes)[subject.pattern.hz == self._hz].astype(np.complex64)
        return b"!V " + b",".join(b"%x" % word for word in ohms.view(np.uint32).tolist()) + b"\n"

    def _obey(self, line: bytes, subject: Frame) -> bytes:
        if line == b"O":
            self.driving = False
            return b"\n!O \n"
        if self.driving:
            return b""
        if line == b"V":
            self.driving = bool(self._hz)
            return b"!CMD V OK\n" if self._hz else b"!Send C Command first to configure!\n"
        settings = CONFIGURE.fullmatch(line)
        if not settings or int(settings[2]) != subject.pattern.electrodes:
            return b"!CMD C ERROR\n"
        self._hz = 1e3 * int(settings[1])
        self.frame_seconds = np.count_nonzero(subject.pattern.hz == self._hz) / READINGS_A_SECOND
        return b"!CMD C OK\n!C OK\n"


class IioFirmware(Cn0565Firmware):
    """The board's other firmware, which knows none of the text commands."""

    def _obey(self, line: bytes, subject: Frame) -> bytes:
        return b"-22\n"
