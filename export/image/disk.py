"""The card: its partitions and what goes in each. Only ordinary files are written; nothing is mounted."""

import shutil
import tempfile
from pathlib import Path

from stroke_eit.edge.system.programs import run
from stroke_eit.errors import StrokeEitError
from stroke_eit.export.image.rootfs import FILES, entries

MIB = 2**20
GAP_MIB = 4  # before each partition, which keeps all of them on a card's erase blocks
# Name: number, MBR type and size. The numbers are also in boot.cmd, fstab and RAUC's system.conf.
# The boot partition has room for a system update; the data partition is last, so that it can grow.
PARTITIONS = {
    "boot": (1, "c", 512),
    "slot state": (2, "da", 4),
    "kernel A": (5, "83", 96),
    "root A": (6, "83", 640),
    "kernel B": (7, "83", 96),
    "root B": (8, "83", 640),
    "data": (4, "83", 256),
}
SD_SLOT_OF = {
    "bcm2837-rpi-3-a-plus": "/soc/mmc@7e202000",
    "bcm2837-rpi-3-b": "/soc/mmc@7e202000",
    "bcm2837-rpi-3-b-plus": "/soc/mmc@7e202000",
    "bcm2837-rpi-zero-2-w": "/soc/mmc@7e202000",
    "bcm2711-rpi-4-b": "/emmc2bus/mmc@7e340000",
    "bcm2711-rpi-400": "/emmc2bus/mmc@7e340000",
}
FIRMWARE = ("bootcode.bin", "start.elf", "fixup.dat", "start4.elf", "fixup4.dat")


def extent(name: str) -> range:
    """The bytes of the card that a partition covers."""
    sizes = [megabytes for _, _, megabytes in PARTITIONS.values()]
    index = list(PARTITIONS).index(name)
    start = sum(sizes[:index]) + GAP_MIB * (index + 1)
    return range(start * MIB, (start + sizes[index]) * MIB)


def device_tree(stock: Path, out: Path) -> None:
    overlay = out.with_suffix(".dtbo")
    run("dtc", "-@", "-o", overlay, FILES / "header.dts")
    run("fdtoverlay", "-i", stock, "-o", out, overlay)
    overlay.unlink()
    # The card is then mmc 0 to U-Boot and mmcblk0 to Linux, whether or not the Wi-Fi chip answers first.
    run("fdtput", "-ts", out, "/aliases", "mmc0", SD_SLOT_OF[stock.stem])


def device_trees(root: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for board in SD_SLOT_OF:
        device_tree(next(root.glob(f"usr/lib/linux-image-*/broadcom/{board}.dtb")), folder / f"{board}.dtb")


def kernel_slot(root: Path, out: Path) -> None:
    """The kernel lies beside its root, where U-Boot can read it, and is updated with it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file in ("vmlinuz", "initrd.img"):
            shutil.copyfile(next(root.glob(f"boot/{file}-*")), folder / file)
        device_trees(root, folder / "broadcom")
        megabytes = sum(file.stat().st_size for file in folder.rglob("*")) // MIB + 4
        lean = ("-O", "^has_journal", "-b", "4096", "-N", "32")
        run("mke2fs", "-qF", "-t", "ext4", *lean, "-d", folder, out, f"{megabytes}M")


def root_slot(root: Path, out: Path, *also_excluded: str, level: int = 9) -> None:
    compression = ("-comp", "zstd", "-Xcompression-level", str(level))
    excluded = (*entries(FILES / "excluded.txt"), *also_excluded)
    run("mksquashfs", root, out, "-noappend", "-quiet", *compression, "-wildcards", "-e", *excluded)


def boot_files(root: Path, folder: Path) -> None:
    shutil.copytree(FILES / "boot", folder)
    for file in FIRMWARE:
        shutil.copy(root / "usr/lib/raspi-firmware" / file, folder)
    shutil.copy(root / "usr/lib/u-boot/rpi_arm64/u-boot.bin", folder)
    device_trees(root, folder)
    run("mkimage", "-A", "arm64", "-T", "script", "-C", "none", "-d", FILES / "boot.cmd", folder / "boot.scr")
    run("mkenvimage", "-s", "0x4000", "-o", folder / "uboot.env", FILES / "uboot.env.txt")


def partition(card: Path) -> None:
    slots = range(extent("slot state").stop, extent("root B").stop)
    table = [(number, kind, extent(name)) for name, (number, kind, _) in PARTITIONS.items()]
    table = sorted([*table, (3, "f", slots)])  # the extended partition, which holds 5 to 8
    lines = [f"start={span.start // 512}, size={len(span) // 512}, type={kind}\n" for _, kind, span in table]
    with card.open("wb") as file:
        file.truncate(extent("data").stop)
    run("sfdisk", "--quiet", "--no-tell-kernel", card, stdin="label: dos\n" + "".join(lines))


def check_fit(content: Path, name: str) -> None:
    if content.stat().st_size > len(extent(name)):
        raise StrokeEitError(f"{content} is too large for the {len(extent(name)) // MIB} MiB of {name}")


def assemble(card: Path, boot: Path, kernel: Path, root: Path) -> None:
    """Slot B and the slot state stay blank; U-Boot takes a blank state to mean slot A."""
    partition(card)
    for name, content in (("kernel A", kernel), ("root A", root)):
        check_fit(content, name)
        start = extent(name).start // MIB
        run("dd", f"if={content}", f"of={card}", "bs=1M", f"seek={start}", "conv=notrunc,sparse")
    fat, data = extent("boot"), extent("data")
    run("mkfs.vfat", "-F32", "-n", "STROKE-EIT", f"--offset={fat.start // 512}", card, str(len(fat) // 1024))
    run("mcopy", "-s", "-i", f"{card}@@{fat.start}", *boot.iterdir(), "::")
    roomy = ("-T", "default", "-m", "1")  # laid out for the card that it will fill, not for its present size
    run("mke2fs", "-qF", "-t", "ext4", *roomy, "-E", f"offset={data.start}", card, f"{len(data) // MIB}M")
