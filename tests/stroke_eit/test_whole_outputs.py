"""An output appears whole or not at all, however its process ends."""

import signal
import subprocess
import sys
from itertools import repeat

import pytest

from stroke_eit import write
from tests.firmware_interface.subjects import disc
from tests.firmware_interface.waiting import until
from tests.tanks import METAL, tank

ENDLESS = """
import sys, itertools, stroke_eit
stroke_eit.write(sys.argv[2], itertools.cycle(stroke_eit.read(sys.argv[1])))
"""


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    write(path := tmp_path_factory.mktemp("long") / "long.seit", repeat(disc(), 20_000))
    return path


def stopped(arguments, folder, how, least_bytes):
    """What is left in `folder` when the process is stopped, once it has written that much there."""
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        try:
            until(lambda: any(path.stat().st_size >= least_bytes for path in folder.iterdir()))
        finally:
            process.send_signal(how)
        errors = process.stderr.read()
    assert process.returncode != 0
    return [path.name for path in folder.iterdir()], errors


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_stopped_convert_leaves_nothing(long, tmp_path, how):
    left, errors = stopped(["-m", "stroke_eit", "convert", long, tmp_path / "a.csv"], tmp_path, how, 100_000)
    assert (left, b"Traceback" in errors) == ([], False)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_script_leaves_no_file_of_that_name(long, tmp_path, how):
    left, _ = stopped(["-c", ENDLESS, long, tmp_path / "a.seit"], tmp_path, how, 100_000)
    assert "a.seit" not in left


def test_a_stopped_plot_leaves_nothing(tmp_path):
    write(scan := tmp_path / "scan.seit", tank(METAL))
    (out := tmp_path / "out").mkdir()
    arguments = ["-m", "stroke_eit", "plot", scan, "--model", "tank", "--out", out / "a.png"]
    assert stopped(arguments, out, signal.SIGTERM, 0)[0] == []
