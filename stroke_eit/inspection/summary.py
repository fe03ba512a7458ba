"""What a recording holds, found in one pass."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np

from stroke_eit.firmware_interface.files import read, split_name
from stroke_eit.firmware_interface.files.formats import identify
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.profile import Profile


class Part(msgspec.Struct, kw_only=True):
    """Consecutive frames with one pattern. Currents are the first frame's."""

    frames: int
    seconds: float
    emulated: bool
    complex: bool
    electrodes: int
    numbering: tuple[int, ...]
    injections: int
    rank: int
    channels: int
    driven_channels: int
    hz: tuple[float, ...]
    amperes_rms: tuple[float, float]
    ohms: tuple[float, float]
    current_stated: bool
    missing_channels: int
    """Those that are NaN in any frame."""
    layout: Layout | None


class Summary(msgspec.Struct):
    file: str
    format: str
    frames: int
    parts: list[Part]


def summarise(path: Path, profile: Profile, name: str) -> Summary:
    parts = [_part(frames) for _, frames in groupby(read(path, profile), lambda frame: frame.pattern)]
    kind = identify(split_name(path)[0], profile)
    return Summary(name, kind.name, sum(part.frames for part in parts), parts)


def _part(frames: Iterator[Frame]) -> Part:
    first = last = next(frames)
    count, seconds, low, high = 1, 0.0, first.ohms, first.ohms
    missing = np.isnan(low)
    for frame in frames:
        ohms = frame.ohms
        missing |= np.isnan(ohms)
        if frame.seconds is not None and last.seconds is not None:
            seconds += max(frame.seconds - last.seconds, 0)  # a clock may wrap or restart
        count, last, low, high = count + 1, frame, np.fmin(low, ohms), np.fmax(high, ohms)
    pattern = first.pattern
    return Part(
        frames=count,
        seconds=round(seconds, 3),
        emulated=first.emulated,
        complex=np.iscomplexobj(first.volts),
        electrodes=pattern.electrodes,
        numbering=pattern.numbers,
        injections=len(pattern.drives),
        rank=int(np.linalg.matrix_rank(pattern.drives, tol=1e-4)),
        channels=pattern.channels,
        driven_channels=int(pattern.senses_driven.sum()),
        hz=pattern.frequencies,
        amperes_rms=(float(np.min(first.amperes)), float(np.max(first.amperes))),
        ohms=(float(np.fmin.reduce(low)), float(np.fmax.reduce(high))),
        current_stated=first.current_stated,
        missing_channels=int(missing.sum()),
        layout=pattern.layout,
    )
