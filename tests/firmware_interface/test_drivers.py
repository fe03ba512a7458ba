"""What is particular to one driver, to serial ports, or to finding a driver."""

import errno
import os
import struct
import subprocess
import sys
import termios
import tty
from itertools import count
from time import monotonic
from zlib import crc32

import numpy as np
import pytest

from stroke_eit.errors import CurrentLimitError, LinkError, SetupError
from stroke_eit.firmware_interface.cap import CAP_INJECTIONS, CAP_NAMES, cap_pattern
from stroke_eit.firmware_interface.drivers import open_driver
from stroke_eit.firmware_interface.emulators import Emulator, WireFirmware
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.firmware_interface.protocols import sciospec, wire
from stroke_eit.firmware_interface.protocols.hello import Hello
from tests.firmware_interface.emulators.cn0565 import Cn0565Firmware, IioFirmware
from tests.firmware_interface.emulators.sciospec import SciospecFirmware
from tests.firmware_interface.subjects import disc, disc_ohms
from tests.firmware_interface.waiting import collect, until


@pytest.fixture
def started(enter):
    def start(emulator, **settings):
        driver = enter(
            open_driver(Profile(**{"port": enter(emulator).port, "timeout_seconds": 60} | settings))
        )
        driver.start()
        return driver

    return start


def test_no_port_asks_for_one():
    with pytest.raises(SetupError, match="give --port, or port in the profile; this machine"):
        open_driver(Profile())


@pytest.mark.parametrize(("driver", "kind"), [("uart", "serial port"), ("spi", "SPI device")])
def test_a_file_is_not_a_port(tmp_path, driver, kind):
    (tmp_path / "file").touch()
    with pytest.raises(LinkError, match=f"is not a working {kind}"):
        open_driver(Profile(driver=driver, port=str(tmp_path / "file")))


def test_no_permission_names_the_group_to_join(tmp_path, monkeypatch):
    def forbidden(*_):  # root may open anything, so file modes cannot produce this
        raise PermissionError(errno.EACCES, "Permission denied")

    (port := tmp_path / "port").touch()
    with (
        monkeypatch.context() as patch,
        pytest.raises(LinkError, match=f"add this user to the group {port.group()}"),
    ):
        patch.setattr(os, "open", forbidden)
        open_driver(Profile(port=str(port)))


def test_a_second_reader_of_one_port_is_refused(started):
    first = started(Emulator([disc()]))
    with pytest.raises(LinkError, match="is in use"):
        open_driver(first.profile)


def test_bytes_at_the_wrong_baud_rate_point_to_it(enter):
    garbled = Emulator(
        [disc()], firmware=WireFirmware(unasked=True), tamper=lambda data: bytes(b >> 1 for b in data)
    )
    driver = enter(open_driver(Profile(port=enter(garbled).port, baud=9600, timeout_seconds=0.5)))
    driver.start()
    until(lambda: driver.link._port.in_waiting)
    with pytest.raises(LinkError, match=r"at 9600 baud sent \d+ bytes .* check baud"):
        collect(driver, 1)


def test_a_change_of_pattern_is_followed_and_checked_again(started):
    emulator = Emulator([disc()], rate=200, firmware=WireFirmware(lawful=False))
    driver = started(emulator)
    collect(driver, 1)
    emulator.play([disc(Pattern.skip(32, 4, hz=[10_000]))])
    until(lambda: collect(driver, 1)[-1].pattern.electrodes == 32)
    emulator.play([disc(Pattern.skip(16, hz=[100]), amperes=1e-3)])
    with pytest.raises(CurrentLimitError):
        collect(driver, 10_000)
    assert not emulator.driving


def test_a_profile_for_another_belt_is_refused(started):
    with pytest.raises(SetupError, match="the data has 16 electrodes, but the profile says 32"):
        collect(started(Emulator([disc()]), electrodes=32), 1)


