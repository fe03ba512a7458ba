"""Frames as a plain CSV."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.alike import alike
from stroke_eit.firmware_interface.files.header import EMULATED, electrode_comments
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.recording import SUFFIX


def write_table(file: BinaryIO, frames: Iterable[Frame]) -> None:
    """A current that nobody stated gets no column, so that it is still unstated when the file is read."""
    channels, amperes, with_current = [], np.empty(0), []
    for index, frame in enumerate(alike(frames), 1):
        if index == 1:
            with_current = channels = _channel_cells(frame.pattern)
            file.write(_header(frame).encode())
        if frame.current_stated and not np.array_equal(frame.amperes, amperes):
            amperes = np.copy(frame.amperes)
            each = np.broadcast_to(amperes, len(channels)).tolist()
            with_current = [f"{channel},{current!r}" for channel, current in zip(channels, each, strict=True)]
        parts = [frame.volts.real, frame.volts.imag][: 1 + np.iscomplexobj(frame.volts)]
        rows = zip(with_current, *(map(repr, part.tolist()) for part in parts), strict=True)
        start = f"{index}," if frame.seconds is None else f"{index},{float(frame.seconds)!r},"
        file.write((start + f"\n{start}".join(map(",".join, rows)) + "\n").encode())


def _header(frame: Frame) -> str:
    present = {
        "frame": True,
        "seconds": frame.seconds is not None,
        "source,sink,plus,minus": True,
        "hz": any(frame.pattern.frequencies),
        "amperes": frame.current_stated,
        "volts": True,
        "volts_imag": np.iscomplexobj(frame.volts),
    }
    comments = f"{EMULATED}\n" * frame.emulated + "".join(electrode_comments(frame.pattern))
    return comments + ",".join(filter(present.get, present)) + "\n"


def _channel_cells(pattern: Pattern) -> list[str]:
    if np.any(np.count_nonzero(pattern.drives, axis=1) != 2):
        raise InputError(
            f"a CSV row has one source and one sink, and this pattern drives more: write {SUFFIX}"
        )
    source, sink = pattern.drives.argmax(axis=1), pattern.drives.argmin(axis=1)
    positions = [source[pattern.injection], sink[pattern.injection], pattern.plus, pattern.minus]
    columns = np.array(pattern.numbers)[positions].tolist() + [pattern.hz.tolist()] * any(pattern.frequencies)
    return [",".join(map(repr, row)) for row in zip(*columns, strict=True)]
