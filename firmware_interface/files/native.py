"""Our own recording, as a file like any other."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.firmware_interface.recording import encoded, read_recording


def read_native(path: Path, profile: Profile) -> Iterator[Frame]:
    with path.open("rb") as file:
        yield from read_recording(file)


def write_native(file: BinaryIO, frames: Iterable[Frame]) -> None:
    file.writelines(encoded(frames))
