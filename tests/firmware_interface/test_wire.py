import struct
from zlib import crc32

import numpy as np
import pytest
from cobs import cobs as library
from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.errors import SetupError
from stroke_eit.firmware_interface.cap import cap_pattern
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.protocols import cobs, wire
from stroke_eit.firmware_interface.protocols.hello import COMPLEX, UNSCALED, Hello
from stroke_eit.firmware_interface.protocols.wire import Kind, Packets, Parser, frame_packet, packet
from tests.firmware_interface.subjects import disc

SUBJECT = disc(Pattern.skip(8, hz=[1000]))


def stream(frame, sequences=(0,)):
    """The packets of a hello and its frames."""
    amperes = np.broadcast_to(frame.amperes, frame.pattern.channels)
    hello = Hello(frame.pattern, amperes, COMPLEX * np.iscomplexobj(frame.volts))
    body, values = hello.encode(), frame.volts.astype(hello.number_type)
    return [packet(Kind.HELLO, body), *(frame_packet(crc32(body), n, 50 * n, values) for n in sequences)]


def frames_in(*pieces, parser=None):
    parser = parser or Parser()
    return [event for piece in pieces for event in parser.feed(piece) if isinstance(event, Frame)]


def assert_crosses_unchanged(frame):
    (received,) = frames_in(*stream(frame))
    for name in ("currents", "sensing", "hz", "numbers"):
        np.testing.assert_allclose(getattr(received.pattern, name), getattr(frame.pattern, name), atol=1e-6)
    np.testing.assert_allclose(received.amperes, frame.amperes, rtol=1e-6)
    np.testing.assert_allclose(received.volts, frame.volts, rtol=1e-6)


@given(st.integers(0, 2**32), st.integers(5, 128), st.booleans())
def test_a_hello_describes_any_pattern(seed, electrodes, is_complex):
    random = np.random.default_rng(seed)
    currents = random.normal(0, 1e-4, (6, electrodes))
    currents[:3] = np.diff(np.eye(electrodes)[random.permutation(electrodes)[:4]], axis=0) * 1e-3
    plus = random.integers(electrodes, size=40)
    minus = (plus + random.integers(1, electrodes, 40)) % electrodes
    balanced, hz = currents - currents.mean(axis=1, keepdims=True), random.choice([0, 25, 1333.3], 40)
    pattern, amperes = Pattern.from_currents(balanced, random.integers(6, size=40), plus, minus, hz)
    volts = random.normal(size=40) * (1 + 1j if is_complex else 1)
    assert_crosses_unchanged(
        Frame(pattern.placed((random.permutation(electrodes) + 1).tolist()), volts, amperes)
    )


@pytest.mark.parametrize("name", ["kit4/datamat_1_1.mat", "ktc2023/data1.mat", "act3_rpi/ACT2000r.txt"])
def test_measured_patterns_cross_the_wire(data, name):
    assert_crosses_unchanged(next(read(data / name)))


