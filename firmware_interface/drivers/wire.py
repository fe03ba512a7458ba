"""Front ends that speak our own protocol."""

import math
from time import monotonic

from stroke_eit.firmware_interface.drivers.base import Driver, Link
from stroke_eit.firmware_interface.drivers.serial_link import SerialLink
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.limit import check_current
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.firmware_interface.protocols.hello import Hello
from stroke_eit.firmware_interface.protocols.wire import START, Kind, Parser, packet

LEASE_MS = 2000
RENEW_SECONDS = 0.5


class WireDriver(Driver):
    """The firmware chooses the current and states it in its hello; we start only a hello that is lawful."""

    def __init__(self, profile: Profile, link: Link) -> None:
        super().__init__(profile, link)
        self._parser, self._due, self._start = Parser(), 0.0, b""
        self._stamp = math.inf

    def begin(self) -> None:
        while self.read(0):
            pass
        self._parser.restart()
        self._due, self._stamp = 0.0, math.inf
        self.keep_alive()

    def decode(self, data: bytes) -> list[Frame]:
        parser, frames = self._parser, []
        for event in parser.feed(data):
            if isinstance(event, Hello):
                check_current(event.pattern, event.amperes, self.profile.subject, "lower it in the firmware")
                self._start, self._due = packet(Kind.START, START.pack(event.id, LEASE_MS)), 0.0
            else:
                frames.append(event)
                self._time(event.seconds or 0.0)
        self.damaged, self.lost = parser.packets.damaged, parser.lost
        return frames

    def keep_alive(self) -> None:
        if monotonic() >= self._due:
            self._due = monotonic() + RENEW_SECONDS
            self.link.write(self._start if self._parser.hello else packet(Kind.QUERY))

    def end(self) -> None:
        self.link.write(packet(Kind.STOP))

    def _time(self, stamp: float) -> None:
        """No hello states the pace, so take the shortest step of the firmware's clock: a pause is no pace."""
        step, self._stamp = stamp - self._stamp, stamp
        if 0 < step < (self.frame_seconds or self.profile.timeout_seconds):
            self.frame_seconds, self.patience_seconds = step, self.profile.timeout_seconds + 2 * step


class UartDriver(WireDriver):
    def __init__(self, profile: Profile) -> None:
        super().__init__(profile, SerialLink(profile, default_baud=921_600))
