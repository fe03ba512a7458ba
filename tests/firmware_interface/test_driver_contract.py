"""What every driver must do, each against its emulator on a real pseudo-terminal."""

from dataclasses import dataclass, field
from time import monotonic, sleep

import numpy as np
import periphery
import pytest
from msgspec.structs import replace

from stroke_eit.errors import CurrentLimitError, LinkError
from stroke_eit.firmware_interface.cap import CAP_NAMES
from stroke_eit.firmware_interface.drivers import cn0565, open_driver, sciospec, wire
from stroke_eit.firmware_interface.emulators import Emulator, WireFirmware
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Gpio, Profile
from tests.firmware_interface.emulators.cn0565 import Cn0565Firmware
from tests.firmware_interface.emulators.sciospec import SciospecFirmware
from tests.firmware_interface.emulators.spi import SpiPeripheral
from tests.firmware_interface.subjects import disc, disc_ohms
from tests.firmware_interface.waiting import collect, until


@dataclass
class FrontEnd:
    firmware: object
    settings: dict = field(default_factory=dict)
    unlawful: dict = field(default_factory=dict)


def unguarded():
    return WireFirmware(lawful=False)


FRONT_ENDS = {
    "uart": FrontEnd(unguarded, {"driver": "uart"}),
    "spi, polling": FrontEnd(unguarded, {"driver": "spi"}),
    "spi, data-ready": FrontEnd(unguarded, {"driver": "spi", "gpio": Gpio(data_ready=25)}),
    "sciospec": FrontEnd(
        SciospecFirmware, {"driver": "sciospec", "frames_per_second": 3}, {"amperes_rms": 5e-3}
    ),
    "cn0565": FrontEnd(
        Cn0565Firmware, {"driver": "cn0565", "lowest_load_ohms": 2e3}, {"lowest_load_ohms": 10}
    ),
}


@pytest.fixture(params=FRONT_ENDS)
def front_end(request, monkeypatch):
    peripherals = []
    monkeypatch.setattr(
        periphery, "SPI", lambda path, *_: peripherals.append(SpiPeripheral(path)) or peripherals[-1]
    )
    monkeypatch.setattr(periphery, "GPIO", lambda *_, **__: peripherals[-1])
    return FRONT_ENDS[request.param]


@pytest.fixture
def bench(front_end, enter):
    """Makes an emulator, and the profile that describes it."""

    def make(subject=None, tamper=bytes, **settings):
        firmware = front_end.firmware()
        emulator = enter(
            Emulator([subject or disc()], rate=100, snr_db=None, firmware=firmware, tamper=tamper)
        )
        usual = {"port": emulator.port, "hz": (10_000.0,), "timeout_seconds": 60}
        return emulator, Profile(**usual | front_end.settings | settings)

    return make


def scale_of(frame):
    """The factor on the uniform disc's ohms, which must fit every channel."""
    expected = disc_ohms(frame.pattern)
    scale = frame.ohms @ expected / (expected @ expected)
    assert np.abs(frame.ohms - scale * expected).max() < 1e-5 * np.abs(frame.ohms).max()
    return round(scale, 4)


def test_frames_carry_the_subjects_signed_ohms_and_share_a_pattern(bench, enter):
    _, profile = bench()
    driver = enter(open_driver(profile))
    driver.start()
    frames = collect(driver, 8)
    assert {scale_of(frame) for frame in frames} == {1}
    assert all(frame.pattern is frames[0].pattern for frame in frames)
    assert (frames[0].pattern.electrodes, frames[0].pattern.frequencies) == (16, (10_000,))
    assert (driver.damaged, driver.lost) == (0, 0)


def test_each_of_two_frequencies_keeps_its_own_values(bench, enter):
    subject = disc(Pattern.skip(16, 2, hz=[2000, 10_000]))
    subject.volts[subject.pattern.hz == 2000] *= 2
    driver = enter(open_driver(bench(subject, hz=(2000.0, 10_000.0), skip=2)[1]))
    driver.start()
    for frame in collect(driver, 2):
        expected = disc_ohms(frame.pattern) * np.where(frame.pattern.hz == 2000, 2, 1)
        assert frame.pattern.frequencies == (2000, 10_000)
        assert frame.ohms == pytest.approx(expected, abs=1e-3)


def test_the_profiles_numbering_places_the_electrodes(bench, enter):
    driver = enter(open_driver(bench(nose=3, clockwise=True)[1]))
    driver.start()
    frame = collect(driver, 1)[0]
    assert frame.pattern.numbers[:4] == (3, 2, 1, 16)
    assert scale_of(frame) == 1


