"""Changes to files that a kill or a power cut leaves either undone or complete."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

from stroke_eit.errors import OutputError


@contextmanager
def whole_file(path: Path, *, private: bool = False, replace: bool = True) -> Iterator[BinaryIO]:
    """An open file that takes the name `path` only once the block has ended well.

    A `private` file is readable by its owner alone. Raises `OutputError` if the file cannot be written,
    or if it exists and `replace` is false.
    """

    def refuse_existing() -> None:
        if not replace and os.path.lexists(path):
            raise OutputError(f"{path} exists already: remove it, or choose another name")

    refuse_existing()
    partial = path.parent / f".{token_hex(6)}.partial"
    try:
        try:
            partial.touch(0o600 if private else 0o666)
            with partial.open("r+b") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
                refuse_existing()
                partial.replace(path)
                os.fsync(file.fileno())  # on FAT, this is what points the new name at the content
        finally:
            partial.unlink(missing_ok=True)
        sync_folder(path.parent)
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error


def write(path: Path, content: bytes, *, private: bool = False) -> None:
    """Replace a file, and make its folder. One that is already right is left alone, which spares the card."""
    try:
        if path.is_file() and path.read_bytes() == content:
            return
        path.parent.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
    with whole_file(path, private=private) as file:
        file.write(content)


def remove(path: Path) -> None:
    """Delete a file, if it is there."""
    path.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Put the folder's list of names on the disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
