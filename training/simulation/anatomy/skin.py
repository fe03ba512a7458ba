"""Where electrodes land on a head, and how they touch it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial import KDTree

from stroke_eit.arrays import Reals
from stroke_eit.errors import InputError

PAD_MM = 2.5
"""The sd of the Gaussian over which an electrode spreads its current and averages the potential."""
FARTHEST_MM = 10.0
MAX_PLACES = 256


@dataclass(frozen=True, eq=False)
class Skin:
    """Patches of the surface, about 2 mm across."""

    points_mm: Reals
    areas: Reals
    nodes: sparse.csr_array
    """(patches, nodes): takes the nodes' potentials to the patches'."""

    def pads(self, places_mm: Reals) -> list[sparse.csr_array]:
        """(electrodes, nodes): the share of current that enters each node; then its slopes along x, y, z."""
        nearest, shape = KDTree(self.points_mm, balanced_tree=False), (len(places_mm), len(self.areas))
        gaps = nearest.query(places_mm)[0]
        if gaps.max() > FARTHEST_MM:
            if np.ptp(places_mm, axis=0).max() < 1:
                raise InputError("the electrodes' places look like metres: give them in millimetres")
            raise InputError(
                f"electrode {gaps.argmax() + 1} is {gaps.max():.0f} mm from the skin, and {FARTHEST_MM:g} mm "
                "is the most: give its place in the head's own coordinates"
            )
        near = nearest.query_ball_point(places_mm, np.hypot(gaps, 5 * PAD_MM))
        electrode, patch = np.repeat(range(len(near)), [len(each) for each in near]), np.concatenate(near)
        offsets = (self.points_mm[patch] - places_mm[electrode]).T
        weights = self.areas[patch] * np.exp(-np.sum(offsets**2, axis=0) / (2 * PAD_MM**2))
        weights /= np.bincount(electrode, weights)[electrode]
        slopes = [weights * (x - np.bincount(electrode, weights * x)[electrode]) / PAD_MM**2 for x in offsets]
        return [
            sparse.csr_array((w, (electrode, patch)), shape=shape) @ self.nodes for w in [weights, *slopes]
        ]

    def towards(self, targets_mm: Reals, origin_mm: ArrayLike = (0, 0, 0)) -> Reals:
        """Where the rays from the origin through the targets leave the head."""
        origin_mm = np.asarray(origin_mm, float)
        outward, rays = self.points_mm - origin_mm, targets_mm - origin_mm
        radii, rays = np.linalg.norm(outward, axis=1), rays / np.linalg.norm(rays, axis=1, keepdims=True)
        met = radii[KDTree(outward / radii[:, None], balanced_tree=False).query(rays, 12)[1]]
        outer = met > met.max(axis=1, keepdims=True) - 6  # not the wall of a sinus
        return origin_mm + rays * np.mean(met, axis=1, where=outer, keepdims=True)

    def belt(self, electrodes: int, height_mm: float) -> Reals:
        """Places evenly spaced along a level line, counter-clockwise from the nose."""
        angles, centre = np.linspace(0, 2 * np.pi, 97), np.array([0, 0, height_mm])
        line = self.towards(np.c_[-np.sin(angles), np.cos(angles), 0 * angles] + centre, centre)
        length = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
        even = np.arange(electrodes) / electrodes * length[-1]
        return np.column_stack([np.interp(even, length, axis) for axis in line.T])


def as_places(places_mm: ArrayLike) -> Reals:
    try:
        places = np.array(places_mm, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the electrodes' places must be numbers: {error}") from error
    if places.shape[1:] != (3,) or not 2 <= len(places) <= MAX_PLACES:
        raise InputError(f"the places must be (2 to {MAX_PLACES} electrodes, 3), not {places.shape}")
    if not (known := np.isfinite(places).all(axis=1)).all():
        raise InputError(f"the place of electrode {known.argmin() + 1} is not a number")
    return places