@pytest.mark.parametrize("seed", range(4))
def test_a_layout_crosses_the_wire(seed):
    random = np.random.default_rng(seed)
    names = [f"Élektrode {k}" for k in range(33)] if seed % 2 else ()
    layout = Layout(
        random.choice([-1, 1], (33, 3)) * random.uniform(20, 90, (33, 3)), names, [32, None][seed // 2]
    )
    pattern = cap_pattern([100]).with_layout(layout).placed((random.permutation(33) + 1).tolist())
    (received,) = frames_in(*stream(disc(pattern)))
    assert received.pattern.layout == pattern.layout
    assert_crosses_unchanged(disc(pattern))


def test_real_firmware_must_state_its_current():
    with pytest.raises(SetupError, match="only an emulator"):
        Hello.decode(Hello(SUBJECT.pattern, np.full(40, 1e-4), UNSCALED).encode())


@given(st.lists(st.sampled_from([0, 1, 2, 253, 254, 255, 507, 508, 509]), max_size=5), st.binary(max_size=9))
def test_our_byte_stuffing_agrees_with_the_library(runs, garbage):
    content = b"\0".join(b"\xff" * run for run in runs)
    assert library.decode(cobs.encode(content)) == cobs.decode(library.encode(content)) == content
    assert cobs.decode(cobs.encode(content)) == content
    try:
        expected = library.decode(garbage := garbage.replace(b"\0", b"\1"))
    except library.DecodeError:
        expected = b""
    assert cobs.decode(garbage) == expected


@given(st.integers(1, 300), st.binary(max_size=50))
def test_neither_the_size_of_pieces_nor_garbage_between_packets_matters(size, garbage):
    data = garbage + garbage.join(stream(SUBJECT, range(3))) + garbage
    frames = frames_in(*(data[start : start + size] for start in range(0, len(data), size)))
    assert [frame.seconds for frame in frames] == [0, 0.05, 0.1]


def test_no_single_flipped_bit_gets_through_or_harms_the_next_frame():
    hello, first, second = stream(SUBJECT, range(2))
    parser = Parser()
    parser.feed(hello)
    for bit in range(8, 8 * len(first) - 8):
        damaged = bytearray(first)
        damaged[bit // 8] ^= 1 << bit % 8
        assert [frame.seconds for frame in frames_in(bytes(damaged), second, parser=parser)] == [0.05]


@pytest.mark.parametrize("fate", [lambda hello: b"", lambda hello: hello[:20] + hello[21:]])
def test_values_are_never_paired_with_the_hello_before_a_lost_one(fate):
    rotating = disc(Pattern.skip(8, hz=[1000], rotating=True))
    hello, frame = stream(rotating)
    parser = Parser()
    assert len(frames_in(*stream(SUBJECT), fate(hello), frame, parser=parser)) == 1
    assert parser.hello is None
    assert frames_in(hello, frame, parser=parser)[0].pattern == rotating.pattern


@pytest.mark.parametrize(
    ("sequences", "lost"),
    [([5, 6, 9], 2), ([2**32 - 1, 0, 1], 0), ([2**32 - 1, 1], 1), ([900, 0], 0), ([7, 7], 0)],
)
def test_only_a_step_forward_counts_as_loss_and_every_frame_is_delivered(sequences, lost):
    parser = Parser()
    assert len(frames_in(*stream(SUBJECT, sequences), parser=parser)) == len(sequences)
    assert parser.lost == lost


def test_an_endless_packet_is_dropped_in_bounded_memory():
    packets = Packets()
    packets.feed(b"\0")
    for _ in range(5):
        packets.feed(b"x" * wire.MAX_PACKET)
        assert len(packets._held) <= wire.MAX_PACKET
    assert packets.feed(packet(Kind.STOP)) == [(Kind.STOP, b"")]
    assert packets.damaged == 1


def test_a_newer_version_is_refused():
    content = bytes([3, Kind.HELLO])
    with pytest.raises(SetupError, match="speaks version 3"):
        Parser().feed(b"\0" + cobs.encode(content + struct.pack("<I", crc32(content))) + b"\0")


@pytest.mark.parametrize(
    ("injection", "words"),
    [
        (struct.pack("<fBHBfBfBB", 1e3, 2, 1, 1, 1e-4, 2, 1e-4, 3, 4), "as much current must leave"),
        (struct.pack("<fBHBfBfBB", 1e3, 2, 1, 1, np.nan, 2, -1e-4, 3, 4), "finite"),
        (struct.pack("<fBHBfBfBB", 1e3, 2, 1, 0, 1e-4, 2, -1e-4, 3, 4), "each electrode only once"),
        (struct.pack("<fBHBfBfBB", 1e3, 2, 1, 1, 1e-4, 2, -1e-4, 3, 5), "among electrodes 1 to 4"),
        (struct.pack("<fBH", 1e3, 2, 60_000), "hello is wrong"),
    ],
)
def test_a_firmwares_mistake_in_its_hello_is_named(injection, words):
    with pytest.raises(SetupError, match=words):
        Parser().feed(packet(Kind.HELLO, bytes([0, 4, 1, 2, 3, 4]) + injection))


def test_a_frame_of_the_wrong_length_is_the_firmwares_mistake():
    parser = Parser()
    parser.feed(stream(SUBJECT)[0])
    with pytest.raises(SetupError, match="has 8 bytes of values, but its hello promises 160"):
        parser.feed(frame_packet(parser.hello.id, 0, 0, np.zeros(2, "<f4")))


def test_a_floating_spi_line_carries_nothing():
    assert wire.spi_payload(b"\xff" * wire.SPI_BLOCK) == wire.spi_payload(bytes(wire.SPI_BLOCK)) == b""
