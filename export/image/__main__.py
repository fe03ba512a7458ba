"""`python -m stroke_eit.export.image`, which the make targets image, image-test, flash and update call."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import click

from stroke_eit.edge.system.programs import run
from stroke_eit.edge.system.signing import default_keys
from stroke_eit.edge.verdicts.bundle import SHIPPED, find_bundle, load_bundle
from stroke_eit.edge.verdicts.classifier import self_test
from stroke_eit.errors import InputError, StrokeEitError
from stroke_eit.export.image import disk, flash, licences, rootfs, update, wheels
from stroke_eit.export.image.host import require
from stroke_eit.firmware_interface.profile import load_profile

OUT = wheels.PROJECT / "build/image"
IMAGE, UPDATE = OUT / "stroke-eit.img.zst", OUT.parent / "stroke-eit.raucb"
TREE, KERNEL_SLOT, ROOT_SLOT = OUT / "root", OUT / "kernel.ext4", OUT / "root.squashfs"


def require_image() -> None:
    if not flash.checksum_file(IMAGE).exists():
        raise InputError("there is no image yet: run  make image")


@click.group()
def main() -> None:
    """Build, test and flash the Raspberry Pi image."""


@main.command()
@click.option("--profile", type=Path, help="A profile for the boot partition, in place of the default.")
@click.option("--model", help="The model that the device starts with: a name, or a bundle to build in.")
def build(profile: Path | None, model: str | None) -> None:
    """Build the image, its checksum and its list of packages."""
    require(
        *("mmdebstrap", "arch-test", "qemu-aarch64-static", "dtc", "mkimage"),
        *("mksquashfs", "sfdisk", "mkfs.vfat", "mcopy", "mke2fs", "zstd"),
    )
    if profile:
        load_profile(profile)
    name = model and load_bundle(model).manifest.name
    for bundle in [*map(str, SHIPPED.glob("*.bundle")), *([model] if model else [])]:
        self_test(load_bundle(bundle))
    if os.geteuid():
        raise InputError("building a root file system needs root: use sudo")
    os.umask(0o022)
    boot, card = OUT / "boot", IMAGE.with_suffix("")
    run("rm", "-rf", boot, card, IMAGE, flash.checksum_file(IMAGE), KERNEL_SLOT)

    rootfs.build(TREE, OUT / "cache")
    disk.boot_files(TREE, boot)
    if profile:
        shutil.copyfile(profile, boot / "profile.toml")
    if model:
        shutil.copyfile(find_bundle(model), TREE / rootfs.SITE / f"stroke_eit/edge/models/{name}.bundle")
        settings = boot / "device.toml"
        settings.write_text(settings.read_text().replace('# model = "tank"', f'model = "{name}"'))
    licences.write(TREE, boot / "packages.csv")
    shutil.copy(boot / "packages.csv", OUT)

    click.echo("Packing the card")
    disk.kernel_slot(TREE, KERNEL_SLOT)
    disk.root_slot(TREE, ROOT_SLOT)
    disk.assemble(card, boot, KERNEL_SLOT, ROOT_SLOT)
    run("zstd", "-q", "-T0", "--rm", card)
    flash.checksum_file(IMAGE).write_text(flash.checksum(IMAGE))
    click.echo(f"{IMAGE}  {IMAGE.stat().st_size / 1e6:.0f} MB")


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("pytest_options", nargs=-1)
def test(pytest_options: tuple[str, ...]) -> None:
    """Boot the image under QEMU and put it through its life."""
    require("qemu-system-aarch64", "rauc", "mcopy", "mkimage", "mksquashfs", "openssl", "zstd")
    require_image()
    folder = wheels.PROJECT / "tests/export/image/qemu"
    files = sorted(folder.glob("check_*.py"))
    sys.exit(
        subprocess.call([sys.executable, "-m", "pytest", "-xvs", *files, *pytest_options], cwd=wheels.PROJECT)
    )


@main.command("flash")
@click.option("--device", type=Path, required=True, help="The whole card, such as /dev/sdb.")
@click.option("--erase-exams", is_flag=True, help="Write even to a card that holds exams.")
def flash_card(device: Path, erase_exams: bool) -> None:
    """Write the image to a card, and read it back."""
    require("lsblk", "sfdisk", "debugfs", "zstd")
    require_image()
    target = flash.inspect(device)
    flash.check(IMAGE, target, erase_exams)
    click.confirm(f"{device} is {target.description} ({target.size / 1e9:.1f} GB). Erase it?", abort=True)
    click.echo("Writing and verifying")
    flash.write(IMAGE, device)
    click.echo(f"{device} is ready. Its settings are device.toml and profile.toml, on STROKE-EIT.")


@main.command("update")
@click.option("--keys", type=Path, default=default_keys, help="The folder of your key pair.")
def sign_update(keys: Path) -> None:
    """Sign the last image's system as an update."""
    require("rauc", "mksquashfs")
    require_image()
    update.write(KERNEL_SLOT, ROOT_SLOT, keys, UPDATE)
    click.echo(UPDATE)


@main.command()
def lock() -> None:
    """Pin the device's wheels again, after the project's dependencies have changed."""
    wheels.lock()


if __name__ == "__main__":
    try:
        main()
    except (StrokeEitError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
