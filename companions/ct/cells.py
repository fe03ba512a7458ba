"""Each 4 mm cell of the organ, described by its density against the tissue around it and by its place.

Unlike patches, cells reach the skull, where most traumatic bleeds lie. Outside the mask they see only
bone, so a swollen scalp gives nothing away.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from stroke_eit.arrays import Floats
from stroke_eit.companions.ct.masks import BONE, Grey, Mask, erode
from stroke_eit.companions.ct.regions import Regions, check_suitable
from stroke_eit.companions.ct.volume import CtVolume

DOT, DOTS = 2, 3  # a dot is 2x2 pixels, and a cell 3x3 dots
CELL = DOT * DOTS
RINGS = 13  # depths, in dots, that have a usual density of their own
TILTS = np.radians(np.arange(-50, 51, 2))


@lru_cache(maxsize=1)  # inputs, examples and the heat map share it
def cells(scan: CtVolume) -> Regions:
    check_suitable(scan)
    _, rows, columns = ndimage.find_objects(scan.mask.view(np.uint8))[0]

    def cropped(volume: NDArray[Any]) -> NDArray[Any]:
        part = volume[:, rows, columns]
        return np.pad(part, [(0, 0), *((CELL, CELL + -size % CELL) for size in part.shape[1:])])

    inside, features = _features(cropped(scan.grey), cropped(scan.mask))
    return Regions(
        np.stack(
            [np.broadcast_to(each, inside.shape)[inside] for each in features], axis=1, dtype=np.float32
        ),
        np.argwhere(inside) * [1, CELL, CELL] + [0, rows.start - CELL, columns.start - CELL],
        CELL,
        None if scan.marked is None else _blocks(cropped(scan.marked), CELL, np.maximum)[inside],
    )


def leftness(scan: CtVolume, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
    """How far these pixels lie to the patient's left of the line of best symmetry, in cells."""
    margins = [(0, 0), *((0, -size % CELL) for size in scan.grey.shape[1:])]
    mask, grey = np.pad(scan.mask, margins), np.pad(scan.grey, margins)
    share = _mean(mask, CELL)
    # Anything denser than the brain is levelled, or a large bleed would turn the line towards itself.
    fluid = _mean(np.where(mask, np.minimum(grey - np.float32(scan.median_grey), 0), 0), CELL)
    across, _, _ = _midline(fluid / np.maximum(share, 0.1), share)
    return ndimage.map_coordinates(
        across, (np.array([rows, columns]) + 0.5) / CELL - 0.5, order=1, mode="nearest"
    )


