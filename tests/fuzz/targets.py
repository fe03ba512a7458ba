"""One target for each parser: it takes any bytes, and may raise only a StrokeEitError."""

import io
import struct
import tempfile
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import savemat

from stroke_eit.errors import StrokeEitError
from stroke_eit.firmware_interface import recording
from stroke_eit.firmware_interface.files import read, write
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.firmware_interface.protocols import cn0565, sciospec, wire
from stroke_eit.firmware_interface.settings import parse_settings
from tests.firmware_interface import vendor_files
from tests.firmware_interface.emulators.cn0565 import Cn0565Firmware
from tests.firmware_interface.emulators.sciospec import SciospecFirmware
from tests.firmware_interface.subjects import disc

SMALL = disc(Pattern.skip(5, hz=[1000]).placed([2, 1, 3, 4, 5]), scale=1 + 0.1j)
SCRATCH = tempfile.TemporaryDirectory()


@dataclass
class Target:
    parse: Callable[[bytes], object]
    seeds: Callable[[], list[bytes]]

    def __call__(self, data):
        with suppress(StrokeEitError):
            self.parse(data)


def file_of(name, profile=None):
    def parse(data):
        path = Path(SCRATCH.name, name)
        path.unlink(missing_ok=True)  # ext4 flushes a file that is overwritten, which is slow
        path.write_bytes(data)
        return deque(read(path, profile), maxlen=1)

    return parse


def written(suffix, *frames):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, f"seed{suffix}"), frames)
        return Path(folder, f"seed{suffix}").read_bytes()


def in_pieces(parser, data):
    return [event for start in range(0, len(data), 97) for event in parser.feed(data[start : start + 97])]


def parse_wire(data):
    """The raw stream, then the same bytes behind valid CRCs, which a fuzzer could not find by itself."""
    in_pieces(wire.Parser(), data)
    hello, _, values = data.partition(b"||")
    frame = wire.packet(wire.Kind.FRAME, struct.pack("<I", wire.crc32(hello)) + values)
    return wire.Parser().feed(wire.packet(wire.Kind.HELLO, hello) + frame)


def wire_seeds():
    hello = wire.Hello(SMALL.pattern, np.full(10, 1e-4)).encode()
    return [hello + b"||" + bytes(48), wire.packet(wire.Kind.HELLO, hello)]


def parse_recording(data):
    """The raw file, then the same bytes as three records with valid CRCs."""
    with suppress(StrokeEitError):
        file_of("fuzz.seit")(data)
    records = map(
        recording.record, [recording.PATTERN, recording.CURRENT, recording.FRAME], data.split(b"||")
    )
    return file_of("fuzz.seit")(recording.SIGNATURE + b"\1" + b"".join(records))


def recording_seeds():
    whole = written(".seit", SMALL)
    records = recording.records(io.BytesIO(whole[len(recording.SIGNATURE) + 1 :]))
    return [b"||".join(payload for _, payload in records), whole]


def csv_seeds():
    plain = written(".csv", SMALL, SMALL)
    bare = b"\n".join(line.partition(b",")[2] for line in plain.split(b"\n"))
    return [
        plain,
        bare,
        b"Time,I+,I-,V+,V-,Current,Abs,Phase\n,,,,,mA,mV,deg\n12:00:01,1,2,3,4,1,NaN,0\n",
        written(
            ".csv", disc(SMALL.pattern.with_layout(Layout(40 * np.eye(5, 3) + 50 + np.arange(5)[:, None])))
        ),
        b'"Title"\r\n\r\n' + plain.replace(b",", b";").replace(b".", b",").upper() + b";;;\n",
    ]


def sciospec_seeds():
    firmware, pairs = SciospecFirmware(), [(n, n % 5 + 1) for n in range(1, 6)]
    firmware.hear(b"".join(sciospec.setup_commands(pairs, [1000], 1e-4, 1, 1)), SMALL)
    return [firmware.hear(sciospec.START, SMALL) + firmware.measure(SMALL)]


def cn0565_seeds():
    firmware, subject = Cn0565Firmware(), disc(Pattern.skip(8, hz=[1000]))
    return [firmware.hear(cn0565.configure(1, 8, 1, 1) + cn0565.MEASURE, subject) + firmware.measure(subject)]


def matlab_seeds():
    files = io.BytesIO(), io.BytesIO()
    for file, compressed in zip(files, (False, True), strict=True):
        savemat(file, vendor_files.kit4_variables(4), do_compression=compressed)
    return [*(file.getvalue() for file in files), written(".mat", SMALL, SMALL)]


def npz_seeds():
    file = io.BytesIO()
    np.savez(file, ex_mat=[[0, 1]], meas_mat=[[[2, 3], [3, 4]]], v=np.ones(2))
    return [written(".npz", SMALL, SMALL), file.getvalue()]


def numpy_seeds():
    file = io.BytesIO()
    np.save(file, np.ones((2, 10)))
    return [
        b"1.5, -2e-3, 3," * 3 + b"4\n",
        b"# title\n" + b"1,5\n" * 10,
        b"re;im\n" + b"1;2,5\n" * 10,
        b"(1+2j)\n" * 10,
        file.getvalue(),
    ]


PROFILE = b"""version = 1
subject = "phantom"
electrodes = 8
numbering = [1, 8, 7, 6, 5, 4, 3, 2]
skip = 2
hz = [25, 2e3]
order = "rotating"
[gpio]
led = 17
"""

TARGETS = {
    "wire": Target(parse_wire, wire_seeds),
    "csv": Target(file_of("fuzz.csv"), csv_seeds),
    "recording": Target(parse_recording, recording_seeds),
    "sciospec_stream": Target(file_of("fuzz.bin"), sciospec_seeds),
    "sciospec_eit": Target(
        file_of("fuzz.eit"), lambda: [vendor_files.sciospec_eit(n).encode() for n in (9, 11, 18)]
    ),
    "cn0565": Target(lambda data: in_pieces(cn0565.Parser(), data), cn0565_seeds),
    "swisstom": Target(file_of("fuzz.eit"), lambda: [vendor_files.swisstom(1)]),
    "act3": Target(file_of("fuzzr.txt"), lambda: [b"0.2\n" + b"1\n" * 992]),
    "vectors": Target(file_of("fuzz.txt", Profile(electrodes=5, vectors="pyeit")), numpy_seeds),
    "matlab": Target(file_of("fuzz.mat"), matlab_seeds),
    "npz": Target(file_of("fuzz.npz"), npz_seeds),
    "profile": Target(
        lambda data: parse_settings(data.decode(errors="replace"), Profile).pattern(), lambda: [PROFILE]
    ),
}
