"""The C encoder, compiled, against the test vectors and our parser."""

import shutil
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stroke_eit import firmware_interface
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.protocols.hello import Hello
from stroke_eit.firmware_interface.protocols.wire import (
    START,
    Kind,
    Packets,
    Parser,
    frame_packet,
    packet,
)

SOURCE = Path(firmware_interface.__file__).with_name("c")
VECTORS = {
    name: bytes.fromhex(text) for name, text in tomllib.loads((SOURCE / "vectors.toml").read_text()).items()
}
HELLO_ID = int.from_bytes(VECTORS["hello_id"], "little")


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    program = tmp_path_factory.mktemp("c") / "firmware"
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-O2", f"-I{SOURCE}"]
    sources = [SOURCE / "stroke_eit.c", Path(__file__).with_name("c_firmware.c")]
    subprocess.run(["cc", *flags, *sources, "-o", program], check=True)
    return lambda heard, *arguments: subprocess.check_output([program, *arguments], input=heard)


def kinds(data):
    return [kind for kind, _ in Packets().feed(data)]


def test_python_writes_the_vectors():
    pattern = Pattern.from_quadruples(4, [0, 1], [1, 2], [2, 3], [3, 0], hz=10_000)
    assert packet(Kind.HELLO, Hello(pattern, np.full(2, 1e-4)).encode()) == VECTORS["hello"]
    assert frame_packet(HELLO_ID, 0, 1014, np.array([-0.0025, 0.5], "<f4")) == VECTORS["frame"]
    assert packet(Kind.START, START.pack(HELLO_ID, 2000)) == VECTORS["start"]
    assert (packet(Kind.QUERY), packet(Kind.STOP)) == (VECTORS["query"], VECTORS["stop"])


def test_c_writes_the_vectors(firmware):
    assert firmware(VECTORS["query"]) == 2 * VECTORS["hello"]
    assert firmware(VECTORS["start"]) == VECTORS["hello"] + VECTORS["frame"]


def test_c_states_a_layout_and_obeys_the_start_for_it(firmware, monkeypatch):
    monkeypatch.setenv("LAYOUT", "1")
    assert firmware(b"") == VECTORS["hello_with_layout"]
    parser = Parser()
    parser.feed(VECTORS["hello_with_layout"])
    (frame,) = parser.feed(firmware(packet(Kind.START, START.pack(parser.hello.id, 2000))))
    front, back, *_ = Layout.from_names(["Fpz", "Oz", "T7", "T8"]).places_mm
    expected = Layout([front, (-77, 5.5, -16), back, (0, 0, 0)], ["Fpz", "left", "Oz", "ear"], 3)
    assert (frame.pattern.layout, frame.volts[1]) == (expected, 0.5)


def test_c_drives_only_under_a_live_lease_for_its_own_hello(firmware):
    start = VECTORS["start"]
    assert kinds(firmware(packet(Kind.START, START.pack(HELLO_ID + 1, 2000)))) == [Kind.HELLO] * 2
    assert kinds(firmware(start + b"x" * 1998 + bytes(50))).count(Kind.FRAME) == 2
    assert kinds(firmware(start + VECTORS["stop"][1:] + bytes(50))).count(Kind.FRAME) == 1
    assert kinds(firmware(start[:5] + bytes([start[5] ^ 1]) + start[6:])) == [Kind.HELLO]


@given(st.binary(max_size=300))
def test_c_resynchronises_after_garbage(firmware, garbage):
    assert kinds(firmware(garbage + VECTORS["start"])) == [Kind.HELLO, Kind.FRAME]


@pytest.mark.parametrize("channels", [*range(27, 34), 1000])
@pytest.mark.parametrize("zeros", [0, 0.01, 1])
def test_our_parser_reads_long_complex_frames_from_c_across_a_clock_wrap(firmware, tmp_path, channels, zeros):
    random = np.random.default_rng(channels)
    volts = (
        (random.integers(1, 256, 8 * channels) * (random.random(8 * channels) >= zeros))
        .astype("u1")
        .tobytes()
    )
    (tmp_path / "volts").write_bytes(volts)
    parser = Parser()
    parser.feed(firmware(b"", tmp_path / "volts"))
    sent = firmware(packet(Kind.START, START.pack(parser.hello.id, 10)) + bytes(30), tmp_path / "volts")
    frames = [event for event in parser.feed(sent) if isinstance(event, Frame)]
    assert [frame.volts.tobytes() for frame in frames] == [volts] * 10
    assert frames[-1].seconds < frames[0].seconds
    assert frames[0].pattern.numbers == (1, 4, 3, 2)
    assert (parser.lost, parser.packets.damaged) == (0, 0)
