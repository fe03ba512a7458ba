"""100,000 frames through a real pseudo-terminal and the UART driver, with seeded damage on the way."""

import os
import random
import tty
from threading import Thread
from zlib import crc32

import numpy as np
import psutil

from stroke_eit.firmware_interface.drivers import open_driver
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.firmware_interface.protocols.wire import Hello, Kind, frame_packet, packet
from tests.firmware_interface.waiting import collect

FRAMES = 100_000
PATTERNS = Pattern.skip(16, hz=[10_000]), Pattern.skip(16, hz=[10_000], rotating=True)
HELLOS = [Hello(pattern, np.full(208, 1e-4)).encode() for pattern in PATTERNS]
RAMP = np.linspace(-1, 1, 208, dtype="<f4")


def which_hello(index):
    return index // 1000 % 2


def values(index):
    return RAMP * np.float32(index + 1)


def damage(data, chance):
    """Spoils the inside of a packet; its neighbours must survive."""
    at = chance.randrange(2, len(data) - 1)
    return chance.choice([
        data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :],
        data[:at] + data[at + chance.randint(1, 40) :] if at < len(data) - 41 else data[:at],
        data[:at] + chance.randbytes(chance.randint(1, 40)) + data[at:],
    ])  # fmt: skip


def transmit(port, intact):
    """The pattern changes every 1000 frames, and the hello is repeated every 100."""
    chance, announced = random.Random(0), None
    for index in range(FRAMES + 1):
        hello, data = HELLOS[which_hello(index)], b""
        if index % 100 == 0:
            data = packet(Kind.HELLO, hello)
            if index % FRAMES and chance.random() < 0.2:
                data = damage(data, chance)
            else:
                announced = hello
        frame = frame_packet(crc32(hello), index, index, values(index))
        if index % FRAMES and chance.random() < 0.05:
            frame = damage(frame, chance)
        else:
            intact[index] = announced is hello
        announced = announced if announced is hello else None
        port.write(data + frame + (chance.randbytes(30) if chance.random() < 0.01 else b""))
    port.flush()


def test_no_damaged_frame_is_delivered_and_every_intact_one_is():
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    intact, delivered, memory = np.zeros(FRAMES + 1, bool), np.zeros(FRAMES + 1, int), []
    profile = Profile(port=os.ttyname(theirs), timeout_seconds=60)
    with os.fdopen(ours, "wb") as port, os.fdopen(theirs), open_driver(profile) as driver:
        driver.start()
        Thread(target=transmit, args=(port, intact), daemon=True).start()
        while not delivered[FRAMES]:
            for frame in collect(driver, 1):
                index = round(frame.seconds * 1e3)
                assert frame.volts.tobytes() == values(index).tobytes()
                assert frame.pattern == PATTERNS[which_hello(index)]
                delivered[index] += 1
                if index % 1000 == 0:
                    memory.append(psutil.Process().memory_info().rss)
    assert np.array_equal(delivered, intact)
    assert 0.9 * FRAMES < intact.sum() < 0.95 * FRAMES
    assert driver.lost == FRAMES + 1 - intact.sum()
    assert max(memory[5:]) - memory[5] < 8e6  # the stream is 85 MB
