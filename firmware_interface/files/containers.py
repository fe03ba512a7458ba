"""Files of named arrays, from MATLAB and NumPy. What they hold decides how they are read."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import exchange, kuopio, peers, ucl
from stroke_eit.firmware_interface.files.matfile import MAX_BYTES, load_mat, numeric_arrays
from stroke_eit.firmware_interface.files.names import choose
from stroke_eit.firmware_interface.files.vectors import chosen_array, frames_of_array
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Profile

DAMAGED = "the NumPy file is truncated, damaged or not numeric"


def read_mat(path: Path, profile: Profile, name: str) -> Iterator[Frame]:
    return _frames(load_mat(path), profile, name, frame_axis=-1)


def read_npz(path: Path, profile: Profile, name: str) -> Iterator[Frame]:
    try:
        with ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        variables = dict(_members(path)) if size <= MAX_BYTES else None
    except Exception as error:  # NumPy parses each header as Python, which fails in many ways
        raise InputError(f"{DAMAGED}: {error}") from error
    if variables is None:
        raise InputError(f"it holds over {MAX_BYTES >> 20} MB: save long recordings as .npy or CSV")
    return _frames(variables, profile, name, frame_axis=0)


def read_npy(path: Path, profile: Profile) -> Iterator[Frame]:
    try:
        values = np.load(path, mmap_mode="r", allow_pickle=False)
    except Exception as error:
        raise InputError(f"{DAMAGED}: {error}") from error
    if values.dtype.kind not in "iufc":
        raise InputError("it must hold a vector or a matrix of numbers")
    return frames_of_array(np.asarray(values), profile)


def _members(path: Path) -> Iterator[tuple[str, Any]]:
    with np.load(path, allow_pickle=False) as archive:
        for name in archive.files:
            try:
                yield name, archive[name]
            except ValueError as error:
                if "allow_pickle" not in str(error):  # a pickle is passed over, and never loaded
                    raise


def _frames(variables: Mapping[str, Any], profile: Profile, name: str, frame_axis: int) -> Iterator[Frame]:
    if exchange.VERSION_NAME in variables:
        choose({"volts": "its frames"}, name)
        return exchange.exchanged_frames(variables, frame_axis)
    if ucl.is_ucl(variables):
        return ucl.ucl_frames(variables, name)
    arrays = numeric_arrays(variables)
    if kuopio.is_kuopio(arrays):
        return kuopio.kuopio_frames(arrays, name)
    stated = None if profile.vectors else peers.stated_channels(variables)
    values = chosen_array({key: each for key, each in arrays.items() if not peers.describes(key)}, name)
    return frames_of_array(values, profile, stated)
