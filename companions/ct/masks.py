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
    return _fill(
        ndimage.binary_dilation(core, IN_PLANE, NECK, mask=~bone & (dilate(core, NECK) | (sides == 4)))
    )


def lungs(grey: Grey) -> Mask:
    """Air inside the body, closed over vessels and nodules."""
    body = _fill(_largest(erode(grey > LUNG_AIR, 3)))
    air = dilate(erode(body & (grey <= LUNG_AIR), 5), 5)
    return _fill(erode(dilate(air, 15), 15))


def erode(mask: Mask, width: int) -> Mask:
    return ndimage.minimum_filter(mask, (1, width, width))


def dilate(mask: Mask, width: int) -> Mask:
    return ndimage.maximum_filter(mask, (1, width, width))


def _behind(bone: Mask, axis: int, step: int) -> Mask:
    """Whether bone lies between each pixel and one edge of its slice."""
    turn = (slice(None),) * axis + (slice(None, None, step),)
    return np.logical_or.accumulate(bone[turn], axis)[turn]


def _largest(mask: Mask) -> Mask:
    parts, count = ndimage.label(mask)
    return parts == np.bincount(parts[mask]).argmax() if count else mask


def _fill(mask: Mask) -> Mask:
    """Fill each slice's holes. Labelling is several times faster than `binary_fill_holes`."""
    parts, _ = ndimage.label(np.pad(~mask, ((0, 0), (1, 1), (1, 1)), constant_values=True), IN_PLANE)
    return (parts != parts[:, :1, :1])[:, 1:-1, 1:-1]
