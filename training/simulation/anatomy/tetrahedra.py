"""Linear finite elements on a mesh of tetrahedra, written as a network: one resistor along each edge."""

import io
from contextlib import redirect_stderr, redirect_stdout
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import sparse

from stroke_eit.arrays import Indices, Reals
from stroke_eit.errors import InputError
from stroke_eit.training.simulation.anatomy.body import Body, check_size, check_tissues, largest_piece
from stroke_eit.training.simulation.anatomy.graph import Graph, add_up
from stroke_eit.training.simulation.anatomy.skin import Skin
from stroke_eit.training.simulation.anatomy.tissues import AIR, CSF, Labels

MAX_TETRAHEDRA = 10_000_000
PATCH_MM = 2.0
FIRST, SECOND = np.array(list(combinations(range(4), 2))).T
USUAL_TAGS = "gmsh:physical", "medit:ref", "tetgen:ref", "label", "labels", "tissue"


def read_mesh(path: Path) -> tuple[Reals, Indices, np.ndarray]:
    """A mesh's points, the corners of its tetrahedra, and each one's number."""
    import meshio

    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            mesh = meshio.read(path)
    except (Exception, SystemExit) as error:  # meshio prints and exits when it cannot parse a file
        raise InputError("it is neither a NIfTI volume nor a mesh that meshio can read") from error
    blocks = [k for k, cells in enumerate(mesh.cells) if cells.type in ("tetra", "tetra10")]
    if not blocks:
        raise InputError("it has no tetrahedra")
    tags = [name for name in mesh.cell_data if name.lower() in USUAL_TAGS] or list(mesh.cell_data)
    if len(tags) != 1:
        found = ", ".join(tags) or "none"
        raise InputError(
            f"its tetrahedra need one array of labels, named 'tissue' if there are more; it has {found}"
        )
    corners = np.concatenate([mesh.cells[k].data[:, :4] for k in blocks])
    return mesh.points, corners, np.concatenate([np.ravel(mesh.cell_data[tags[0]][k]) for k in blocks])


def mesh_body(points_mm: Reals, tetrahedra: Indices, labels: Labels) -> Body:
    if points_mm.shape[1:] != (3,) or tetrahedra.shape != (len(labels), 4):
        raise InputError("a mesh needs (points, 3) places, (tetrahedra, 4) corners, and a label for each")
    if len(labels) > MAX_TETRAHEDRA or not labels.any():
        raise InputError(f"it must have 1 to {MAX_TETRAHEDRA} tetrahedra of tissue")
    if tetrahedra.min() < 0 or tetrahedra.max() >= len(points_mm) or not np.isfinite(points_mm).all():
        raise InputError("a corner of a tetrahedron has no place: corners count the points from 0")
    tetrahedra, labels = tetrahedra[labels != AIR], labels[labels != AIR]
    check_size(np.ptp(points_mm[np.unique(tetrahedra)], axis=0))
    used = largest_piece(len(points_mm), tetrahedra[:, 0].repeat(3), tetrahedra[:, 1:].ravel())
    used = used[np.lexsort(np.floor(points_mm[used] / 4).T)]  # neighbours in space lie near in memory
    node = np.full(len(points_mm), -1)
    node[used] = range(len(used))
    kept = node[tetrahedra[:, 0]] >= 0
    if kept.mean() < 0.9:
        raise InputError(
            "its tetrahedra fall into separate pieces: tissues that touch must share their points"
        )
    points_mm, tetrahedra, labels = points_mm[used], node[tetrahedra[kept]].astype(np.uint32), labels[kept]

    triangles, owners = _surface(tetrahedra)
    check_tissues(labels, labels[owners])
    graph, edge = Graph.joining(len(used), tetrahedra[:, FIRST].ravel(), tetrahedra[:, SECOND].ravel())
    weights, ml = _stiffness(points_mm[tetrahedra])
    inside = np.flatnonzero(labels >= CSF)
    return Body(
        graph,
        points_mm,
        labels,
        lambda sigma: add_up(edge, (weights * sigma[:, None]).ravel(), len(graph.low)),
        lambda chosen: np.bincount(tetrahedra[chosen].ravel(), ml[chosen].repeat(4), len(used)) / 4,
        _skin(points_mm, triangles),
        inside,
        points_mm[tetrahedra[inside]].mean(axis=1),
        ml[inside],
    )


def _stiffness(corners_mm: Reals) -> tuple[Reals, Reals]:
    """The siemens along each element's six edges at 1 S/m, which is -V grad u_i . grad u_j; and V in mL."""
    a, b, c = np.moveaxis(corners_mm[:, 1:] - corners_mm[:, :1], 1, 0)
    normals = [np.cross(b, c), np.cross(c, a), np.cross(a, b)]
    normals.insert(0, -np.sum(normals, axis=0))
    six_volumes = abs(np.einsum("nk,nk->n", a, normals[1]))
    if flat := np.count_nonzero(six_volumes < 1e-9):
        raise InputError(f"{flat} of its tetrahedra have no volume")
    products = [np.einsum("nk,nk->n", normals[i], normals[j]) for i, j in zip(FIRST, SECOND, strict=True)]
    return -1e-3 * np.column_stack(products) / (6 * six_volumes[:, None]), six_volumes / 6000


def _surface(tetrahedra: np.ndarray) -> tuple[Indices, Indices]:
    """The triangles that belong to one tetrahedron only, and those tetrahedra."""
    faces = np.sort(tetrahedra, axis=1)[:, list(combinations(range(4), 3))].reshape(-1, 3)
    order = np.lexsort((faces[:, 2], faces[:, 0].astype(np.uint64) << np.uint64(32) | faces[:, 1]))
    differs = np.r_[True, np.diff(faces[order], axis=0).any(axis=1), True]
    single = order[differs[:-1] & differs[1:]]
    return faces[single], single // 4


def _skin(points_mm: Reals, triangles: Indices) -> Skin:
    """Each triangle is cut into like ones, small enough to sample an electrode's pad."""
    corners = points_mm[triangles]
    sides = corners - np.roll(corners, 1, axis=1)
    areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2
    cuts = np.ceil(np.linalg.norm(sides, axis=2).max(axis=1) / (1.5 * PATCH_MM)).astype(int)
    owners, shares = [], []
    for n in np.unique(cuts):
        upright = [(i + 1 / 3, j + 1 / 3) for i in range(n) for j in range(n - i)]
        inverted = [(i + 2 / 3, j + 2 / 3) for i in range(n) for j in range(n - i - 1)]
        centres, chosen = np.array(upright + inverted) / n, np.flatnonzero(cuts == n)
        owners.append(chosen.repeat(n * n))
        shares.append(np.tile(np.c_[centres, 1 - centres.sum(axis=1)], (len(chosen), 1)))
    owner = np.concatenate(owners)
    entries = np.concatenate(shares).ravel(), triangles[owner].ravel(), 3 * np.arange(len(owner) + 1)
    nodes = sparse.csr_array(entries, shape=(len(owner), len(points_mm)))
    return Skin(nodes @ points_mm, (areas / cuts**2)[owner], nodes)
