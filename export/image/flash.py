"""Writing the image to a card, after making sure that it is a card and that nothing on it is lost."""

import hashlib
import json
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from stroke_eit.edge.system.programs import ProgramError, run
from stroke_eit.errors import InputError, StrokeEitError
from stroke_eit.export.image.disk import MIB, extent

# On this image's data partition, and on Raspberry Pi OS.
EXAM_FOLDERS = ("/stroke-eit/exams", "/var/lib/stroke-eit/exams")


class Target(NamedTuple):
    path: Path
    size: int
    description: str


def inspect(path: Path) -> Target:
    if path.is_block_device():
        columns = "PATH,TYPE,SIZE,MODEL,TRAN,RM,HOTPLUG,RO,LABEL,MOUNTPOINT"
        return card(
            json.loads(run("lsblk", "--json", "--bytes", "--tree", "-o", columns, path))["blockdevices"][0]
        )
    if not path.is_file():
        raise InputError(f"{path} is neither a disk nor a file: list the disks with  lsblk")
    return Target(path, path.stat().st_size, "a file")


def card(disk: dict[str, Any]) -> Target:
    """Judges lsblk's account of a disk."""
    path = Path(disk["path"])
    if disk["type"] != "disk":
        raise InputError(f"{path} is not a whole disk: name the card itself, as in /dev/sdb or /dev/mmcblk0")
    for part in _tree(disk):
        if part["mountpoint"]:
            raise InputError(
                f"{part['path']} is in use as {part['mountpoint']}: if it is the card, unmount it"
            )
    if not (disk["rm"] or disk["hotplug"] or disk["tran"] in ("usb", "mmc")):
        raise InputError(f"{path} is built into this computer, so it is not the card")
    if disk["ro"]:
        raise InputError(f"{path} is read-only: check the card's lock switch")
    labels = ", ".join(part["label"] for part in _tree(disk) if part["label"])
    return Target(
        path, disk["size"], f"{disk['model'] or 'a card'}, holding {labels or 'no named partition'}"
    )


def _tree(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield node
    for child in node.get("children", []):
        yield from _tree(child)


def check_no_exams(path: Path) -> None:
    """Reads the card's file systems without mounting or changing them."""
    try:
        table = json.loads(run("sfdisk", "--json", path))["partitiontable"]
    except ProgramError:
        return  # a blank card
    for partition in table.get("partitions", []):
        place = f"{path}?offset={partition['start'] * table['sectorsize']}"
        for folder in EXAM_FOLDERS:
            listing = _debugfs(place, f"ls -p {folder}")
            # After a power cut the newest exams may be in the journal only, where debugfs cannot see them.
            if listing and "needs_recovery" in _debugfs(place, "stats -h"):
                found = "may hold exams (its device was not shut down, so they cannot be counted)"
            elif count := len(re.findall(r"/040\d+/\d+/\d+/\d+//", listing)):
                found = f"holds {count} exam{'s' * (count > 1)}"
            else:
                continue
            raise InputError(f"{path} {found}: export them first, or add ERASE_EXAMS=1 to destroy them")


def _debugfs(place: str, request: str) -> str:
    return subprocess.run(
        ["debugfs", "-c", "-R", request, place], capture_output=True, text=True, errors="replace"
    ).stdout


def checksum(image: Path) -> str:
    """In the form that `sha256sum --check` reads."""
    with image.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {image.name}\n"


def checksum_file(image: Path) -> Path:
    return image.with_name(image.name + ".sha256")


def check(image: Path, target: Target, erase_exams: bool) -> None:
    if target.size < extent("data").stop:
        raise InputError(f"{target.path} holds {target.size / 1e9:.1f} GB: use a card of 4 GB or more")
    if not os.access(target.path, os.R_OK | os.W_OK):
        raise InputError(f"no permission to write {target.path}: use sudo")
    if not erase_exams:
        check_no_exams(target.path)
    if checksum(image) != checksum_file(image).read_text():
        raise InputError(f"{image} does not match its checksum: build it again")


def write(image: Path, path: Path) -> None:
    written, size = hashlib.sha256(), 0
    # The kernel refuses an exclusive open of a disk that anything has mounted or claimed since the check.
    with (
        open(os.open(path, os.O_RDWR | os.O_EXCL), "r+b") as target,  # noqa: PTH123
        subprocess.Popen(["zstd", "-dcq", image], stdout=subprocess.PIPE) as source,
    ):
        while source.stdout and (block := source.stdout.read(4 * MIB)):
            size += target.write(block)
            written.update(block)
        target.flush()
        os.fsync(target.fileno())
        os.posix_fadvise(target.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)  # read the card, not the cache
        target.seek(0)
        read = hashlib.sha256()
        for start in range(0, size, 4 * MIB):
            read.update(target.read(min(4 * MIB, size - start)))
    if source.returncode or read.digest() != written.digest():
        raise StrokeEitError(
            f"{path} does not read back as the image: the card may be worn out or counterfeit"
        )
