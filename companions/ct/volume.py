"""One subject's scan on the grid that the models see: windowed slices of 0.7 mm pixels, about 5 mm thick."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stroke_eit.companions.ct import masks
from stroke_eit.companions.ct.masks import Grey, Mask
from stroke_eit.companions.ct.stacks import Stack, is_nifti, read_stack
from stroke_eit.companions.declaration import Case
from stroke_eit.companions.pictures import is_picture
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.columns import Column

PIXEL_MM, SLICE_MM = 0.7, 5.0
WIDEST_MM = 1000
AIR_HU = -1000
WIDEST_GAP_MM = 10.5
END_SHARE = 0.15  # of the largest section: more in the first or last slice, and the organ goes on
OUTLINE = re.compile(r"(?:(.*)[-_. ])?(mask|lesion)")
SLICE_LABEL = Column("slice_label", "slice_labels slice_haemorrhage slice_hemorrhage slice_bleed")
MARKS = {"0": False, "no": False, "false": False, "1": True, "yes": True, "true": True}


@dataclass(frozen=True)
class Organ:
    window: tuple[float, float]
    """Level and width, in Hounsfield units."""
    field_mm: float
    """What a picture's longer side is taken to span."""
    find: Callable[[Grey], Mask]


ORGANS = {"brain": Organ((40, 120), 227.5, masks.brain), "lungs": Organ((-600, 1500), 360, masks.lungs)}


@dataclass(frozen=True, eq=False)
class CtVolume:
    organ: str
    grey: Grey
    mask: Mask
    marked: Mask | None
    """Where the finding is, if the user has said: its outline, or whole slices."""
    steps_mm: NDArray[np.floating]
    """Between the slices as they were stored."""
    thickness_mm: NDArray[np.floating]
    """Of each slice of `grey`."""

    @cached_property
    def median_grey(self) -> float:
        return float(np.median(self.grey[self.mask][::7]))

    def largest_cm2(self) -> float:
        return float(self.mask.sum(axis=(1, 2)).max() * PIXEL_MM**2 / 100)

    def doubt(self) -> str:
        """Why a finding could lie outside what was seen; empty if it could not."""
        area, steps = self.mask.sum(axis=(1, 2)), np.pad(self.steps_mm, 1)
        if max(area[0], area[-1]) >= END_SHARE * area.max():
            return f"the scan does not cover all of the {self.organ}"
        if (np.diff(np.flatnonzero(area)) > 1).any():
            return f"the mask of the {self.organ} skips a slice"
        # A lasting change of step is a protocol; one long step is a lost file.
        if steps.max() > WIDEST_GAP_MM or (steps[1:-1] > 1.5 * np.maximum(steps[:-2], steps[2:])).any():
            return "slices are missing"
        return ""


def is_scan(path: Path) -> bool:
    return not OUTLINE.fullmatch(_stem(path)) and (is_nifti(path) or is_picture(path))


