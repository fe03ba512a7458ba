"""Finite volumes on 2 mm cubes, whose conductances keep the detail of their eight 1 mm voxels.

Four paths of voxels cross each face, side by side. The plain rule measures each from the cube's centre. But a
cube that holds one voxel of scalp and seven of skull takes the scalp's potential, so that rule thins the
skull, and a bleed comes out a fifth too strong. Here each path is measured from where the cube's potential
really is: at the mean over its voxels, weighted by their conductivity. Flat layers stay exact.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage, sparse

from stroke_eit.arrays import Reals, Singles
from stroke_eit.edge.kernel import kernel
from stroke_eit.errors import InputError
from stroke_eit.training.simulation.anatomy.body import (
    Body,
    check_size,
    check_tissues,
    largest_piece,
    transformed,
)
from stroke_eit.training.simulation.anatomy.graph import Graph, Nodes
from stroke_eit.training.simulation.anatomy.skin import Skin
from stroke_eit.training.simulation.anatomy.tissues import AIR, CSF, Labels

MAX_VOXELS = 512**3
AIR_SIGMA = 1e-9
LONGEST_MM = 1.5
"""No path within a cube resists more than this length of its last voxel, as current can step sideways."""
CORNERS = np.indices((2, 2, 2)).reshape(3, 8).T
PATHS = np.array([np.flatnonzero(CORNERS[:, axis] == 0) for axis in range(3)])
"""(axis, 4): the first voxel of each path through a cube. The second is `4 >> axis` later."""


def read_volume(path: Path) -> tuple[np.ndarray, Reals]:
    """A volume's numbers, and the matrix that takes their indices to the file's coordinates."""
    import nibabel  # slow, and the population's heads do without it

    try:
        image: Any = nibabel.load(path)
        if np.prod(image.shape, dtype=float) > MAX_VOXELS:
            raise ValueError(f"it has over {MAX_VOXELS} voxels")
        return np.asarray(image.dataobj), image.affine
    except Exception as error:  # nibabel, gzip and zlib fail in many ways, which all mean the same
        raise InputError(f"it cannot be read as a volume: {error}") from error


def voxel_body(labels: Labels, affine: Reals) -> Body:
    labels, affine = _millimetre_voxels(labels, affine)
    x, y, z = (size // 2 for size in labels.shape)
    cubes = labels.reshape(x, 2, y, 2, z, 2).transpose(0, 2, 4, 1, 3, 5).reshape(-1, 8)
    cells = np.flatnonzero(cubes.view(np.uint64))
    low, high, axis = _faces(cubes, cells, (y * z, z, 1))
    if len(piece := largest_piece(len(cells), low, high)) < len(cells):
        cells = cells[piece]
        low, high, axis = _faces(cubes, cells, (y * z, z, 1))
    corners, own = 2 * np.array(np.unravel_index(cells, (x, y, z)), np.int32).T, cubes[cells]

    bare, centres, outermost = _surface(labels, corners)
    check_tissues(own, outermost[bare > 0])
    patches = np.flatnonzero(bare)
    rows = np.arange(len(patches) + 1)
    nodes = sparse.csr_array((np.ones(len(patches)), patches, rows), shape=(len(patches), len(cells)))
    inside = np.flatnonzero(own.ravel() >= CSF)
    voxels = corners.take(inside >> 3, axis=0) + CORNERS.astype(np.int32).take(inside & 7, axis=0)
    return Body(
        Graph(len(cells), low, high),
        transformed(affine, corners + 0.5),
        own.ravel(),
        partial(_conductances, low, high, axis),
        lambda chosen: np.bincount(np.flatnonzero(chosen) >> 3, minlength=len(cells)) / 1000,
        Skin(transformed(affine, centres[patches] / bare[patches, None]), bare[patches], nodes),
        inside,
        transformed(affine, voxels.astype(np.float32)),
        np.broadcast_to(1e-3, inside.shape),
    )


def _millimetre_voxels(labels: Labels, affine: Reals) -> tuple[Labels, Reals]:
    """The head alone, in whole cubes with air around, on axes that do not depend on the file's order."""
    import nibabel

    if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise InputError("its header does not say where its voxels are")
    if not labels.any():
        raise InputError("it holds nothing but air (label 0)")
    turn = nibabel.io_orientation(affine)
    affine = affine @ nibabel.orientations.inv_ornt_aff(turn, labels.shape)
    labels = nibabel.apply_orientation(labels, turn)
    box = [np.flatnonzero(labels.any(axis=others))[[0, -1]] for others in [(1, 2), (0, 2), (0, 1)]]
    labels = labels[tuple(slice(first, last + 1) for first, last in box)]
    affine = affine @ nibabel.affines.from_matvec(np.eye(3), np.array(box)[:, 0])
    check_size(nibabel.affines.voxel_sizes(affine) * labels.shape)

    axes, steps = np.linalg.qr(affine[:3, :3])
    axes, steps = axes * np.sign(steps.diagonal()), steps * np.sign(steps.diagonal())[:, None]
    if not np.allclose(steps, np.eye(3), atol=1e-3):
        reach = (CORNERS * labels.shape - 0.5) @ steps.T
        first, shape = reach.min(axis=0) + 0.5, np.rint(np.ptp(reach, axis=0)).astype(int)
        back = np.linalg.inv(steps)
        labels = ndimage.affine_transform(
            labels, back, back @ first + 1e-4, shape, order=0, mode="grid-constant"
        )
        affine = nibabel.affines.from_matvec(axes, affine[:3, 3] + axes @ first)
    labels = np.pad(np.ascontiguousarray(labels), [(2, 2 + size % 2) for size in labels.shape])
    return labels, affine @ nibabel.affines.from_matvec(np.eye(3), [-2, -2, -2])


