"""What a scan shows without a model, and how it looks as a whole."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from stroke_eit.arrays import Mask
from stroke_eit.companions.ct.cells import leftness
from stroke_eit.companions.ct.masks import BONE, dilate, erode
from stroke_eit.companions.ct.regions import BRAIN_MEDIAN
from stroke_eit.companions.ct.volume import ORGANS, PIXEL_MM, CtVolume
from stroke_eit.companions.declaration import Rows

BLOOD_HU, ABOVE_BRAIN_HU = 50, 18  # fresh blood has 50 to 90 HU; the second allows for a bright scan
CORE_HU = 4  # more, for its middle
THINNEST = 5  # pixels; the falx, and the blur of the skull, are thinner
ONE_SIDE = 0.75  # of the volume


def measure(scan: CtVolume) -> dict[str, Any]:
    """The fields of `measure ct --json`, for a scan from `read_volume`.

    Volumes are in millilitres, and sides are the patient's. Example:

        measure(read_volume(case))["blood_ml"]
    """
    report = {"slices": len(scan.grey), "largest_cm2": round(scan.largest_cm2(), 1), "doubt": scan.doubt()}
    if scan.organ != "brain":
        return report
    if (blood := dense_as_blood(scan)) is None:
        return report | dict.fromkeys(["blood_ml", "blood_left_ml", "blood_right_ml", "blood_side"])
    slices, rows, columns = np.nonzero(blood)
    sizes = scan.thickness_mm[slices] * PIXEL_MM**2 / 1000
    total = float(sizes.sum())
    left = float(sizes[leftness(scan, rows, columns) > 0].sum()) if total else 0.0
    side = "left" if left > ONE_SIDE * total else "right" if left < (1 - ONE_SIDE) * total else "both"
    return report | {
        "blood_ml": round(total, 1),
        "blood_left_ml": round(left, 1),
        "blood_right_ml": round(abs(total - left), 1),
        "blood_side": side if round(total, 1) else None,
    }


def dense_as_blood(scan: CtVolume) -> Mask | None:
    """None if there is no brain, or its brightness is not that of plain CT."""
    if not scan.mask.any() or not BRAIN_MEDIAN[0] <= (usual := scan.median_grey) <= BRAIN_MEDIAN[1]:
        return None
    level, width = ORGANS["brain"].window
    per_hu = 255 / width
    least = max((BLOOD_HU - level) * per_hu + 127.5, usual + ABOVE_BRAIN_HU * per_hu)
    bone = scan.grey >= BONE
    clear = scan.mask & erode(~bone, 3)  # bone blurs into the pixels beside it
    smooth = _sum_of_nine(np.where(clear, scan.grey, np.uint8(usual)).astype(np.uint16))
    core = erode(smooth >= 9 * (least + CORE_HU * per_hu), THINNEST)
    core[1:] &= ~bone[:-1]  # bone in the next slice reaches into this one
    core[:-1] &= ~bone[1:]
    return dilate(core, THINNEST + 4) & (smooth >= 9 * least) & scan.mask & ~bone


def appearance(scan: CtVolume) -> Rows:
    """The organ's size, its tones, and its noise at three scales: what a scanner and a protocol decide."""
    largest = np.sort(np.argsort(scan.mask.sum(axis=(1, 2)))[-5:])
    grey, mask = scan.grey[largest].astype(np.float32), scan.mask[largest]
    values = [np.log(scan.largest_cm2() + 1), *np.quantile(grey[mask], [0.25, 0.5, 0.75]) / 255]
    for scale in 1, 2, 4:
        smooth = ndimage.uniform_filter(grey, (1, scale, scale))[:, ::scale, ::scale]
        bend = np.abs(np.diff(smooth, 2, axis=1)[..., 1:-1]) + np.abs(np.diff(smooth, 2, axis=2)[:, 1:-1])
        inside = np.sort(bend[mask[:, ::scale, ::scale][:, 1:-1, 1:-1]])
        values.append(np.log(inside[: 3 * len(inside) // 4 + 1].mean() + 0.1))  # edges are the rest
    return np.array([values], np.float32)


def _sum_of_nine(values: NDArray[np.uint16]) -> NDArray[np.uint16]:
    padded = np.pad(values, ((0, 0), (1, 1), (1, 1)), "edge")
    rows = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    return rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]