def test_the_profiles_positions_reach_each_frame(bench, enter):
    driver = enter(open_driver(bench(positions=CAP_NAMES[:16])[1]))
    driver.start()
    frame = collect(driver, 1)[0]
    assert (frame.pattern.layout, frame.current_stated) == (Layout.from_names(CAP_NAMES[:16]), True)
    assert scale_of(frame) == 1


def test_a_board_that_is_deaf_while_it_boots_is_waited_for(bench, enter, monkeypatch):
    monkeypatch.setattr(cn0565, "REPEAT_SECONDS", 0.1)
    monkeypatch.setattr(sciospec, "PAUSE_SECONDS", 0.2)
    emulator, profile = bench()
    driver, hear, awake = enter(open_driver(profile)), emulator.firmware.hear, monotonic() + 0.3
    emulator.firmware.hear = lambda data, subject: hear(data if monotonic() > awake else b"", subject)
    driver.start()
    assert scale_of(collect(driver, 1)[0]) == 1


def test_no_current_flows_before_start_or_after_stop(bench, enter):
    emulator, profile = bench()
    driver = enter(open_driver(profile))
    assert driver.receive(0.05) == []
    assert (emulator.sent, emulator.driving) == (0, False)
    driver.start()
    collect(driver, 1)
    driver.stop()
    until(lambda: driver.receive(0.01) == [] and not emulator.driving)


def test_the_current_stops_by_itself_when_the_host_falls_silent(bench, enter, monkeypatch):
    monkeypatch.setattr(wire, "LEASE_MS", 200)
    emulator, profile = bench()
    driver = enter(open_driver(profile))
    driver.start()
    collect(driver, 1)
    until(lambda: (driver.link.read(0.01) or True) and not emulator.driving)


def test_a_restart_delivers_nothing_that_was_measured_before_it(bench, enter):
    emulator, profile = bench()
    driver = enter(open_driver(profile))
    driver.start()
    collect(driver, 1)
    sleep(0.05)  # so that frames wait in the port
    emulator.play([disc(scale=2)])
    driver.stop()
    driver.start()
    assert {scale_of(frame) for frame in collect(driver, 3)} == {2}


def test_a_current_over_the_limit_never_flows_unless_the_subject_is_a_phantom(bench, front_end, enter):
    emulator, profile = bench(disc(amperes=5e-3), **front_end.unlawful)
    for subject, head_model in ("unstated", False), ("person", False), ("phantom", True):
        with pytest.raises(CurrentLimitError, match="over the patient limit of 1 mA rms"):  # noqa: SIM117
            with open_driver(replace(profile, subject=subject), head_model=head_model) as driver:
                driver.start()
                collect(driver, 1)
    assert (emulator.sent, emulator.driving) == (0, False)
    driver = enter(open_driver(replace(profile, subject="phantom")))
    driver.start()
    assert scale_of(collect(driver, 1)[0]) == 1


def test_a_frame_that_lost_bytes_is_counted_and_the_next_ones_come(bench, enter, monkeypatch):
    monkeypatch.setattr(cn0565, "REPEAT_SECONDS", 0.1)
    emulator, profile = bench(
        tamper=lambda data: data[:100] + data[101:500] + data[503:] if emulator.sent == 2 else data
    )
    driver = enter(open_driver(profile))
    driver.start()
    assert {scale_of(frame) for frame in collect(driver, 4)} == {1}
    assert driver.lost == 1
    assert driver.damaged >= 1


@pytest.mark.parametrize("running", [False, True])
def test_pulling_the_cable_is_a_link_error(bench, enter, running):
    emulator, profile = bench()
    driver = enter(open_driver(profile))
    if running:
        driver.start()
        collect(driver, 1)
    emulator.unplug()
    with pytest.raises(LinkError, match="stopped working"):
        collect(driver, 10_000)


def test_a_silent_port_is_reported_with_what_to_check(bench, enter):
    _, profile = bench(tamper=lambda data: b"", timeout_seconds=0.1, frames_per_second=100)
    driver = enter(open_driver(profile))
    with pytest.raises(LinkError, match=r"was silent for .* check .* power .* baud"):
        driver.start()
        collect(driver, 1)
    assert not driver.running


def test_a_missing_port_is_named(bench, tmp_path):
    with pytest.raises(LinkError, match="nothing does not exist: check the cable"):
        open_driver(bench(port=str(tmp_path / "nothing"))[1])