def test_the_current_stops_when_the_host_is_killed(enter):
    emulator = enter(Emulator([disc()]))
    script = (
        "import sys; from stroke_eit.firmware_interface.drivers import open_driver, Profile\n"
        "driver = open_driver(Profile(port=sys.argv[1], timeout_seconds=60)); driver.start()\n"
        "while True: driver.receive(1)"
    )
    with subprocess.Popen([sys.executable, "-c", script, emulator.port]) as host:
        try:
            until(lambda: emulator.driving)
        finally:
            host.kill()
    until(lambda: not emulator.driving)


def test_an_emulator_survives_a_host_that_never_reads_and_an_unplug(enter, tmp_path):
    emulator = enter(
        Emulator([disc()], rate=5000, firmware=WireFirmware(unasked=True), link=tmp_path / "port")
    )
    until(lambda: emulator.sent >= 2)
    for _ in range(2):
        with open_driver(Profile(port=emulator.port, timeout_seconds=60)) as driver:
            driver.start()
            assert all(frame.emulated for frame in collect(driver, 50))
        emulator.unplug()
        assert not (tmp_path / "port").exists()
        emulator.plug()


def test_an_emulator_adds_fresh_noise_at_80_db_and_lowers_only_the_current(started):
    subject = disc(Pattern.skip(16), amperes=2e-3)
    frames = collect(started(Emulator([subject], rate=1000)), 40)
    noise = np.array([frame.ohms - subject.ohms for frame in frames])
    assert noise.std(axis=0).mean() / np.sqrt(np.mean(subject.ohms**2)) == pytest.approx(1e-4, rel=0.1)
    assert frames[0].amperes == pytest.approx(1e-5)


def test_a_layout_a_missing_channel_and_an_unstated_current_pass_through_an_emulator(started):
    subject = disc(cap_pattern([1000]), current_stated=False)
    subject.volts[7] = np.nan
    frame = collect(started(Emulator([subject], rate=200)), 1)[0]
    assert (frame.pattern, frame.current_stated) == (subject.pattern, False)
    np.testing.assert_allclose(frame.ohms, subject.ohms, atol=0.05)


def test_dtr_stays_up_when_the_port_is_closed(enter):
    emulator = enter(Emulator([disc()]))
    port = enter(open(emulator.port, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NOCTTY)))  # noqa: SIM115
    settings = termios.tcgetattr(port)
    settings[tty.CFLAG] |= termios.HUPCL
    termios.tcsetattr(port, termios.TCSANOW, settings)
    assert termios.tcgetattr(port)[tty.CFLAG] & termios.HUPCL
    open_driver(Profile(port=emulator.port)).close()
    assert not termios.tcgetattr(port)[tty.CFLAG] & termios.HUPCL


@pytest.mark.parametrize(
    ("settings", "frame_seconds", "window"),
    [
        ({"driver": "cn0565"}, 10.4, 1),
        ({"driver": "cn0565", "electrodes": 8}, 2, 6),
        ({"driver": "cn0565", "hz": (1e4, 5e4)}, 20.8, 1),
        ({"driver": "sciospec", "hz": (1e4,)}, 0.1, 8),
        ({"driver": "sciospec", "hz": (1e4,), "frames_per_second": 0.25}, 4, 3),
        ({"driver": "sciospec", "hz": (100.0,), "frames_per_second": 100}, 0.171, 8),
        ({}, 0, 8),
    ],
)
def test_patience_and_window_follow_the_pace(enter, settings, frame_seconds, window):
    driver = enter(open_driver(Profile(port=enter(Emulator([disc()])).port, subject="phantom", **settings)))
    assert (driver.frame_seconds, driver.window) == (pytest.approx(frame_seconds, rel=0.01), window)
    assert driver.patience_seconds == pytest.approx(5 + 2 * frame_seconds, rel=0.01)


