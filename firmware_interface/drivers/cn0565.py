"""Analog Devices' CN0565 with its text firmware."""

import math
from time import monotonic

import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import CurrentLimitError, SetupError
from stroke_eit.firmware_interface.drivers.base import TICK_SECONDS, Driver
from stroke_eit.firmware_interface.drivers.serial_link import SerialLink
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.limit import check_current
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.firmware_interface.protocols import cn0565
from stroke_eit.firmware_interface.protocols.cn0565 import Parser, Sweep

VOLTS_RMS = cn0565.VOLTS_PEAK_TO_PEAK / (2 * math.sqrt(2))
REPEAT_SECONDS = 1.0


class Cn0565Driver(Driver):
    """Each command measures one sweep at one frequency, after which the current stops by itself."""

    def __init__(self, profile: Profile) -> None:
        hz = profile.hz or (10_000.0,)
        electrodes = profile.electrode_count() or 16
        sense_skip = profile.skip if profile.sense_skip is None else profile.sense_skip
        if profile.injections or profile.reference_electrode is not None:
            raise SetupError("a CN0565 takes only skip and sense_skip, not injections or reference_electrode")
        if electrodes not in (8, 16) or max(profile.skip, sense_skip) > electrodes - 2:
            raise SetupError("a CN0565 has 8 or 16 electrodes, and skips at most two fewer")
        if any(each % 1000 or each > 200_000 for each in hz):
            raise SetupError("for a CN0565, hz in the profile must be whole kilohertz, up to 200000")
        self._pattern = Pattern.skip(electrodes, profile.skip, sense_skip=sense_skip, hz=hz)
        _check_voltage_drive(self._pattern, profile)
        sweeps_seconds = cn0565.READING_SECONDS * self._pattern.channels
        super().__init__(profile, SerialLink(profile, default_baud=230_400), sweeps_seconds)
        self._commands = [
            cn0565.configure(int(each / 1000), electrodes, profile.skip + 1, sense_skip + 1) for each in hz
        ]
        self._sweeps: list[NDArray[np.complex64]] = []
        self._parser, self._due = Parser(), 0.0

    def begin(self) -> None:
        self._parser, due = Parser(), 0.0
        replies: list[Sweep | bytes] = []
        while cn0565.STOPPED not in replies:
            if cn0565.IIO_REFUSAL in replies:
                raise SetupError(
                    "this CN0565 runs the IIO firmware, which stroke-eit cannot use: flash the text "
                    "firmware, fw_eit_ad5940, which `make EXAMPLE=eit` builds in no-OS's projects/cn0565"
                )
            if monotonic() >= due:  # again and again, as opening the port may have reset the board
                due = monotonic() + REPEAT_SECONDS
                self.link.write(cn0565.STOP)
            replies = self._parser.feed(self.read(TICK_SECONDS))
        self._sweeps, self._due = [], 0.0

    def decode(self, data: bytes) -> list[Frame]:
        frames = []
        for reply in self._parser.feed(data):
            if isinstance(reply, Sweep):
                frames += self._add(reply.ohms)
                self._due = 0.0
            elif (
                reply == cn0565.CONFIGURED and self._due
            ):  # otherwise it answers a repeat for the last frequency
                self.link.write(cn0565.MEASURE)
            elif reply == cn0565.REFUSED:
                raise SetupError(
                    "the CN0565 refused its settings: check electrodes, skip and hz in the profile"
                )
        return frames

    def keep_alive(self) -> None:
        """Ask for the next sweep, and again in case a reply was lost. A busy firmware ignores repeats."""
        if monotonic() >= self._due:
            self._due = monotonic() + REPEAT_SECONDS
            self.link.write(self._commands[len(self._sweeps)])

    def end(self) -> None:
        self.link.write(cn0565.STOP)

    def _add(self, ohms: NDArray[np.complex64] | None) -> list[Frame]:
        if ohms is None or len(ohms) * len(self._commands) != self._pattern.channels:
            self._sweeps, self.damaged, self.lost = [], self.damaged + 1, self.lost + 1
            return []
        self._sweeps.append(ohms)
        if len(self._sweeps) < len(self._commands):
            return []
        sweeps, self._sweeps = self._sweeps, []
        # The firmware reports only ohms, so the frame's current is nominal.
        amperes = self.profile.amperes_rms
        with np.errstate(invalid="ignore"):
            return [Frame(self._pattern, np.concatenate(sweeps) * amperes, amperes)]


def _check_voltage_drive(pattern: Pattern, profile: Profile) -> None:
    if profile.lowest_load_ohms:
        remedy = "raise hz, or add series resistance and raise lowest_load_ohms"
        check_current(pattern, VOLTS_RMS / profile.lowest_load_ohms, profile.subject, remedy)
    elif profile.subject != "phantom":
        raise CurrentLimitError(
            "a CN0565 drives a voltage, so only the load bounds its current: in the profile, set "
            "lowest_load_ohms to the resistance that is always in series, or, for a tank and no head model, "
            'subject = "phantom"'
        )
