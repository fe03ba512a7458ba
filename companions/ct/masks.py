"""Where the brain or the lungs lie, found from windowed slices of 0.7 mm pixels."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from stroke_eit.arrays import Mask

Grey = NDArray[np.uint8]

AIR, BONE = 20, 245  # grey levels in the brain window: fat and air lie below, bone above
LUNG_AIR = 175  # about -320 HU in the lung window
NECK = 9  # pixels: tissue that is joined by less, through a fracture or a foramen, comes apart
LARGE = 6000  # pixels, about 30 square centimetres
IN_PLANE = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))


def brain(grey: Grey) -> Mask:
    """Soft tissue with bone on all sides, joined from slice to slice, with the air and calcium in it."""
    bone = grey >= BONE
    pieces, count = ndimage.label(erode(~bone & (grey > AIR), NECK), IN_PLANE)
    sides = np.add.reduce([_behind(bone, axis, step) for axis in (1, 2) for step in (1, -1)], dtype=np.uint8)
    found = pieces > 0
    area = np.bincount(pieces[found], minlength=count + 1)
    walls = np.bincount(pieces[found], sides[found], count + 1)
    # A large piece may lack one wall: an infant's skull is open, and a surgeon's flap may be missing.
    core = _largest((walls > np.where(area > LARGE, 2.8, 3.75) * area)[pieces])
    # Grow back to the skull, and a little further, for thin blood, fluid or air, but never across bone.
    allowed = ~bone & (dilate(core, NECK) | (sides == 4))
    for _ in range(NECK):
        core |= allowed & (_spread(core, 1, 1) | _spread(core, 2, 1))
    return _fill(core)


def lungs(grey: Grey) -> Mask:
    """Air inside the body, closed over vessels and nodules."""
    body = _fill(_largest(erode(grey > LUNG_AIR, 3)))
    air = dilate(erode(body & (grey <= LUNG_AIR), 5), 5)
    return _fill(erode(dilate(air, 15), 15))


def erode(mask: Mask, width: int) -> Mask:
    return ~dilate(~mask, width)


def dilate(mask: Mask, width: int) -> Mask:
    """By a square of odd width in each slice."""
    return _spread(_spread(mask, 1, width // 2), 2, width // 2)


def _spread(mask: Mask, axis: int, reach: int) -> Mask:
    """Whole-array shifts, which double in length, are ten times faster than SciPy's filters."""
    done, before = 0, (slice(None),) * axis
    while done < reach:
        step, source, mask = min(done + 1, reach - done), mask, mask.copy()
        mask[*before, step:] |= source[*before, :-step]
        mask[*before, :-step] |= source[*before, step:]
        done += step
    return mask


def _behind(bone: Mask, axis: int, step: int) -> Mask:
    """Whether bone lies between each pixel and one edge of its slice."""
    first = np.where(
        bone.any(axis), np.flip(bone, axis).argmax(axis) if step < 0 else bone.argmax(axis), bone.shape[axis]
    )
    places = np.expand_dims(np.arange(bone.shape[axis], dtype=np.int16)[::step], 2 - axis)
    return places >= np.expand_dims(first.astype(np.int16), axis)


def _largest(mask: Mask) -> Mask:
    parts, count = ndimage.label(mask)
    return parts == np.bincount(parts[mask]).argmax() if count else mask


def _fill(mask: Mask) -> Mask:
    """Fill each slice's holes. Labelling is several times faster than `binary_fill_holes`."""
    filled = np.zeros_like(mask)
    for plane, result in zip(mask, filled, strict=True):
        for box in ndimage.find_objects(plane.view(np.uint8)):
            parts, _ = ndimage.label(np.pad(~plane[box], 1, constant_values=True))
            result[box] = parts[1:-1, 1:-1] != parts[0, 0]
    return filled
