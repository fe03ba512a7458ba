"""DICOM series, NIfTI files and slice pictures as stacks of axial slices, at their own resolution."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel import orientations
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.misc import is_dicom

from stroke_eit.arrays import Floats
from stroke_eit.companions.pictures import (
    dicom_pixels,
    frame_count,
    read_dicom,
    read_grey,
    reading,
)
from stroke_eit.errors import InputError

MOST_VOXELS = 2**29  # 2,048 slices of 512x512
MILLIMETRES = {"meter": 1000, "micron": 0.001}
LPS_TO_RAS = np.array([[-1], [-1], [1]])
GROUPS = ("PlaneOrientation", "PixelMeasures", "PlanePosition", "PixelValueTransformation")
AXIAL = orientations.axcodes2ornt("SPL")


@dataclass(frozen=True)
class Stack:
    values: NDArray[Any]
    """(slices from the feet up, rows from the front, columns from the patient's right)."""
    source: NDArray[np.intp]
    """The index of each voxel's file; it broadcasts against `values`."""
    axes_mm: Sequence[Floats] | None = None
    """The places along each axis. Pictures have none, and their values are grey levels to 255."""
    shifts: NDArray[np.intp] | None = None
    """(slices as they were taken, 3): the voxels by which each must move to undo a gantry's tilt."""
    taken_along: int = 0

    def straightened(self, values: NDArray[Any], outside: float) -> NDArray[Any]:
        """Values on this stack's grid, with each slice at its true place above the last.

        Shifts of whole voxels keep the noise as it was, which interpolation would smooth.
        """
        values = np.broadcast_to(values, self.values.shape)
        if self.shifts is None:
            return values
        corners = self.shifts - self.shifts.min(axis=0)
        _check_size(*(shape := values.shape + corners.max(axis=0)))
        straight = np.full(shape, outside, values.dtype)
        for index, corner in enumerate(corners):
            own = (slice(None),) * self.taken_along + (slice(index, index + 1),)
            corner[self.taken_along] = index
            straight[tuple(map(slice, corner, corner + values[own].shape))] = values[own]
        return straight


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith((".nii", ".nii.gz"))


def is_slice(path: Path) -> bool:
    with suppress(InputError, OSError):  # reading its case will report it
        return not is_nifti(path) and not (is_dicom(path) and frame_count(read_dicom(path)) > 1)
    return True


def read_stack(files: Sequence[Path]) -> Stack:
    if is_nifti(files[0]):
        return _nifti(files[0])
    dicom = [is_dicom(file) for file in files]
    if any(dicom) != all(dicom):
        raise InputError(
            f"it mixes DICOM files with other pictures, such as {files[dicom.index(False)].name}"
        )
    return _series(files) if all(dicom) else _pictures(files)


def _pictures(files: Sequence[Path]) -> Stack:
    slices: list[NDArray[np.uint8]] = []
    for file in files:
        slices.append(np.rint(read_grey(file) * 255).astype(np.uint8))
        _check_size(len(files), *slices[-1].shape)
        if slices[-1].shape != slices[0].shape:
            raise InputError(f"the slices {files[0].name} and {file.name} differ in size")
    return Stack(np.stack(slices), np.arange(len(files))[:, None, None])


def _nifti(path: Path) -> Stack:
    with reading(path):
        image: Any = nibabel.load(path, mmap=False)
        if np.prod(image.shape[3:]) > 1 or image.get_data_dtype().kind not in "iuf":
            raise InputError("it holds a time series or colours, and not one CT volume")
        if not (image.header["qform_code"] or image.header["sform_code"]):
            raise InputError("its header does not say how the patient lay: set its qform or sform")
        shape = (*image.shape, 1)[:3]
        _check_size(*shape)
        values = image.dataobj.get_unscaled().reshape(shape)
        if (image.dataobj.slope, image.dataobj.inter) != (1, 0):
            values = values * np.float32(image.dataobj.slope)
            values += image.dataobj.inter
        steps = image.affine[:3, :3] * MILLIMETRES.get(image.header.get_xyzt_units()[0], 1)
    _check_directions(steps)
    up = int(orientations.io_orientation(nibabel.affines.from_matvec(steps))[:, 0].argmax())
    plane = np.delete(steps, up, axis=1)
    drift = np.linalg.lstsq(plane, steps[:, up])[0]  # in voxels, from one slice to the next
    steps[:, up] -= plane @ drift
    axes = [np.arange(count) * size for count, size in zip(shape, np.linalg.norm(steps, axis=0), strict=True)]
    shifts = np.outer(np.arange(shape[up]), np.insert(drift, up, 0))
    return _axial(values, np.zeros((1, 1, 1), np.intp), axes, steps, shifts, up)


def _series(files: Sequence[Path]) -> Stack:
    datasets = _one_series([read_dicom(file) for file in files])
    frames = [(index, each, frame) for index, each in datasets.items() for frame in range(frame_count(each))]
    _check_size(len(frames), frames[0][1].Rows, frames[0][1].Columns)

    holders = [_holders(each, frame) for _, each, frame in frames]

    def each_frame(name: str, length: int) -> Floats:
        return np.array([_numbers(each, name, length) for each in holders])

    turns = each_frame("ImageOrientationPatient", 6)
    pixels = each_frame("PixelSpacing", 2)
    sizes = {(each.Rows, each.Columns) for each in datasets.values()}
    if len(sizes) > 1 or np.ptp(turns, axis=0).max() > 0.1 or np.ptp(pixels, axis=0).max() > 0.01:
        raise InputError("its slices differ in size or direction")
    across, down = turns[0].reshape(2, 3)
    normal, (rows, columns) = np.cross(across, down), sizes.pop()
    corners = each_frame("ImagePositionPatient", 3)
    heights = corners @ normal
    order = np.argsort(heights)
    if (np.diff(heights[order]) < 0.01).any():
        raise InputError("two of its slices lie at the same place: keep one scan, and no copies, in a folder")
    slopes, intercepts = (each_frame(f"Rescale{name}", 1) for name in ("Slope", "Intercept"))
    values = np.empty((len(frames), rows, columns), np.int16)
    for place, stored in enumerate(dicom_pixels([frames[chosen][1:] for chosen in order])):
        hounsfield = stored * np.float32(slopes[order[place], 0])
        hounsfield += intercepts[order[place], 0].astype(np.float32)
        values[place] = np.rint(hounsfield.clip(-1024, 3071, out=hounsfield), out=hounsfield)
    source = np.array([index for index, _, _ in frames])[order, None, None]
    axes = heights[order], np.arange(rows) * pixels[0, 0], np.arange(columns) * pixels[0, 1]
    directions = np.column_stack([normal, down, across])
    _check_directions(directions)
    shifts = (corners[order] - corners[order[0]]) @ directions * [0, *1 / np.maximum(pixels[0], 1e-3)]
    return _axial(values, source, axes, directions * LPS_TO_RAS, shifts, 0)


def _one_series(datasets: Sequence[Dataset]) -> dict[int, Dataset]:
    """The slices by their files' indices, without the scout views and screen captures that come with them."""
    if not any(each.get("Modality") == "CT" for each in datasets):
        raise InputError(f"its modality is {datasets[0].get('Modality') or 'not stated'}, not CT")
    slices = {
        index: each
        for index, each in enumerate(datasets)
        if each.get("Modality") == "CT"
        and each.get("SamplesPerPixel") == 1
        and not {"LOCALIZER", "SCREEN SAVE"}.intersection(each.get("ImageType") or ())
    }
    series = Counter(
        (each.get("SeriesInstanceUID"), each.get("SeriesDescription")) for each in slices.values()
    )
    if not series:
        raise InputError("it holds only scout views or screen captures")
    if len(series) > 1:
        names = ", ".join(f"{name or 'unnamed'} ({count} files)" for (_, name), count in series.items())
        raise InputError(f"it holds several series; put each in a folder of its own: {names}")
    return slices


def _holders(dataset: Dataset, frame: int) -> list[Dataset]:
    """Where a frame's attributes may be: an enhanced file's own groups, its shared ones, and the file."""
    with reading(dataset.filename):
        groups = [
            *dataset.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1],
            *dataset.get("SharedFunctionalGroupsSequence", []),
        ]
        return [
            *(item for each in groups for name in GROUPS for item in each.get(f"{name}Sequence", [])),
            dataset,
        ]


