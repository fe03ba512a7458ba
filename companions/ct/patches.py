"""The paper's patches: 30x30 pixels of the segmented slice, at least 80% inside the mask."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from stroke_eit.companions.ct.regions import Regions, check_suitable
from stroke_eit.companions.ct.volume import CtVolume
from stroke_eit.errors import InputError

PATCH, STRIDE, INSIDE = 30, 15, 0.8


@lru_cache(maxsize=1)  # inputs, examples and the heat map share it
def patches(scan: CtVolume) -> Regions:
    """The rows stay 8-bit, which lets hundreds of scans fit in memory."""
    check_suitable(scan)
    inside = _windows(scan.mask).mean(axis=(3, 4)) >= INSIDE
    if not inside.any():
        raise InputError(f"no patch of {PATCH}x{PATCH} pixels lies {INSIDE:.0%} inside its mask")
    marked = None if scan.marked is None else _windows(scan.marked)[inside].any(axis=(1, 2))
    return Regions(
        _windows(scan.grey * scan.mask)[inside][:, None],
        np.argwhere(inside) * np.array([1, STRIDE, STRIDE]),
        PATCH,
        marked,
    )


def _windows(volume: NDArray[Any]) -> NDArray[Any]:
    return sliding_window_view(volume, (PATCH, PATCH), axis=(1, 2))[:, ::STRIDE, ::STRIDE]