def test_our_protocols_pace_is_the_shortest_step_of_the_firmwares_clock(enter):
    driver = enter(open_driver(Profile(port=enter(Emulator([disc()])).port)))
    hello = Hello(disc().pattern, np.full(208, 1e-4)).encode()
    driver.decode(wire.packet(wire.Kind.HELLO, hello))
    for ms in 9000, 12_000, 0, 60_000, 64_000:
        driver.decode(wire.frame_packet(crc32(hello), 0, ms, np.zeros(208, "<f4")))
    assert (driver.frame_seconds, driver.window, driver.patience_seconds) == (3, 4, 11)


def test_a_cn0565_is_waited_for_through_a_sweep_longer_than_the_timeout(started):
    emulator = Emulator([disc(Pattern.skip(8, hz=[10_000]))], firmware=Cn0565Firmware())
    driver = started(emulator, driver="cn0565", electrodes=8, subject="phantom", timeout_seconds=1.5)
    start = monotonic()
    collect(driver, 1)
    assert monotonic() - start >= 40 / 20


def test_a_cn0565_with_the_iio_firmware_is_told_what_to_flash(started):
    with pytest.raises(SetupError, match=r"IIO firmware.*flash.*EXAMPLE=eit"):
        started(Emulator([disc()], firmware=IioFirmware()), driver="cn0565", subject="phantom")


def test_a_sciospec_measures_the_cap_against_its_reference(started):
    subject = disc(cap_pattern([1000]))
    subject.volts[subject.pattern.plus == 8] = np.nan
    cap = {"positions": (*CAP_NAMES, "NFpz"), "injections": CAP_INJECTIONS, "reference_electrode": 33}
    emulator = Emulator([subject], firmware=SciospecFirmware(), snr_db=None)
    frame = collect(started(emulator, driver="sciospec", hz=(1000.0,), **cap), 1)[0]
    assert frame.pattern == subject.pattern
    np.testing.assert_allclose(frame.ohms, subject.ohms, atol=1e-3)


BOOT_REPORT = sciospec.message(sciospec.STATUS, "B", sciospec.BOOTED)


class Booting(SciospecFirmware):
    """Boots once, straight after the chosen command or frame."""

    def __init__(self, after, report):
        super().__init__()
        self.after, self.report, self.frames = after, report, 0

    def _obey(self, command, subject):
        status = super()._obey(command, subject)
        self._boot_after(command)
        return status

    def measure(self, subject):
        self.frames += 1
        data = super().measure(subject)
        self._boot_after(self.frames)
        return data + self.hear(b"", subject)

    def _boot_after(self, event):
        if event == self.after:
            self.after = None
            self.boot(self.report)


@pytest.mark.parametrize(
    ("after", "report"),
    [
        (sciospec.message(sciospec.SETUP, "BB", sciospec.RANGE, 2), BOOT_REPORT),
        (1, BOOT_REPORT),
        (2, BOOT_REPORT),
        (1, b"\xb4\x89\x01" + BOOT_REPORT),
    ],
    ids=["in the set-up", "in a burst", "at a burst's end", "in a reading"],
)
def test_a_sciospec_that_boots_is_set_up_again_before_it_is_started(started, monkeypatch, after, report):
    monkeypatch.setattr("stroke_eit.firmware_interface.drivers.sciospec.PAUSE_SECONDS", 0.3)
    firmware, subject = Booting(after, report), disc()
    emulator = Emulator([subject], rate=100, firmware=firmware, snr_db=None)
    frames = collect(started(emulator, driver="sciospec", hz=(10_000,), frames_per_second=2), 5)
    assert firmware.after is None and set(firmware.started_at) == {1e-4}
    assert all(np.allclose(frame.ohms, disc_ohms(frame.pattern), atol=1e-3) for frame in frames)


