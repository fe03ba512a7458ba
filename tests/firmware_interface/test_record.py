"""`stroke-eit record` in a process of its own, ended in each way."""

import subprocess
import sys

import pytest

from stroke_eit.firmware_interface.emulators import Emulator
from stroke_eit.firmware_interface.files import read
from tests.firmware_interface.subjects import disc
from tests.firmware_interface.waiting import until


@pytest.mark.parametrize(
    ("limit", "end", "status", "whole"),
    [
        ([], "terminate", 0, True),
        (["--seconds", "600"], "terminate", 0, False),
        ([], "kill", -9, False),
        ([], "unplug", 2, False),
    ],
)
def test_only_a_recording_that_ended_as_asked_reads_as_whole(tmp_path, caplog, limit, end, status, whole):
    out, profile = tmp_path / "a.seit", tmp_path / "device.toml"
    with Emulator([disc()], rate=100) as emulator:
        profile.write_text(f'port = "{emulator.port}"\ntimeout_seconds = 60')
        command = [sys.executable, "-m", "stroke_eit", "record", out, "--profile", profile, *limit]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                until(lambda: out.exists() and out.stat().st_size > 12_000)
            finally:
                getattr(emulator if end == "unplug" else process, end)()
            said = process.stdout.read()
    assert process.returncode == status and len(list(read(out))) >= 3
    assert ("breaks off" in caplog.text) != whole
    assert ("broke off early" in said) == (not whole and end != "kill")
