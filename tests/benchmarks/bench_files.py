"""Frames off the wire and off the disk, beside the plain ways of doing the same."""

import csv
import struct
import tempfile
import tracemalloc
from collections import deque
from functools import partial
from pathlib import Path
from time import process_time
from zlib import crc32

import numpy as np
from cobs import cobs

from stroke_eit.firmware_interface.files import read, write
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.protocols.wire import Hello, Kind, Parser, frame_packet, packet
from tests.benchmarks.timing import Result, compare
from tests.firmware_interface.subjects import disc

RANDOM = np.random.default_rng(0)


def noisy(subject, count):
    for _ in range(count):
        volts = subject.volts * RANDOM.normal(1, 1e-4, subject.pattern.channels)
        yield Frame(subject.pattern, volts.astype(np.float32), subject.amperes)


def wire():
    subject = disc(Pattern.skip(32, hz=[10_000]))
    hello, parser = Hello(subject.pattern, np.full(928, 1e-4)).encode(), Parser()
    parser.feed(packet(Kind.HELLO, hello))

    def with_struct(data):
        contents = [cobs.decode(encoded) for encoded in data.split(b"\0") if encoded]
        intact = [each for each in contents if crc32(each[:-4]) == int.from_bytes(each[-4:], "little")]
        return [np.array(struct.unpack_from("<928f", each, 14)) for each in intact]

    def one_second():
        frames = enumerate(noisy(subject, 100))
        return b"".join(frame_packet(crc32(hello), n, n, frame.volts) for n, frame in frames)

    return compare(
        "Parse 100 frames of 32 electrodes", parser.feed, "cobs, zlib and struct", with_struct, one_second
    )


def once(job):
    """Seconds, then peak megabytes in a second run, since tracing slows it."""
    start = process_time()
    job()
    seconds = process_time() - start
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def beside(name, ours, baseline_name, baseline):
    (seconds, megabytes), (their_seconds, their_megabytes) = once(ours), once(baseline)
    return Result(name, seconds, baseline_name, their_seconds, megabytes, their_megabytes)


def through(path):
    deque(read(path), maxlen=1)


def with_csv_module(path):
    with path.open() as file:
        rows = csv.reader(file)
        next(rows)
        deque((list(map(float, row)) for row in rows), maxlen=208)


def run():
    yield wire()
    with tempfile.TemporaryDirectory() as name:
        write(table := Path(name, "a.csv"), noisy(disc(), 4000))
        ours, theirs = partial(through, table), partial(with_csv_module, table)
        yield beside("Read a CSV of 4,000 frames", ours, "the csv module, row by row", theirs)