def test_a_plug_in_is_found_by_its_entry_point(tmp_path, monkeypatch, started):
    (tmp_path / "acme_eit.py").write_text(
        "from stroke_eit.firmware_interface.drivers.wire import UartDriver\nclass Acme(UartDriver): pass\n"
    )
    (info := tmp_path / "acme_eit-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme-eit\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[stroke_eit.drivers]\nacme = acme_eit:Acme\nbroken = absent:Driver\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    driver = started(Emulator([disc()]), driver="acme")
    assert type(driver).__name__ == "Acme"
    assert collect(driver, 1)
    with pytest.raises(SetupError, match="'broken' cannot be loaded: No module named 'absent'"):
        open_driver(Profile(driver="broken"))
    with pytest.raises(SetupError, match="choose from uart, spi, sciospec, cn0565, acme"):
        open_driver(Profile(driver="other"))


def test_drivers_and_readers_load_only_when_chosen():
    script = "import sys; from stroke_eit.firmware_interface import drivers, files; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"periphery", "serial", "h5py", "scipy"} & set(loaded)


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"driver": "sciospec"}, SetupError, "set hz"),
        ({"driver": "sciospec", "hz": (1e3, 2e3, 9e3)}, SetupError, "evenly spaced"),
        ({"driver": "sciospec", "hz": (1e5, 1e3), "amperes_rms": 2e-4}, CurrentLimitError, "at 1000 Hz"),
        ({"driver": "cn0565"}, CurrentLimitError, "set lowest_load_ohms"),
        ({"driver": "cn0565", "lowest_load_ohms": 212}, CurrentLimitError, "1.001 mA rms at 10000 Hz"),
        ({"driver": "cn0565", "injections": ((1, 9),)}, SetupError, "not injections"),
        ({"driver": "sciospec", "hz": (1e4,), "positions": ("Cz", "Q7")}, SetupError, "'Q7' is not an"),
        ({"driver": "cn0565", "electrodes": 32}, SetupError, "8 or 16"),
        ({"driver": "cn0565", "hz": (2500,)}, SetupError, "whole kilohertz"),
    ],
)
def test_impossible_settings_are_refused_before_a_port_is_opened(settings, error, words):
    with pytest.raises(error, match=words):
        open_driver(Profile(**settings))


@pytest.mark.parametrize(("driver", "firmware"), [("sciospec", SciospecFirmware), ("cn0565", Cn0565Firmware)])
def test_a_setting_that_the_device_refuses_stops_everything(started, driver, firmware):
    emulator = Emulator([disc(Pattern.skip(8, hz=[10_000]))], firmware=firmware())
    with pytest.raises(SetupError, match=r"refused .* check electrodes"):
        collect(started(emulator, driver=driver, hz=(10_000,), subject="phantom"), 1)
    assert emulator.sent == 0


def test_sciospec_commands_are_those_in_the_vendors_log(data):
    log = (data / "sciospec_wire/commands_04.txt").read_text()
    logged = [bytes.fromhex(line[4:]) for line in log.splitlines() if line.startswith("Out:")]
    pairs = [(n, n % 32 + 1) for n in range(1, 33)]
    ours = [*sciospec.setup_commands(pairs, [15_000], 1e-3, 5, 100), sciospec.START, sciospec.STOP]
    assert ours == [command for command in logged if command[0] != 0xB1]


class Replay(SciospecFirmware):
    """Acknowledges as the emulator does, and measures with a real device's bytes."""

    def __init__(self, capture):
        super().__init__()
        self.frames = (capture[start : start + 128 * 140] for start in count(4, 128 * 140))

    def measure(self, subject):
        return next(self.frames)


def test_the_sciospec_driver_reads_a_real_devices_bytes(data, started):
    path = data / "sciospec_wire/burst10.bin"
    emulator = Emulator([disc(Pattern.skip(32))], rate=200, firmware=Replay(path.read_bytes()))
    frames = collect(
        started(emulator, driver="sciospec", electrodes=32, hz=(10_000,), frames_per_second=50), 10
    )
    third, fourth = struct.unpack_from(">f4xf", path.read_bytes(), 4 + 11 + 2 * 8)
    assert frames[0].volts[0].real == pytest.approx(third - fourth)
    assert np.array_equal([frame.volts for frame in frames], [frame.volts for frame in read(path)])
