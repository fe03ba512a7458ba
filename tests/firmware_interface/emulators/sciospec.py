"""A Sciospec EIT device, as far as public captures and host software show it."""

import math
import struct

import numpy as np

from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.protocols import sciospec
from stroke_eit.firmware_interface.protocols.sciospec import GROUP, MEASURE, READING, SETUP, STATUS, message

CLIPPED_VOLTS = 1.26
NOT_CARRIED_OUT, UNKNOWN = 0x81, 0x82


class SciospecFirmware:
    """Gives potentials whose differences are the subject's channels, and clips the driven electrodes.

    The subject must hold each commanded injection, with sensing pairs that join the undriven electrodes.
    """

    def __init__(self) -> None:
        self.amperes = 0.01
        """The commanded current. It starts high, as an earlier user may have left it."""
        self._held, self._burst, self._left, self._ms = b"", 0, 0.0, 0
        self._pairs: list[sciospec.Pair] = []
        self._rows, self._unsent = 1, b""
        self.frame_seconds = 0.05
        self.started_at: list[float] = []
        """The current of each burst."""

    @property
    def driving(self) -> bool:
        return self._left > 0

    def boot(self, report: bytes = message(STATUS, "B", 0x04)) -> None:
        """Come up with settings that an earlier user saved: a large current, and no end to a burst."""
        self.amperes, self._burst, self._left, self._unsent = 0.01, 0, 0, report

    def hear(self, data: bytes, subject: Frame) -> bytes:
        self._held, reply, self._unsent = self._held + data, self._unsent, b""
        while len(self._held) > 1 and len(self._held) >= (size := self._held[1] + 3):
            command, self._held = self._held[:size], self._held[size:]
            reply += message(STATUS, "B", self._obey(command, subject))
        return reply

    def measure(self, subject: Frame) -> bytes:
        self._left, self._ms, messages = self._left - 1, self._ms + 50, []
        for pair in self._pairs:
            for row in range(self._rows):
                potentials = self._potentials(subject, pair, row).astype(">c8").reshape(-1, GROUP)
                messages += [
                    message(MEASURE, READING.format[1:], group, *pair, row, self._ms, values.tobytes())
                    for group, values in enumerate(potentials, 1)
                ]
        return b"".join(messages)

    def _obey(self, command: bytes, subject: Frame) -> int:
        tag, option, value = command[0], command[2], command[3:-1]
        match tag, option:
            case sciospec.MEASURE, _:
                self._left, self._ms = (self._burst or math.inf) if option else 0, 0
                self.started_at += [self.amperes] * option
            case sciospec.SETUP, sciospec.CLEAR:
                self._pairs = []
            case sciospec.SETUP, sciospec.BURST:
                (self._burst,) = struct.unpack(">H", value)
            case sciospec.SETUP, sciospec.RATE:
                self.frame_seconds = 1 / struct.unpack(">f", value)[0]
            case sciospec.SETUP, sciospec.CURRENT:
                (self.amperes,) = struct.unpack(">d", value)
            case sciospec.SETUP, sciospec.FREQUENCIES:
                self._rows = struct.unpack(">ffHB", value)[2]
            case sciospec.SETUP, sciospec.INJECTION:
                if max(value) > subject.pattern.electrodes:
                    return NOT_CARRIED_OUT
                self._pairs.append((value[0], value[1]))
        return sciospec.DONE if tag in (SETUP, sciospec.OUTPUT, MEASURE) else UNKNOWN

    def _potentials(self, subject: Frame, pair: sciospec.Pair, row: int) -> np.ndarray:
        pattern, source, sink = subject.pattern, pair[0] - 1, pair[1] - 1
        chosen = (pattern.currents[:, source] == 1) & (pattern.currents[:, sink] == -1)
        chosen &= (
            (pattern.hz == pattern.frequencies[row]) & ~pattern.senses_driven & np.isfinite(subject.volts)
        )
        volts = (subject.volts / subject.amperes * self.amperes)[chosen]
        potentials = np.zeros(64 if pattern.electrodes <= 64 else 128, complex)
        potentials[: pattern.electrodes] = np.linalg.lstsq(pattern.sensing[chosen], volts, rcond=None)[0]
        potentials[np.flatnonzero(~pattern.sensing[chosen].any(axis=0))] = np.nan
        potentials[[source, sink]] = CLIPPED_VOLTS, -CLIPPED_VOLTS
        return potentials
