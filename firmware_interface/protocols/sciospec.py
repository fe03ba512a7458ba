"""Sciospec EIT: messages are `tag, length, payload, tag`, big-endian, with no escaping or checksum."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import MAX_CHANNELS
from stroke_eit.firmware_interface.single_ended import SingleEnded, pair_currents

STATUS, SETUP, OUTPUT, MEASURE = 0x18, 0xB0, 0xB2, 0xB4
CLEAR, BURST, RATE, FREQUENCIES, CURRENT, INJECTION = range(1, 7)
MODE, GAIN, SWITCHES, RANGE = 0x08, 0x09, 0x0C, 0x0D
BOOTED, DONE = 0x04, 0x83
REFUSALS = {0x01: "bad syntax", 0x02: "it came incomplete", 0x81: "not carried out", 0x82: "unknown command"}
GROUP = 16
READING = struct.Struct(">BBBHI128s")  # group from 1, source, sink, frequency row from 0, ms, potentials
LENGTHS = {STATUS: 1, MEASURE: READING.size}
OPENINGS = {b"", bytes([STATUS]), bytes([MEASURE])}

Pair = tuple[int, int]


def message(tag: int, layout: str, *values: object) -> bytes:
    payload = struct.pack(f">{layout}", *values)
    return bytes([tag, len(payload), *payload, tag])


START, STOP = message(MEASURE, "B", 1), message(MEASURE, "B", 0)


def sweep_seconds(injections: int, hz: Sequence[float]) -> float:
    """The least time that a frame takes: switching, then at each frequency a period or 208 microseconds."""
    return injections * (651e-6 + sum(42e-6 + max(1 / each, 208e-6) for each in hz))


def setup_commands(
    pairs: Sequence[Pair], hz: Sequence[float], amperes: float, frames_per_second: float, burst: int
) -> list[bytes]:
    """In the order that the vendor's software uses. `hz` must be evenly spaced and rising."""
    return [
        message(SETUP, "B", CLEAR),
        message(SETUP, "BH", BURST, burst),
        message(SETUP, "Bd", CURRENT, amperes),
        message(SETUP, "BB", RANGE, 2),  # +-5 V
        message(SETUP, "BBB", GAIN, 1, 0),  # 1
        message(SETUP, "BBB", MODE, 1, 1),  # single-ended
        message(SETUP, "BB", SWITCHES, 1),  # reed relays
        message(SETUP, "Bf", RATE, frames_per_second),
        message(SETUP, "BffHB", FREQUENCIES, hz[0], hz[-1], len(hz), 0),
        *(message(SETUP, "BBB", INJECTION, *pair) for pair in pairs),
        *(message(OUTPUT, "BB", field, 1) for field in (1, 3, 2)),  # electrodes, time and frequency row
    ]


@dataclass(frozen=True, slots=True)
class Status:
    code: int


@dataclass(frozen=True, slots=True)
class Potentials:
    """The complex potentials of one group of 16 inputs, during one injection at one frequency."""

    group: int
    pair: Pair
    row: int
    ms: int
    potentials: bytes


class Parser:
    """Finds messages by their length and closing tag, and counts the stretches that fit neither kind."""

    def __init__(self) -> None:
        self.damaged = 0
        self._held, self._in_step = b"", True

    def feed(self, data: bytes) -> list[Status | Potentials]:
        data, at = self._held + data, 0
        messages: list[Status | Potentials] = []
        while at + 1 < len(data):
            tag, length = data[at], data[at + 1]
            end = at + length + 2
            if LENGTHS.get(tag) == length and end >= len(data):
                break
            # A message that lost a byte ends on its successor's opening tag, so look one byte further.
            if LENGTHS.get(tag) != length or data[end] != tag or data[end + 1 : end + 2] not in OPENINGS:
                self.damaged += self._in_step
                at, self._in_step = at + 1, False
                continue
            if tag == STATUS:
                messages.append(Status(data[at + 2]))
            else:
                group, source, sink, row, ms, potentials = READING.unpack_from(data, at + 2)
                messages.append(Potentials(group, (source, sink), row, ms, potentials))
            at, self._in_step = end + 1, True
        self._held = data[at:]
        return messages


class Assembler:
    """Gathers readings into frames. The stream marks no frames, so one with a gap is dropped whole."""

    def __init__(
        self,
        pairs: Sequence[Pair],
        hz: Sequence[float],
        amperes: float,
        electrodes: int,
        reference: int | None = None,
    ) -> None:
        if len(pairs) * len(hz) * (electrodes - 2) > MAX_CHANNELS:
            raise InputError(f"its injections and frequencies make more than {MAX_CHANNELS} channels")
        currents = pair_currents(pairs, amperes, electrodes).repeat(len(hz), axis=0)
        self.channels = SingleEnded(currents, tuple(hz) * len(pairs), reference)
        self.lost = 0
        self._rows = len(currents)
        groups = range(1, -(-electrodes // GROUP) + 1)
        self._slots = dict.fromkeys(
            (pair, row, group) for pair in pairs for row in range(len(hz)) for group in groups
        )
        self._first = next(iter(self._slots))
        self._held: dict[tuple[Pair, int, int], Potentials] = {}

    def restart(self) -> None:
        self._held = {}

    def is_last(self, reading: Potentials) -> bool:
        return (reading.pair, reading.row, reading.group) == next(reversed(self._slots))

    def add(self, reading: Potentials) -> Frame | None:
        slot = reading.pair, reading.row, reading.group
        if slot not in self._slots:  # a unit sends all of its groups, whether or not they are in use
            return None
        if self._held and (slot == self._first or slot in self._held):
            self.lost += 1
            self._held = {}
        self._held[slot] = reading
        if len(self._held) < len(self._slots):
            return None
        held, self._held = self._held, {}
        potentials = np.frombuffer(b"".join(held[slot].potentials for slot in self._slots), ">c8")
        return self.channels.frame(potentials.reshape(self._rows, -1), held[self._first].ms / 1e3)
