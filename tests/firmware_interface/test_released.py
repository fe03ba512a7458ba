"""Files of version 1, and in read.json what the release that wrote them read from them."""

import json
from pathlib import Path

import msgspec
import numpy as np

from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import load_profile
from stroke_eit.firmware_interface.protocols.wire import Parser

FOLDER = Path(__file__).parents[1] / "released/front_end"
THEN = json.loads((FOLDER / "read.json").read_text())


def plain_pattern(pattern):
    assert pattern.layout is None
    return {name: np.asarray(getattr(pattern, name)).tolist() for name in THEN["pattern"]}


def plain(frame):
    assert frame.current_stated
    return {
        "pattern": plain_pattern(frame.pattern),
        "real": frame.volts.real.tolist(),
        "imag": frame.volts.imag.tolist(),
        "amperes": np.asarray(frame.amperes).tolist(),
        "seconds": frame.seconds,
        "emulated": frame.emulated,
    }


def test_a_released_recording_opens_whole(caplog):
    assert [plain(frame) for frame in read(FOLDER / "recording.seit")] == THEN["recording"]
    assert not caplog.messages


def test_released_firmware_is_understood():
    events = Parser().feed((FOLDER / "wire.bin").read_bytes())
    assert [plain(event) for event in events if isinstance(event, Frame)] == THEN["wire"]


def test_a_released_profile_means_what_it_meant():
    profile = load_profile(FOLDER / "profile.toml")
    now = {key: getattr(profile, key) for key in THEN["profile"]}
    assert json.loads(msgspec.json.encode(now)) == THEN["profile"]
    assert plain_pattern(profile.pattern()) == THEN["pattern"]
