import random
import resource
import signal
import struct
import subprocess
import sys
import tracemalloc
from zlib import crc32

import numpy as np
import pytest

from stroke_eit.errors import InputError, OutputError
from stroke_eit.firmware_interface import recording
from stroke_eit.firmware_interface.cap import cap_pattern
from stroke_eit.firmware_interface.files import read, write
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.recording import RecordingWriter
from tests.firmware_interface.subjects import disc

SMALL = Pattern.skip(5, hz=[1000])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "exam.seit"


def rewrite(path, data):
    path.unlink()
    path.write_bytes(data)


def test_every_bit_of_every_frame_comes_back(path):
    other = Pattern.skip(8, 2, hz=[25, 1333.3]).placed([3, 2, 1, 8, 7, 6, 5, 4])
    frames = [
        disc(SMALL, seconds=0.0),
        disc(SMALL, amperes=2e-4, scale=1 + 1j, emulated=True),
        Frame(
            other, np.full(other.channels, np.nan, np.float32), np.linspace(1e-4, 2e-4, other.channels), 1e9
        ),
    ]
    write(path, frames)
    again = list(read(path))
    for before, after in zip(frames, again, strict=True):
        assert (after.pattern, after.seconds, after.emulated) == (
            before.pattern,
            before.seconds,
            before.emulated,
        )
        assert (after.volts.dtype, after.volts.tobytes()) == (before.volts.dtype, before.volts.tobytes())
        assert np.array_equal(after.amperes, before.amperes)
    assert again[0].pattern is again[1].pattern


def test_a_layout_and_an_unstated_current_come_back(path):
    frames = [disc(cap_pattern()), disc(cap_pattern(), current_stated=False), disc(cap_pattern()), disc()]
    path.write_bytes(b"".join(recording.encoded(frames)))
    assert [(each.pattern, each.current_stated) for each in read(path)] == [
        (each.pattern, each.current_stated) for each in frames
    ]


def test_a_recording_that_is_short_says_so_once(path, caplog):
    write(path, [disc(SMALL)] * 3)
    assert len(list(read(path))) == 3 and not caplog.messages
    rewrite(path, b"".join(list(recording.encoded([disc(SMALL)] * 3))[:3]))
    assert len(list(read(path))) == len(list(read(path))) == 2
    with pytest.raises(KeyError), RecordingWriter(other := path.with_name("other.seit")) as writer:
        writer.append(disc(SMALL))
        raise KeyError
    assert len(list(read(other))) == 1
    assert [message.split(":")[0] for message in caplog.messages] == [
        f"{path} breaks off after 2 whole frames",
        f"{other} breaks off after 1 whole frames",
    ]


def test_a_recording_is_private_and_never_replaces_a_file(path):
    write(path, [disc()])
    with pytest.raises(OutputError, match="exists already"):
        RecordingWriter(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert len(list(read(path))) == 1


@pytest.mark.parametrize("unwritten", [0, 4096], ids=["kill", "power cut"])
def test_a_recording_cut_at_any_byte_gives_the_frames_before_the_cut(path, unwritten):
    with RecordingWriter(path) as writer:
        ends = [writer.append(disc(SMALL, seconds=n)) or path.stat().st_size for n in range(3)]
    whole = path.read_bytes()
    for size in range(8 * bool(unwritten), len(whole)):
        rewrite(path, whole[:size] + bytes(unwritten))
        assert [frame.seconds for frame in read(path)] == [n for n, end in enumerate(ends) if end <= size]


def test_a_flipped_bit_anywhere_is_refused_and_never_shortens_the_recording(path):
    write(path, [disc(SMALL)] * 3)
    whole = path.read_bytes()
    for at in range(len(whole)):
        rewrite(path, whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
        with pytest.raises(InputError):
            list(read(path))


def test_a_length_of_gigabytes_and_a_newer_version_are_refused(path):
    header = recording.HEADER.pack(b"F", 2**32 - 1, 0)
    path.write_bytes(recording.SIGNATURE + b"\1" + header + struct.pack("<I", crc32(header)) + b"data")
    with pytest.raises(InputError, match="damaged"):
        list(read(path))
    rewrite(path, recording.SIGNATURE + b"\3")
    with pytest.raises(InputError, match=r"version is 3.*update"):
        list(read(path))


def test_a_write_that_runs_out_of_room_leaves_the_recording_whole_and_usable(path):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    with RecordingWriter(path) as writer:
        writer.append(disc(SMALL))
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 100, limits[1]))
        try:
            with pytest.raises(OutputError, match="cannot write"):
                writer.append(disc())
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)
        writer.append(disc())
    assert [frame.pattern.electrodes for frame in read(path)] == [5, 16]


def test_every_frame_that_was_appended_survives_a_kill(path):
    script = (
        "import sys; from tests.firmware_interface.test_recording import RecordingWriter, disc\n"
        "writer = RecordingWriter(sys.argv[1])\n"
        "for n in range(10**6): writer.append(disc(seconds=n)); print(n, flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script, path], stdout=subprocess.PIPE) as child:
        reported = [child.stdout.readline() for _ in range(random.Random(0).randrange(50, 100))]
        child.kill()
        reported += child.stdout.readlines()
    seconds = [frame.seconds for frame in read(path)]
    assert seconds == list(range(len(seconds)))
    assert len(seconds) >= len(reported)


def test_reading_takes_no_more_memory_for_a_long_recording(path):
    write(path, [disc()] * 10_000)
    tracemalloc.start()
    count = sum(1 for _ in read(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000
    assert peak < path.stat().st_size / 20