@kernel
def _faces(cubes: Labels, cells: np.ndarray, strides: tuple[int, int, int]) -> tuple[Nodes, Nodes, Labels]:
    """The pairs of cells whose tissues touch, and the axis that joins them."""
    node = np.full(len(cubes), -1, np.int32)
    node[cells] = np.arange(len(cells))
    low, high = np.empty((2, 3 * len(cells)), np.uint32)
    axes, count = np.empty(3 * len(cells), np.uint8), 0
    for i, cell in enumerate(cells):
        for axis in (2, 1, 0):
            other = cell + strides[axis]
            for voxel in PATHS[axis]:
                if cubes[cell, voxel + (4 >> axis)] != AIR and cubes[other, voxel] != AIR:
                    low[count], high[count], axes[count] = i, node[other], axis
                    count += 1
                    break
    return low[:count], high[:count], axes[:count]


@kernel
def _surface(labels: Labels, corners: np.ndarray) -> tuple[Reals, Reals, Labels]:
    """For each cell: its faces of voxels that meet air, the sum of their centres, and the label of one."""
    bare, centres = np.zeros(len(corners)), np.zeros((len(corners), 3))
    outermost = np.zeros(len(corners), np.uint8)
    for cell in range(len(corners)):
        for voxel in range(8):
            x = corners[cell, 0] + CORNERS[voxel, 0]
            y = corners[cell, 1] + CORNERS[voxel, 1]
            z = corners[cell, 2] + CORNERS[voxel, 2]
            if labels[x, y, z] == AIR:
                continue
            for i, j, k in ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)):
                if labels[x + i, y + j, z + k] == AIR:
                    bare[cell] += 1
                    centres[cell, 0] += x + i / 2
                    centres[cell, 1] += y + j / 2
                    centres[cell, 2] += z + k / 2
                    outermost[cell] = labels[x, y, z]
    return bare, centres, outermost


@kernel
def _conductances(low: Nodes, high: Nodes, axes: Labels, sigma: Singles) -> Singles:
    cubes, siemens = np.maximum(sigma, np.float32(AIR_SIGMA)).reshape(-1, 8), np.empty(len(low), np.float32)
    for k in range(len(low)):
        i, j, firsts, step = low[k], high[k], PATHS[axes[k]], 4 >> axes[k]
        far_i = near_i = near_j = far_j = total = 0.0
        for a in firsts:
            far_i, near_i = far_i + cubes[i, a], near_i + cubes[i, a + step]
            near_j, far_j = near_j + cubes[j, a], far_j + cubes[j, a + step]
        for a in firsts:
            leaving = _path(cubes[i, a + step], cubes[i, a], far_i / (near_i + far_i))
            entering = _path(cubes[j, a], cubes[j, a + step], far_j / (near_j + far_j))
            total += 1 / (leaving + entering)
        siemens[k] = 1e-3 * total
    return siemens


@kernel
def _path(near: float, far: float, share: float) -> float:
    """The resistance from a face to a cube's potential, which lies that share of the way along the path."""
    return min(max(share * (1 + near / far), 0.5), LONGEST_MM) / near
