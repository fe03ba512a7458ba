"""The 30 features of an outlined region: 5 of shape, 10 of its histograms and 15 of morphology."""

import numpy as np
from scipy import ndimage
from skimage.measure import euler_number, perimeter_crofton, regionprops

from stroke_eit.companions.carotid.denoising import Grey, Region
from stroke_eit.companions.carotid.texture import TINY, Features, entropy, quantised

WALL = 8  # pixels outside the outline
DARK = 0.1
DISTANCES = (1, 3, 9)
GRAINS = (3, 7, 15, 31)


def surroundings(region: Region) -> tuple[slice, ...]:
    """The box that holds the region and its wall."""
    (box,) = ndimage.find_objects(region.view(np.uint8))
    return tuple(slice(max(side.start - 2 * WALL, 0), side.stop + 2 * WALL) for side in box)


def region_features(grey: Grey, region: Region) -> Features:
    box = surroundings(region)
    grey, region = grey[box], region[box]
    wall = ~region & (ndimage.distance_transform_edt(~region) <= WALL)
    wall = wall if wall.any() else region  # a mask may cover the whole picture
    return _shape(region) | _histograms(grey, region, wall) | _echoes(grey, region, wall)


def _shape(region: Region) -> Features:
    (shape,) = regionprops(region.view(np.uint8))
    perimeter = perimeter_crofton(region)
    rim = np.argwhere(region & ~ndimage.binary_erosion(region))
    lengths = np.hypot(*(rim - shape.centroid).T)
    return {
        "width": shape.image.shape[1],
        "height": shape.image.shape[0],
        "area": shape.area,
        "perimeter": perimeter,
        "roundness": 4 * np.pi * shape.area / perimeter**2,
        "convexity": perimeter_crofton(shape.image_convex) / perimeter,
        "solidity": shape.solidity,
        "eccentricity": shape.eccentricity,
        "extent": shape.extent,
        "length_irregularity": lengths.std() / lengths.mean(),
    }


def _histograms(grey: Grey, region: Region, wall: Region) -> Features:
    tones, depth = quantised(grey), ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    density = np.bincount(tones[region]) / region.sum()
    middle = np.median(depth[region])
    features = {
        "grey_scale_median": np.median(grey[region]),
        "mean_density": density @ density,
        "dark_share": np.mean(grey[region] < DARK),
        "core_median": np.median(grey[depth >= middle]),
        "rim_median": np.median(grey[region & (depth <= middle)]),
        "wall_median": np.median(grey[wall]),
        "wall_randomness": entropy(np.bincount(tones[wall])),
    }
    for d in DISTANCES:  # the chance that two pixels this far apart have the same tone
        pairs = [(t[d:] == t[:-d])[r[d:] & r[:-d]] for t, r in ((tones, region), (tones.T, region.T))]
        features[f"correlogram_{d}"] = sum(map(np.sum, pairs)) / max(sum(map(len, pairs)), 1)
    return features


def _echoes(grey: Grey, region: Region, wall: Region) -> Features:
    """Plaque is what echoes inside the outline: nearer to the wall's brightness than to the blood's."""
    blood, tissue = np.quantile(grey[region], 0.1), np.quantile(grey[wall], 0.75)
    plaque = region & (grey > blood + np.maximum(tissue - blood, DARK) / 2)
    features = {
        "connectivity": euler_number(plaque),
        "plaque_volume": 4 / 3 * np.pi * (plaque.sum() / np.pi) ** 1.5,  # of the ball with that cross-section
    }
    for name, smooth in ("bright", ndimage.grey_opening), ("dark", ndimage.grey_closing):
        left = [grey[region].mean(), *(smooth(grey, size)[region].mean() for size in GRAINS)]
        lost = abs(np.diff(left)) / (grey[region | wall].mean() + TINY)
        features |= {f"{name}_grains_{size}": share for size, share in zip(GRAINS, lost, strict=True)}
    return features
