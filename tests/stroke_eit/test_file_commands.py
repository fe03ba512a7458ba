"""emulate, record, convert and inspect, as a user runs them."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from click.testing import CliRunner

from stroke_eit.cli import main
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.firmware_interface.drivers import open_driver
from stroke_eit.firmware_interface.emulators import Emulator, WireFirmware
from stroke_eit.firmware_interface.files import read, write
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from tests.firmware_interface.subjects import disc
from tests.firmware_interface.waiting import collect, until


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "patient.toml").write_text("timeout_seconds = 60")
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@contextmanager
def running(*arguments):
    """The command in a process of its own, which must end cleanly on SIGTERM."""
    command = [sys.executable, "-m", "stroke_eit", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
        assert process.wait() == 0


def frames_from(process, count):
    with open_driver(Profile(port=process.stdout.readline().strip(), timeout_seconds=60)) as driver:
        driver.start()
        return collect(driver, count)


def test_emulate_streams_a_kit4_file_that_a_default_profile_accepts(data):
    (measured,) = read(data / "kit4/datamat_1_2.mat")
    with running("emulate", data / "kit4/datamat_1_2.mat") as process:
        first, second, *_ = frames_from(process, 2)
    assert first.emulated
    assert first.pattern == measured.pattern
    assert np.linalg.norm(first.ohms - measured.ohms) < 2e-4 * np.linalg.norm(measured.ohms)
    assert not np.array_equal(first.volts, second.volts)


def test_emulate_holds_each_file_in_turn():
    write("a.csv", [disc(Pattern.skip(8))])
    write("b.seit", [disc(Pattern.skip(10))])
    with running("emulate", "a.csv", "b.seit", "--rate", 500, "--hold", 0.01) as process:
        letters = "".join("ab"[frame.pattern.electrodes == 10] for frame in frames_from(process, 25))
    assert "abbbbbaaaaab" in letters


def test_emulate_without_files_streams_a_models_sample():
    sample = load_bundle("tank").samples[-1]
    with running("emulate", "--model", "tank", "--case", sample.name) as process:
        frame = frames_from(process, 1)[0]
    assert np.linalg.norm(frame.ohms - sample.ohms) < 1e-2 * np.linalg.norm(sample.ohms)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["emulate", "absent.csv"], "absent.csv: No such file"),
        (["emulate", "--case", "absent"], "no sample 'absent'; choose from"),
        (["record", "out.csv"], "must end in .seit"),
        (["record", "out.seit"], "no port is named"),
        (["convert", "absent.csv", "out.seit"], "No such file"),
        (["convert", "absent.csv", "out.csv"], "No such file"),
        (["convert", "absent.csv", "out.xlsx"], "must end in one of .csv"),
        (["convert", "absent.csv", "no/out.csv"], "cannot write"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_file(tmp_path, arguments, words):
    result = run(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr
    assert not list(tmp_path.glob("out.*"))


def test_record_then_convert_keeps_the_frames_and_overwrites_nothing():
    subject = disc(scale=1 + 1j)
    with Emulator([subject], rate=1000, snr_db=None) as emulator:
        record = ["record", "a.seit", "--port", emulator.port, "--profile", "patient.toml", "--frames", 7]
        assert "7 frames saved, 0 lost" in run(*record).stdout
        assert "exists already" in run(*record).stderr
    assert run("convert", "a.seit", "a.csv").exit_code == 0
    assert "exists already" in run("convert", "a.csv", "a.seit").stderr
    for name in ("a.seit", "a.csv"):
        assert [frame.volts for frame in read(name)] == [pytest.approx(subject.volts)] * 7


def test_record_stops_the_current_and_keeps_its_frames_on_sigterm(tmp_path):
    with Emulator([disc()], rate=200) as emulator:
        with running("record", "a.seit", "--port", emulator.port, "--profile", "patient.toml"):
            until(lambda: emulator.sent and len(list(read("a.seit"))) >= 3)
        until(lambda: not emulator.driving)
    assert len(list(read("a.seit"))) >= 3


def test_record_refuses_an_unlawful_current(tmp_path):
    with Emulator([disc(amperes=0.005)], firmware=WireFirmware(lawful=False)) as emulator:
        result = run("record", "a.seit", "--port", emulator.port, "--profile", "patient.toml")
    assert "over the patient limit" in result.stderr
    assert (result.exit_code, emulator.sent, (tmp_path / "a.seit").exists()) == (2, 0, False)


def test_inspect_describes_each_part_and_goes_on_after_a_bad_file():
    opposite = Pattern.skip(16, 7, sense_skip=0, hz=[25, 2000])
    write("a.seit", [*(disc(seconds=seconds) for seconds in (5, 6, 0, 2)), disc(opposite)])
    result = run("inspect", "absent", "a.seit", "--json")
    assert result.exit_code == 2
    assert "absent" in result.stderr
    first, second = json.loads(result.stdout)["parts"]
    assert (first["frames"], first["seconds"], first["channels"], first["rank"]) == (4, 3, 208, 15)
    assert (second["frames"], second["hz"], second["rank"]) == (1, [25, 2000], 8)
    assert "25 Hz, 2000 Hz" in run("inspect", "a.seit").stdout