def _numbers(holders: Sequence[Dataset], name: str, length: int) -> Floats:
    dataset = holders[-1]
    with reading(dataset.filename):
        values = np.array(next((each[name].value for each in holders if name in each), None), float, ndmin=1)
    if len(values) != length or not np.isfinite(values).all():
        raise InputError(f"{Path(dataset.filename).name} does not state its {name}")
    return values


def _axial(
    values: NDArray[Any],
    source: NDArray[np.intp],
    axes: Sequence[Floats],
    directions: Floats,
    shifts: Floats,
    taken_along: int,
) -> Stack:
    """`directions` has a column for each axis, towards the patient's right, front and head."""
    turn = orientations.ornt_transform(
        orientations.io_orientation(nibabel.affines.from_matvec(directions)), AXIAL
    )
    places = [axes[axis] if turn[axis, 1] > 0 else -axes[axis][::-1] for axis in np.argsort(turn[:, 0])]
    moves = np.rint(shifts.clip(-1e6, 1e6) * turn[:, 1])[:: int(turn[taken_along, 1]), np.argsort(turn[:, 0])]
    return Stack(
        orientations.apply_orientation(values, turn),
        orientations.apply_orientation(source, turn),
        places,
        moves.astype(np.intp) if moves.any() else None,
        int(turn[taken_along, 0]),
    )


def _check_directions(directions: Floats) -> None:
    if not np.isfinite(directions).all() or np.linalg.matrix_rank(directions) < 3:
        raise InputError("the directions in its header are not those of a volume")


def _check_size(*shape: int) -> None:
    if not 0 < np.prod(shape, dtype=float) <= MOST_VOXELS:
        raise InputError(f"it has {'x'.join(map(str, shape))} voxels; the limit is {MOST_VOXELS:,}")
