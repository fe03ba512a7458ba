"""The parts of the image that can be checked without building or booting it."""

import json
import re
import shutil
import subprocess
from configparser import ConfigParser
from itertools import pairwise

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from stroke_eit.edge.system.programs import run
from stroke_eit.edge.system.wifi import ACCESS_POINT_ADDRESS
from stroke_eit.errors import StrokeEitError
from stroke_eit.export.image import disk, host, rootfs, wheels
from stroke_eit.export.image.rootfs import FILES

# The nodes of a Pi 3's device tree that the overlay touches, in their stock state.
STOCK_TREE = """/dts-v1/;
/ { aliases { }; chosen { stdout-path = "serial1:115200n8"; };
  soc {
    gpio: gpio { uart0_gpio14: header-pins { }; bluetooth_pins: bluetooth-pins { }; };
    uart0: full-uart { pinctrl-0 = <&bluetooth_pins>; bt: bluetooth { }; };
    uart1: mini-uart { status = "okay"; };
    spi: spi { status = "disabled"; };
  };
};"""


def device_of(name):
    return f"/dev/mmcblk0p{disk.PARTITIONS[name][0]}"


def test_the_card_holds_each_part_where_its_table_says(tmp_path):
    card, kernel, root = tmp_path / "card", tmp_path / "kernel", tmp_path / "root"
    kernel.write_bytes(b"the kernel")
    root.write_bytes(b"the root")
    disk.assemble(card, FILES / "boot", kernel, root)

    table = json.loads(run("sfdisk", "--json", card))["partitiontable"]["partitions"]
    spans = {
        int(part["node"][-1]): range(512 * part["start"], 512 * (part["start"] + part["size"]))
        for part in table
    }
    found = {name: spans[number] for name, (number, _, _) in disk.PARTITIONS.items()}
    assert all(
        one.stop < other.start and other.start % (4 * disk.MIB) == 0
        for one, other in pairwise(found.values())
    )
    assert found["data"].stop == card.stat().st_size < 3.7e9  # fits a 4 GB card
    with card.open("rb") as file:
        for name, content in ("kernel A", b"the kernel"), ("root A", b"the root"), ("slot state", bytes(512)):
            file.seek(found[name].start)
            assert file.read(len(content)) == content
    assert "ttyAMA0" in run("mtype", "-i", f"{card}@@{found['boot'].start}", "::profile.toml")
    run("e2fsck", "-fn", f"{card}?offset={found['data'].start}")


def test_a_root_that_outgrows_its_slot_is_refused(tmp_path):
    with (tmp_path / "root").open("wb") as file:
        file.truncate(len(disk.extent("root A")) + 1)
    with pytest.raises(StrokeEitError, match="too large"):
        disk.check_fit(tmp_path / "root", "root A")


def test_u_boot_rauc_and_linux_agree_on_the_partitions():
    rauc, manifest = ConfigParser(), ConfigParser()
    rauc.read(FILES / "root/etc/rauc/system.conf")
    manifest.read(FILES / "manifest.raucm")
    assert manifest["update"]["compatible"] == rauc["system"]["compatible"]
    script = (FILES / "boot.cmd").read_text()
    for index, slot in enumerate("AB"):
        kernel, root = device_of(f"kernel {slot}"), device_of(f"root {slot}")
        assert rauc[f"slot.kernel.{index}"]["device"] == kernel
        assert (rauc[f"slot.root.{index}"]["device"], rauc[f"slot.root.{index}"]["bootname"]) == (root, slot)
        assert f"slot {slot}; setenv kernel_part {kernel[-1]}; setenv root_part {root[-1]};" in script
    assert f"{device_of('slot state')} 0x0 0x200" in (FILES / "root/etc/fw_env.config").read_text()
    mounts = re.findall(r"(?m)^(/dev/\w+) +(\S+)", (FILES / "root/etc/fstab").read_text())
    assert mounts == [(device_of("boot"), "/boot/firmware"), (device_of("data"), "/var/lib")]


def test_the_pairing_code_names_the_access_points_address():
    network = (FILES / "root/etc/systemd/network/10-access-point.network").read_text()
    assert f"Address={ACCESS_POINT_ADDRESS}/" in network


def test_the_device_tree_gives_the_header_spi_and_the_full_uart(tmp_path):
    stock, tree = tmp_path / "bcm2837-rpi-3-b.dtb", tmp_path / "ours.dtb"
    run("dtc", "-@", "-o", stock, stdin=STOCK_TREE)
    disk.device_tree(stock, tree)

    def get(node, name):
        return run("fdtget", tree, f"/soc/{node}", name).strip()

    assert get("full-uart", "pinctrl-0") == get("gpio/header-pins", "phandle")
    assert get("full-uart/bluetooth", "status") == get("mini-uart", "status") == "disabled"
    assert (get("spi", "status"), get("spi/front-end@0", "reg")) == ("okay", "0")
    assert get("gpio/front-end-spi", "brcm,pins") == "9 10 11"


def test_systemd_accepts_the_units_and_finds_the_daemon_confined(tmp_path):
    units = [shutil.copy(unit, tmp_path) for unit in FILES.rglob("*.service")]
    checked = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", *units], capture_output=True, text=True
    )
    complaints = [line for line in checked.stderr.splitlines() if "stroke-eit" in line]
    assert [
        line for line in complaints if "is not executable" not in line
    ] == []  # the programs are the device's
    run("systemd-analyze", "security", "--offline=yes", "--threshold=25", tmp_path / "stroke-eit.service")


def test_the_lock_pins_every_dependency_by_hash():
    pins = re.findall(r"(?m)^(\S+)==(\S+) --hash=sha256:[0-9a-f]{64}$", wheels.LOCK.read_text())
    locked = {canonicalize_name(name): version for name, version in pins}
    for needed in map(Requirement, wheels.requirements()):
        version = locked.get(canonicalize_name(needed.name))
        assert version and version in needed.specifier, (
            f"{needed}: run  python -m stroke_eit.export.image lock"
        )


def test_a_layer_is_made_again_only_after_a_change_or_a_failure(tmp_path):
    recipe, made = tmp_path / "recipe", []

    def make(folder):
        made.append(recipe.read_text())
        if made == ["one", "two"]:
            raise StrokeEitError("interrupted")

    def build(text):
        recipe.write_text(text)
        rootfs.cached(tmp_path / "layer", [recipe], make)

    build("one")
    build("one")
    with pytest.raises(StrokeEitError):
        build("two")
    build("one")
    assert made == ["one", "two", "one"]


def test_missing_tools_are_named_together(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(StrokeEitError, match=r"apt install mtools e2fsprogs$"):
        host.require("mcopy", "mke2fs", "debugfs")
