"""Updates too broken to reach systemd, on a board whose front end talks all through the boot."""

import pytest

from stroke_eit.edge.system.programs import run
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.export.image.__main__ import IMAGE, KERNEL_SLOT
from stroke_eit.export.image.disk import extent
from stroke_eit.firmware_interface.emulators import Emulator, WireFirmware
from tests.export.image.qemu.machine import Machine


@pytest.fixture
def pi(tmp_path):
    """As RAUC leaves a card for the trial of slot B, except that the slot is blank."""
    with Emulator(load_bundle().samples[0].frames, rate=2, firmware=WireFirmware(unasked=True)) as front_end:
        machine = Machine(IMAGE, tmp_path, front_end.port)
        state = "BOOT_ORDER=B A\nBOOT_A_LEFT=3\nBOOT_B_LEFT=1\n"
        run("mkenvimage", "-s", "0x200", "-o", tmp_path / "state", "-", stdin=state)
        fill(machine, "slot state", tmp_path / "state")
        yield machine
        machine.cut_power()
        machine.card.unlink()


def fill(pi, partition, content):
    with pi.card.open("r+b") as card:
        card.seek(extent(partition).start)
        card.write(content.read_bytes())


def assert_boots_the_old_system(pi):
    pi.switch_on()
    pi.expect("# ")
    options = pi.shell("cat /proc/cmdline")
    assert "rauc.slot=A" in options and "stroke_eit.trial" not in options


def test_a_slot_without_a_kernel_is_passed_over(pi):
    assert_boots_the_old_system(pi)


def test_a_slot_without_a_root_restarts_into_the_old_system(pi):
    fill(pi, "kernel B", KERNEL_SLOT)
    pi.switch_on()
    pi.until_restart()
    assert "Failed to mount /dev/mmcblk0p8" in pi.console or "/dev/mmcblk0p8 does not exist" in pi.console
    assert_boots_the_old_system(pi)
