"""Changes to files that a power cut leaves either undone or complete."""

import os
from pathlib import Path

from firmware_interface.errors import OutputError


def write(path: Path, content: bytes) -> None:
    """Readable by the owner only. A file that is already right is left alone, which spares the card."""
    if path.exists() and path.read_bytes() == content:
        return
    partial = path.with_name(path.name + ".partial")
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        partial.touch(0o600)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            partial.replace(path)
            os.fsync(file.fileno())  # on FAT, this is what points the new name at the content
        sync_folder(path.parent)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