def read_volume(
    case: Case,
    organ: str = "brain",
    window: tuple[float, float] | None = None,
    spacing: tuple[float, float] | None = None,
) -> CtVolume:
    """Read a DICOM series, a NIfTI file or a folder of slice pictures, with any mask and marks beside it.

    `organ` is `brain` or `lungs`. `window` (level and width, in Hounsfield units) and `spacing` (pixel and
    slice, in millimetres) describe pictures, which state neither. A gantry's tilt is undone.
    Raises `InputError` for what is not one CT volume. Example:

        read_volume(*cases_at(COMPANION, Path("scans/0042"))).largest_cm2()
    """
    stack, usual = read_stack(case.files), ORGANS[organ]
    shape = stack.values.shape
    pixel, step = spacing or (usual.field_mm / max(shape[1:]), SLICE_MM)
    heights, *plane = stack.axes_mm or [
        _numbering(case.files) * step,
        *(np.arange(n) * pixel for n in shape[1:]),
    ]
    spans = [np.ptp(axis) * len(axis) / max(len(axis) - 1, 1) for axis in plane]
    if stack.shifts is not None:
        spans = list(spans * (1 + np.ptp(stack.shifts[:, 1:], axis=0) / shape[1:]))
        heights = np.append(
            heights, heights[-1] + np.ptp(heights[-2:]) * np.arange(np.ptp(stack.shifts[:, 0]) + 1)[1:]
        )
    if not all(PIXEL_MM <= span <= WIDEST_MM for span in spans):
        raise InputError(f"its slices span {spans[1]:.4g}x{spans[0]:.4g} mm, which no scanner's do")
    size = round(spans[1] / PIXEL_MM), round(spans[0] / PIXEL_MM)

    def on_grid(values: NDArray[Any], to_grey: Callable[[NDArray[np.float32]], NDArray[Any]]) -> Grey:
        straight = stack.straightened(values, False if values.dtype == bool else AIR_HU)
        slabs = (straight[slab].mean(axis=0, dtype=np.float32) for slab in _slabs(heights))
        images = (Image.fromarray(np.rint(to_grey(slab)).clip(0, 255).astype(np.uint8)) for slab in slabs)
        return np.stack([np.asarray(image.resize(size, Image.Resampling.BILINEAR)) for image in images])

    if stack.axes_mm:
        if not (stack.values[len(heights) // 2] < -200).any() and not (stack.values < -200).any():
            raise InputError("it shows no air, so its values are not Hounsfield units")
        grey = on_grid(stack.values, lambda slab: _grey(np.nan_to_num(slab, nan=AIR_HU), usual.window))
    else:
        grey = on_grid(stack.values, lambda slab: _rewindowed(slab, window or usual.window, usual.window))
    supplied, marked = _outline(case, stack, "mask"), _outline(case, stack, "lesion")
    marked = _marked_slices(case, stack) if marked is None else marked
    return CtVolume(
        organ,
        grey,
        usual.find(grey) if supplied is None else on_grid(supplied, lambda share: share * 255) > 127,
        None if marked is None else on_grid(marked, lambda share: np.ceil(share) * 255) > 127,
        np.diff(heights),
        np.add.reduceat(
            np.gradient(heights) if len(heights) > 1 else [step], [slab.start for slab in _slabs(heights)]
        ),
    )


def _numbering(files: Sequence[Path]) -> NDArray[np.floating]:
    """Each picture's place in steps, by the last number in its name, so that a lost one leaves a gap."""
    numbers = np.array([["0", *re.findall(r"[0-9]+", file.stem)][-1] for file in files], float)
    least = np.diff(numbers).min(initial=np.inf)
    return numbers / least if least > 0 else np.arange(len(files), dtype=float)


def _slabs(heights: NDArray[np.floating]) -> list[slice]:
    """Thin slices are averaged, since their noise is unlike that of thick ones."""
    starts = [0]
    for index, height in enumerate(heights):
        if height - heights[starts[-1]] > 0.85 * SLICE_MM:
            starts.append(index)
    return list(map(slice, starts, [*starts[1:], None]))


def _grey(hounsfield: NDArray[Any], window: tuple[float, float]) -> NDArray[Any]:
    level, width = window
    return ((hounsfield - level) / width + 0.5) * 255


def _rewindowed(grey: NDArray[Any], old: tuple[float, float], new: tuple[float, float]) -> NDArray[Any]:
    """Black and white stay so, because what lay beyond the old window is unknown."""
    if old == new:
        return grey
    hounsfield = (grey / 255 - 0.5) * old[1] + old[0]
    return np.select([grey < 3, grey >= masks.BONE], [0, 255], _grey(hounsfield, new))


def _outline(case: Case, stack: Stack, kind: str) -> Mask | None:
    """From NAME_mask or NAME_lesion: one NIfTI file for a volume, or a picture for each picture."""
    folder = case.files[0].parent
    inside, beside = _outlines_in(folder, kind), _outlines_in(case.path.parent, kind)
    listed = [Path(row[kind]) if kind == "mask" and row.get(kind) else None for row in case.columns]
    whole = listed[0] or beside.get(_stem(case.path)) or inside.get("")
    own = [named or inside.get(_stem(file)) for named, file in zip(listed, case.files, strict=True)]
    if not (whole or any(own)):
        return None
    if stack.axes_mm and whole and is_nifti(whole):
        return _values(whole, stack.values.shape) > 0
    if stack.axes_mm or not any(own):
        raise InputError(f"a volume's {kind} must be one NIfTI file, and each picture's a picture")
    if kind == "mask" and None in own:
        raise InputError(f"{case.files[own.index(None)].name} has no mask, and other slices have")
    shape = (1, *stack.values.shape[1:])
    pictures = (_values(file, shape) if file else np.zeros(shape) for file in own)
    return np.concatenate([each > each.max() / 4 for each in pictures])  # JPEG leaves faint specks


def _outlines_in(folder: Path, kind: str) -> dict[str, Path]:
    """By the name of what each belongs to."""
    matches = ((file, OUTLINE.fullmatch(_stem(file))) for file in folder.iterdir())
    return {
        match[1] or "": file
        for file, match in matches
        if match and match[2] == kind and (is_nifti(file) or is_picture(file))
    }


def _values(file: Path, shape: tuple[int, ...]) -> NDArray[Any]:
    if (values := read_stack([file]).values).shape != shape:
        raise InputError(f"{file.name} differs from the scan in size")
    return values


def _marked_slices(case: Case, stack: Stack) -> Mask | None:
    column = SLICE_LABEL.name
    cells = [row.get(column, "") for row in case.columns]
    if not any(cells):
        return None
    marks = [MARKS.get(re.sub(r"[.,]0+$", "", cell.casefold())) for cell in cells]
    if None in marks:
        wrong = marks.index(None)
        raise InputError(f"the {column} of {case.files[wrong].name} is {cells[wrong]!r}, not 0, 1, no or yes")
    return np.array(marks)[stack.source]


def _stem(path: Path) -> str:
    return re.sub(r"\.(nii\.gz|[a-z]{3,5})$", "", path.name.casefold())
