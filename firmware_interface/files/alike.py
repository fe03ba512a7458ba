"""What only our own recording can hold: frames that differ in more than their values."""

from collections.abc import Iterable, Iterator

import numpy as np

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.recording import SUFFIX


def alike(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The frames, for as long as one table can hold them. Raises InputError at the first that differs."""
    first = None
    for index, frame in enumerate(frames, 1):
        traits = {
            "the channels change": (frame.pattern, np.iscomplexobj(frame.volts)),
            "the times start or stop": frame.seconds is None,
            "the current starts or stops being stated": frame.current_stated,
            "emulation starts or stops": frame.emulated,
        }
        if traits != (first := first or traits):
            change = next(change for change in traits if traits[change] != first[change])
            raise InputError(f"{change} at frame {index}, which only a {SUFFIX} recording can hold")
        yield frame
