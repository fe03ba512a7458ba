"""Where electrodes meet a mesh. Every place is found along its ray from the head's centre."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from stroke_eit.arrays import Indices, Reals
from stroke_eit.edge.kernel import kernel
from stroke_eit.errors import InputError
from stroke_eit.training.simulation.head.fem.mesh import HeadMesh

PAD_SD_MM = 2.5  # as widely as a disc of 10 mm across spreads its current
# A pad is its centre and a hexagon, with the moments of a Gaussian up to the fifth.
_TURNS = np.arange(6) * np.pi / 3
_OFFSETS = np.r_[np.zeros((1, 2)), 2 * PAD_SD_MM * np.c_[np.cos(_TURNS), np.sin(_TURNS)]]
SHARES = np.r_[1 / 2, np.full(6, 1 / 12)]
SLOPES = (_OFFSETS * SHARES[:, None]).T / PAD_SD_MM**2
"""(2, 7): from a pad's seven potentials to their gradient along its tangents, per mm."""


class Pads(NamedTuple):
    samples: csr_array
    """(electrodes * 7, nodes): takes nodal values to those at each pad's seven points."""
    tangents: Reals
    """(electrodes, 2, 3)"""


def on_skin(mesh: HeadMesh, places_mm: Reals) -> Reals:
    corners, weights = _hits(mesh, places_mm)
    return np.vecdot(mesh.points[corners].mT, weights[:, None])


def pads(mesh: HeadMesh, places_mm: Reals) -> Pads:
    """`places_mm` must be on the skin."""
    a, b, c = mesh.points[_hits(mesh, places_mm)[0]].swapaxes(0, 1)
    along, across = b - a, np.cross(np.cross(b - a, c - a), b - a)
    tangents = np.stack([along, across], axis=1)
    tangents /= np.linalg.norm(tangents, axis=2, keepdims=True)
    corners, weights = _hits(mesh, (places_mm[:, None] + _OFFSETS @ tangents).reshape(-1, 3))
    rows = np.arange(0, corners.size + 1, 3)
    return Pads(
        csr_array((weights.ravel(), corners.ravel(), rows), (len(corners), len(mesh.points))), tangents
    )


def belt(mesh: HeadMesh, shares: Reals, height_mm: float, tilt: Reals) -> Reals:
    """At those shares of the way round, counter-clockwise from the nose, in a plane turned by `tilt`."""
    skin = mesh.topology.skin
    x = mesh.points @ tilt - [0, 0, height_mm]
    start, end = skin.ravel(), np.roll(skin, 1, axis=1).ravel()
    cut = (x[start, 2] > 0) != (x[end, 2] > 0)
    if not cut.any():
        raise InputError(f"a belt at a height of {height_mm:g} mm misses the head")
    start, end = x[start[cut]], x[end[cut]]
    points = start + (end - start) * (start[:, 2:] / (start - end)[:, 2:])
    angles, even = np.arctan2(-points[:, 0], points[:, 1]), np.linspace(0, 2 * np.pi, 257)
    line = np.column_stack([np.interp(even, angles, axis, period=2 * np.pi) for axis in points.T])
    length = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
    places = np.column_stack([np.interp(shares % 1 * length[-1], length, axis) for axis in line.T])
    return (places + np.array([0, 0, height_mm])) @ tilt.T


def _hits(mesh: HeadMesh, places_mm: Reals) -> tuple[Indices, Reals]:
    triangles, weights = _cast(mesh.points, mesh.topology.skin, np.ascontiguousarray(places_mm, float))
    if triangles.min() < 0:
        raise InputError(f"no skin lies in the direction of {places_mm[triangles.argmin()]} mm")
    return mesh.topology.skin[triangles], weights


@kernel
def _cast(points: Reals, skin: Indices, rays: Reals) -> tuple[Indices, Reals]:
    """The farthest triangle on each ray, and the weights of its corners there."""
    triangles, weights = np.full(len(rays), -1), np.zeros((len(rays), 3))
    nearness, dual, shares = np.full(len(rays), np.inf), np.empty((3, 3)), np.empty(3)
    for t in range(len(skin)):
        for i in range(3):
            for k in range(3):
                a, b, p, q = skin[t, (i + 1) % 3], skin[t, (i + 2) % 3], (k + 1) % 3, (k + 2) % 3
                dual[i, k] = points[a, p] * points[b, q] - points[a, q] * points[b, p]
        a = skin[t, 0]
        scale = 1 / (dual[0, 0] * points[a, 0] + dual[0, 1] * points[a, 1] + dual[0, 2] * points[a, 2])
        for r in range(len(rays)):
            for i in range(3):
                shares[i] = scale * (
                    dual[i, 0] * rays[r, 0] + dual[i, 1] * rays[r, 1] + dual[i, 2] * rays[r, 2]
                )
            total = shares[0] + shares[1] + shares[2]
            if min(shares[0], shares[1], shares[2]) > -1e-9 and 0 < total < nearness[r]:
                triangles[r], nearness[r] = t, total
                for i in range(3):  # assigning a whole row takes Numba seconds to compile
                    weights[r, i] = shares[i] / total
    return triangles, weights