def _features(grey: Grey, mask: Mask) -> tuple[Mask, list[Any]]:
    clear = mask & erode(grey < BONE, 3)  # bone blurs into the pixels beside it
    pixels = np.where(clear, grey - np.float32(np.median(grey[mask])), np.float32(0))

    weight = _mean(clear, DOT)
    excess = _mean(pixels, DOT) / np.maximum(weight, 0.25)
    smooth = _mean(ndimage.uniform_filter(pixels, (1, 3, 3)), DOT)
    roughness = np.abs(excess - smooth) * (weight == 1)
    depth = np.array([ndimage.distance_transform_edt(each) for each in weight >= 0.5], np.float32)
    usual = _usual(excess, weight, depth)
    unusual = (excess - usual) * (depth > 0)

    share = _mean(weight, DOTS)

    def average(dots: Floats) -> Floats:
        return _mean(dots * weight, DOTS) / np.maximum(share, 0.1)

    def blurred(values: Floats, sigma: float) -> Floats:
        total, present = ndimage.gaussian_filter([values * share, share], sigma, truncate=2.5, axes=(2, 3))
        return total / (present + 0.02)

    def densest(dots: Floats, width: int) -> Floats:
        """The density of the densest thing that is so many dots thick."""
        return _blocks(ndimage.minimum_filter(dots, (1, width, width)), DOTS, np.maximum)

    density, contrast = average(excess), average(unusual)
    near, thin = blurred(density, 1), densest(unusual, 2)
    peak = densest(ndimage.uniform_filter(unusual, (1, 2, 2)), 1)
    across, along, mirror = _midline(density, share)
    outside = ndimage.gaussian_filter(_mean(~mask, CELL), (0, 0.7, 0.7))
    area = share.sum(axis=(1, 2), keepdims=True)

    def unmatched(values: Floats, others: Floats) -> Floats:
        """Density that the other side lacks. A signed difference would also mark a lesion's mirror image."""
        opposite = np.stack([ndimage.map_coordinates(each, mirror, order=1) for each in others])
        return (values - opposite.clip(0)).clip(0)

    return share > 0.2, [
        # Dense things, by thickness. Training starts from the cells that are highest in the first.
        *(thin, densest(unusual, 3), densest(unusual, 5), densest(excess, 3), peak, densest(smooth, 1)),
        # Density at several scales
        *(density, contrast, near, blurred(density, 3), blurred(contrast, 1), average(usual)),
        # Against the other hemisphere
        *(unmatched(near, near), unmatched(peak, _widened(peak)), unmatched(thin, _widened(thin))),
        # A bleed goes on in the next slice, and bone there brightens this one
        *_neighbours(blurred(contrast, 0.7)),
        *_neighbours(_widened(thin)),
        *_neighbours(outside),
        # Place: the falx and the sinuses are dense in health
        *(outside, np.log1p(_mean(depth, DOTS)), np.log1p(np.abs(across))),
        *(along / np.sqrt(area.max()), area / area.max()),
        # Noise, fluid, calcium and air
        *(_mean(roughness, DOTS) / np.maximum(share, 0.1), roughness.sum() / max(weight.sum(), 1)),
        _blocks(smooth, DOTS, np.minimum),
        _widened(_blocks(mask & (grey >= BONE), CELL, np.maximum)),
        np.sqrt(blurred(_mean(mask & (grey < 3), CELL), 0.7)),
    ]


def _usual(excess: Floats, weight: Floats, depth: Floats) -> Floats:
    """The mean density at each dot's depth in its slice. The skull brightens all of the brain's rim."""
    ring = np.minimum(depth.round(), RINGS - 1).astype(np.intp) + RINGS * np.arange(len(depth))[:, None, None]
    total, count = (
        np.bincount(ring.ravel(), each.ravel()) for each in (excess.clip(-20, 80) * weight, weight)
    )
    return (total / (count + 1)).astype(np.float32)[ring]


def _midline(density: Floats, share: Floats) -> tuple[Floats, Floats, Floats]:
    """Each cell's place across and along the line of best symmetry, and the place of its mirror image."""
    outline = share.mean(axis=0)
    views = outline * 100, (density * share).mean(axis=0)
    grid = np.indices(outline.shape)
    y, x = grid - np.reshape(ndimage.center_of_mass(outline), (2, 1, 1))

    def about(tilt: float) -> tuple[Floats, Floats, Floats]:
        sin, cos = np.sin(tilt), np.cos(tilt)
        across = y * sin + x * cos
        return across, y * cos - x * sin, grid - 2 * np.stack([across * sin, across * cos])

    def asymmetry(line: tuple[Floats, Floats, Floats]) -> float:
        return sum(np.abs(ndimage.map_coordinates(view, line[2], order=1) - view).sum() for view in views)

    return min(map(about, TILTS), key=asymmetry)


def _neighbours(values: Floats) -> tuple[Floats, Floats]:
    """The lesser and the greater of the slices above and below, so that their order does not matter."""
    padded = np.pad(values, ((1, 1), (0, 0), (0, 0)), "reflect")
    return np.minimum(padded[2:], padded[:-2]), np.maximum(padded[2:], padded[:-2])


def _widened(values: NDArray[Any]) -> NDArray[Any]:
    return ndimage.maximum_filter(values, (1, 3, 3))


def _mean(values: NDArray[Any], size: int) -> Floats:
    return _blocks(values.astype(np.float32, copy=False), size, np.add) / size**2


def _blocks(values: NDArray[Any], size: int, combine: np.ufunc) -> NDArray[Any]:
    rows = combine.reduce([values[:, each::size] for each in range(size)])
    return combine.reduce([rows[:, :, each::size] for each in range(size)])
