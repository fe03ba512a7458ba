"""A front end that speaks our protocol, and behaves as docs/protocol.md asks of firmware."""

import math
from time import monotonic
from zlib import crc32

import numpy as np

from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.limit import share_of_limit
from stroke_eit.firmware_interface.protocols.hello import COMPLEX, EMULATED, UNSCALED, Hello
from stroke_eit.firmware_interface.protocols.wire import START, Kind, Packets, frame_packet, packet


class WireFirmware:
    """Sends a subject's ohms at a current that it states in its hello.

    If `lawful`, a recording's current is lowered to the patient limit, so that any host accepts it.
    If `unasked`, it streams from the outset, with a hello before each frame, until a host takes charge.
    """

    frame_seconds = 0.05

    def __init__(self, *, lawful: bool = True, unasked: bool = False) -> None:
        self._lawful, self._until = lawful, math.inf if unasked else 0.0
        self._packets, self._sequence, self._born = Packets(), 0, monotonic()
        self._hello: Hello | None = None
        self._hello_id, self._greeting = 0, b""

    @property
    def driving(self) -> bool:
        return monotonic() < self._until

    def hear(self, data: bytes, subject: Frame) -> bytes:
        known = self._hello
        greet = self._describe(subject) is not known and known is not None
        for kind, body in self._packets.feed(data):
            if kind == Kind.START and len(body) == START.size:
                hello_id, milliseconds = START.unpack(body)
                self._until = monotonic() + milliseconds / 1e3 if hello_id == self._hello_id else 0.0
                greet |= hello_id != self._hello_id
            elif kind == Kind.STOP:
                self._until = 0.0
            greet |= kind == Kind.QUERY
        return self._greeting if greet else b""

    def measure(self, subject: Frame) -> bytes:
        hello = self._describe(subject)
        with np.errstate(all="ignore"):
            values = (subject.volts * (hello.amperes / subject.amperes)).astype(hello.number_type)
        self._sequence += 1
        frame = frame_packet(self._hello_id, self._sequence, int(1e3 * (monotonic() - self._born)), values)
        return self._greeting + frame if self._until == math.inf else frame

    def _describe(self, subject: Frame) -> Hello:
        """The hello for this subject. A new one ends the lease, which was granted to the old one."""
        flags = EMULATED | COMPLEX * np.iscomplexobj(subject.volts) | UNSCALED * (not subject.current_stated)
        if self._hello is None or (self._hello.pattern, self._hello.flags) != (subject.pattern, flags):
            amperes = np.broadcast_to(subject.amperes, subject.pattern.channels)
            if self._lawful:
                amperes = amperes / np.maximum(share_of_limit(subject.pattern, amperes), 1)
            self._hello = Hello(subject.pattern, amperes, flags)
            body = self._hello.encode()
            self._hello_id, self._greeting = crc32(body), packet(Kind.HELLO, body)
            if self._until < math.inf:
                self._until = 0.0
        return self._hello
