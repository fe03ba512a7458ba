"""Recordings on disk, in every format that can be read or written."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

from stroke_eit.atomic import whole_file
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.formats import RECORDING, function, identify
from stroke_eit.firmware_interface.files.names import split_name
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Placement, Profile, load_profile

__all__ = ["read", "split_name", "write"]

WRITERS = {
    ".csv": "table_writer:write_table",
    ".mat": "exchange:write_mat",
    ".npz": "exchange:write_npz",
    ".seit": "native:write_native",
}


def read(path: str | PathLike[str], profile: Profile | str | PathLike[str] | None = None) -> Iterator[Frame]:
    """The frames of a recording, one at a time. Its format is known by its content.

    Parameters
    ----------
    path
        A file, or a folder of Sciospec frames. Where a file holds several recordings, name one after
        a colon: `both.mat:scan`, or `UCL_Stroke_EIT_Dataset.mat:Patient_03`.
    profile
        A `Profile`, or the path of one. It places the electrodes, describes bare values, and gives
        the current and the frequency where the file states none.

    Yields
    ------
    Frame
        In rms volts and amperes, hertz and seconds, whatever the file's units. A channel marked NaN
        stays NaN. Where neither file nor profile gives the current, `current_stated` is false.

    Raises
    ------
    InputError
        On reaching a fault, with the file and the cause. Only a `.seit` file may hold no frames.

    Examples
    --------
    >>> frames = list(read("both.mat:scan", Profile(vectors="eidors", amperes_rms=0.001)))
    >>> frames[0].ohms.shape
    (208,)
    """
    device = profile if isinstance(profile, Profile) else load_profile(profile) if profile else Profile()
    file, name = split_name(Path(path))
    try:
        kind, frame, stated = identify(file, device), None, device.current_stated
        for frame in map(Placement(device), kind.frames(file, device, name)):
            if stated and not frame.current_stated:
                frame = replace(frame, amperes=device.amperes_rms, current_stated=True)
            yield frame
        if frame is None and kind != RECORDING:
            raise InputError("it holds no whole frame")
    except InputError as error:
        error.args = (f"{path}: {str(error).replace('as in FILE:', f'as in {file.name}:')}",)
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error


def write(path: str | PathLike[str], frames: Iterable[Frame]) -> None:
    """Write frames to a new file, which appears whole or not at all, and which only its owner can read.

    Parameters
    ----------
    path
        Its ending chooses the format: `.seit` keeps everything, `.csv` has a row for each measurement,
        `.mat` also suits EIDORS, and `.npz` also suits pyEIT. `read` opens them all.
    frames
        Any iterable. `.seit` and `.csv` are streamed, and the other two hold up to 160 MB of volts.
        Only `.seit` takes frames whose channels change. A current that was not stated stays unstated.

    Raises
    ------
    InputError
        If the format cannot hold the frames.
    OutputError
        If the file exists already, or cannot be written.

    Examples
    --------
    >>> write("tank.npz", read("datamat_1_2.mat"))
    """
    if (writer := WRITERS.get(Path(path).suffix.lower())) is None:
        raise InputError(f"{path}: the name must end in one of {', '.join(WRITERS)}")
    with whole_file(Path(path), private=True, replace=False) as file:
        function(writer)(file, frames)
