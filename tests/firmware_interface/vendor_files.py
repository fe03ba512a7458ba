"""Small files in the vendors' layouts, for tests that must run without the measured sets."""

import struct

import numpy as np

from stroke_eit.firmware_interface.pattern import Pattern
from tests.firmware_interface.subjects import disc_ohms


def kit4_variables(electrodes=16):
    adjacent = np.eye(electrodes) - np.roll(np.eye(electrodes), 1, axis=0)
    ohms = disc_ohms(Pattern.skip(electrodes, driven=True)).reshape(electrodes, electrodes)
    return {"CurrentPattern": 2 * adjacent, "MeasPattern": adjacent.astype("i2"), "Uel": 2e-3 * ohms.T}


def sciospec_eit(lines=18):
    """Six electrodes on eight inputs at two frequencies. Input n reads n volts at 1 kHz, 2n at 2 kHz."""
    header = ["setup_00001", "2025.02.12. 13:19:58", "1000.0", "2000.0", "0", "2", "0.005", "20.0"]
    if lines > 9:
        channels = ["MeasurementChannels: 1,2,3,4,5,6", "MeasurementChannelsIndependent: 1,2,3,4,5,6,7,8"]
        header = ["2", *header, "0.0", "1.0", "1", "1", "1", "1", *channels][: lines - 1]
    values = ["\t".join(f"{scale * n}\t0.0" for n in range(1, 9)) for scale in (1, 2)]
    body = [line for source in range(1, 7) for line in (f"{source} {source % 6 + 1}", *values)]
    return "\n".join([str(len(header) + 1), *header, *body]) + "\n"


def swisstom(frames, degrees=115):
    header = bytearray(2264)
    struct.pack_into(">i16xi", header, 0, 3, frames)
    struct.pack_into(">4f2i", header, 2024, 10, 5, 100, 20, 4, 32)
    counts = 1e5 * disc_ohms(Pattern.skip(32, 4, driven=True)) * np.exp(1j * np.radians(degrees))
    payload = b"siwSmots" + struct.pack("<13i", 0, 0, 0, 0, 0, 0, 0, 0, 12, 0, 0, 8192, 0) + bytes(12)
    payload += counts.view(float).astype("<i4").tobytes()
    return bytes(header) + b"".join(
        struct.pack(">qi", 100 * n, len(payload)) + payload for n in range(frames)
    )
