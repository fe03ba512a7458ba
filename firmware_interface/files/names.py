"""One of several recordings in a file, named after a colon: `both.mat:scan`."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError

MAX_LISTED = 40
Arrays = Mapping[str, NDArray[np.number]]


class NameNeeded(InputError):
    """The file holds several recordings, and none was named. `contents` describes each."""

    def __init__(self, message: str, contents: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.contents = dict(contents or {})


def split_name(path: Path) -> tuple[Path, str]:
    """The file, and the name within it. A file whose own name has a colon comes first."""
    file, _, name = str(path).rpartition(":")
    return (Path(file), name) if os.path.isfile(file) and not os.path.lexists(path) else (path, "")  # noqa: PTH113


def shapes(arrays: Arrays) -> dict[str, str]:
    return {name: " x ".join(map(str, array.shape or [1])) for name, array in arrays.items()}


def choose(contents: Mapping[str, str], name: str) -> str:
    """The key that `name` means, in any capitals. With no name, the only key."""
    if name in contents:
        return name
    matches = [key for key in contents if not name or key.casefold() == name.casefold()]
    if len(matches) == 1:
        return matches[0]
    listed = [f"{key} ({description})" for key, description in contents.items() if key]
    listing = ", ".join(listed[:MAX_LISTED]) + " and more" * (len(listed) > MAX_LISTED)
    if name:
        raise InputError(f"it holds nothing named {name!r}{listing and ', but '}{listing}")
    if not contents:
        raise InputError("it holds no array of numbers that could be a frame")
    raise NameNeeded(f"it holds {listing}: name one, as in FILE:{next(iter(contents))}", contents)
