"""What the finished image holds, and what it must not."""

import csv
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from stroke_eit.edge.system.programs import run
from stroke_eit.export.image import disk, host, wheels
from stroke_eit.export.image.__main__ import IMAGE, OUT, ROOT_SLOT, TREE


@pytest.fixture(scope="module")
def etc(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    run("unsquashfs", "-f", "-d", root, ROOT_SLOT, "etc")
    return root / "etc"


def test_it_is_under_450_mb():
    print(f"{IMAGE.stat().st_size / 1e6:.0f} MB")
    assert IMAGE.stat().st_size < 450e6


def test_it_has_no_password_key_or_identity(etc):
    assert all(line.split(":")[1][0] in "*!" for line in (etc / "shadow").read_text().splitlines())
    assert not (etc / "machine-id").read_text()
    assert not re.search(r"ssh_host_|var/lib/\w", run("unsquashfs", "-l", ROOT_SLOT))


def test_nothing_of_the_build_host_remains(etc):
    assert (etc / "hostname").read_text() == "stroke-eit\n"
    assert (etc / "resolv.conf").is_symlink()
    names = [
        str(wheels.PROJECT),
        *(urlsplit(uri).netloc for uri in host.mirrors().values()),
    ]
    names += re.findall(r"(?m)^nameserver (?!127\.)(\S+)", Path("/etc/resolv.conf").read_text())
    pattern = re.compile(rf"(?<![\w.-])({'|'.join(map(re.escape, names))})(?![\w.-])")
    files = [
        file for file in [*etc.rglob("*"), *OUT.glob("boot/*.t*")] if file.is_file() and not file.is_symlink()
    ]
    lines = (line for file in files for line in file.read_text(errors="replace").splitlines())
    assert [line for line in lines if not line.startswith("#") and pattern.search(line)] == []


def test_every_board_can_reach_its_card_and_its_header():
    for board, slot in disk.SD_SLOT_OF.items():
        tree = OUT / "boot" / f"{board}.dtb"
        nodes = (slot, "/soc/spi@7e204000", "/soc/serial@7e201000", "/soc/serial@7e201000/bluetooth")
        assert [run("fdtget", tree, node, "status").strip() for node in nodes] == ["okay"] * 3 + ["disabled"]


def test_it_has_the_drivers_of_real_boards():
    """QEMU needs none of these, so no boot would notice their loss."""
    listing = run("unsquashfs", "-l", ROOT_SLOT)
    table = next(TREE.glob("usr/lib/modules/*/modules.dep")).read_text()
    for driver in "vc4", "brcmfmac-wcc", "genet", "smsc95xx", "lan78xx", "cdc-acm", "ftdi_sio", "xhci-pci":
        needed = re.search(rf"(?m)^\S+/{driver}\.ko.*", table)[0].replace(":", "").split()
        assert [module for module in needed if module not in listing] == []
    initramfs = next(TREE.glob("boot/initrd.img-*")).read_bytes()
    for driver in "sdhci-iproc", "fixed", "gpio-regulator":  # a Pi 4's SD slot
        assert f"/{driver}.ko".encode() in initramfs


def test_the_list_names_both_kinds_of_package_with_their_licences():
    with (OUT / "packages.csv").open() as file:
        licences = {row["package"]: row["licences"] for row in csv.DictReader(file)}
    assert "LGPL" in licences["rauc"] and "MIT" in licences["onnxruntime"] and licences["stroke-eit"] == "MIT"
