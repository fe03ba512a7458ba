"""Many belts and lesions on one head, each an exact low-rank update of its Green's functions.

Adding a matrix S to the stiffness of a few nodes turns their Green's functions G into (I + G S)^-1 G.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.linalg.lapack import sgesv
from scipy.spatial import KDTree
from skfem.quadrature import get_quadrature_tri

from stroke_eit.arrays import Indices, Reals, Singles
from stroke_eit.training.simulation.head.fem.cem import CONTACT_ORDER, Electrodes, footprint
from stroke_eit.training.simulation.head.fem.condensation import Greens, Ordering
from stroke_eit.training.simulation.head.fem.mesh import TISSUES, HeadMesh

_footprint = njit(cache=True)(footprint)
_POINTS, _WEIGHTS = get_quadrature_tri(CONTACT_ORDER)
_HATS = np.column_stack([1 - _POINTS.sum(axis=0), *_POINTS])


@dataclass(frozen=True)
class Footprint:
    """Where a set of electrodes meets the mesh. A node under two electrodes is listed twice."""

    nodes: Indices
    owner: Indices
    """(nodes,): the electrode."""
    mass: Reals
    """(nodes, nodes): the integral of zeta u v, for contacts of one ohm."""


def contacts(mesh: HeadMesh, belts: list[Electrodes]) -> list[Footprint]:
    corners = mesh.points[mesh.skin]
    middles = corners.mean(axis=1)
    sizes = np.linalg.norm(corners - middles[:, None], axis=-1).max(axis=1)
    centres = np.concatenate([belt.centres for belt in belts])
    reach = sizes + max(belt.radius for belt in belts)
    near = KDTree(centres).query(middles)[0] < reach
    corners = corners[near]
    areas = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1)
    band = mesh.skin[near], middles[near], reach[near], _HATS @ corners, areas[:, None] * _WEIGHTS
    return [Footprint(*_touch(belt.centres, belt.radius, *band)) for belt in belts]


class ElectrodeResponse:
    """A head's response to each electrode of one belt."""

    def __init__(self, ordering: Ordering, greens: Greens, contact: Footprint, ohms: Reals) -> None:
        self._ordering, self._greens = ordering, greens
        self._nodes = ordering.among_kept(contact.nodes)
        local = _among(greens.matrix, self._nodes, self._nodes)
        loads, coupled = _shunted(local, contact.owner, contact.mass, ohms)
        self._currents = sgesv(coupled, loads)[2]
        self.resistance: Reals = loads.T @ (local @ self._currents) + np.diag(ohms)

    def lesion(self, elements: Indices, extra: Reals) -> Reals:
        """The change in R when those elements gain `extra` S/m.

        It leaves out the electrodes' shunting of the change itself, which is under a thousandth of it.
        """
        mesh = self._ordering.mesh
        nodes, added = _added(self._ordering.among_kept(mesh.tets[elements]), mesh.stiffness[elements], extra)
        fields = _among(self._greens.matrix, nodes, self._nodes) @ self._currents
        coupled = np.eye(len(nodes), dtype=np.float32) + _among(self._greens.matrix, nodes, nodes) @ added
        fields -= fields.mean(axis=0)
        return -(added @ fields).T @ sgesv(coupled, fields)[2]

    def tissue_slopes(self, sigma: Reals) -> Reals:
        """(tissues, n, n): the derivative of R by the logarithm of each tissue's conductivity."""
        mesh = self._ordering.mesh
        fields = self._greens.everywhere(self._greens.matrix[self._nodes].T @ self._currents)
        slopes = _weighted_slopes(mesh.tets, mesh.gradients, np.sqrt(sigma * mesh.volumes), fields)
        parts = (slopes[mesh.tissue == each].reshape(-1, fields.shape[1]) for each in range(len(TISSUES)))
        return np.array([-(part.T @ part) for part in parts])


@njit(cache=True)
def _touch(
    centres: Reals, radius: float, triangles: Indices, middles: Reals, reach: Reals, points: Reals, dx: Reals
) -> tuple[Indices, Indices, Reals]:
    room = 3 * len(triangles) * len(centres)
    nodes, owner = np.empty(room, np.intp), np.empty(room, np.intp)
    where, masses = np.empty((room // 3, 3), np.intp), np.empty((room // 3, 3, 3))
    count = touched = 0
    for e, centre in enumerate(centres):
        first_node, first_triangle = count, touched
        for t in range(len(triangles)):
            if _squared_distance(middles, t, centre) > reach[t] ** 2:
                continue
            masses[touched] = 0
            for q in range(len(_HATS)):
                weight = dx[t, q] * _footprint(_squared_distance(points[t], q, centre), radius)
                for a in range(3):
                    for b in range(3):
                        masses[touched, a, b] += weight * _HATS[q, a] * _HATS[q, b]
            if masses[touched, 0, 0] == 0:
                continue
            for a in range(3):
                nodes[count], owner[count], place = triangles[t, a], e, first_node
                while nodes[place] != triangles[t, a]:
                    place += 1
                where[touched, a], count = place, max(count, place + 1)
            touched += 1
        masses[first_triangle:touched] /= masses[first_triangle:touched].sum()
    mass = np.zeros((count, count))
    for t in range(touched):
        for a in range(3):
            for b in range(3):
                mass[where[t, a], where[t, b]] += masses[t, a, b]
    return nodes[:count].copy(), owner[:count].copy(), mass


@njit(cache=True, inline="always")
def _squared_distance(points: Reals, i: int, to: Reals) -> float:
    return (points[i, 0] - to[0]) ** 2 + (points[i, 1] - to[1]) ** 2 + (points[i, 2] - to[2]) ** 2


@njit(cache=True)
def _among(matrix: Singles, rows: Indices, columns: Indices) -> Singles:
    part = np.empty((len(rows), len(columns)), np.float32)
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            part[i, j] = matrix[row, column]
    return part


@njit(cache=True, fastmath=True)
def _shunted(greens: Singles, owner: Indices, mass: Reals, ohms: Reals) -> tuple[Singles, Singles]:
    """How each electrode shares its current among the nodes, and I + S G for the metal's shunting S."""
    shares = mass.sum(axis=1)
    loads = np.zeros((len(owner), len(ohms)), np.float32)
    coupled = np.eye(len(owner), dtype=np.float32)
    for i, e in enumerate(owner):
        loads[i, e] = shares[i]
        for j in range(np.searchsorted(owner, e), np.searchsorted(owner, e + 1)):
            weight = np.float32((mass[i, j] - shares[i] * shares[j]) / ohms[e])
            for k in range(len(owner)):
                coupled[i, k] += weight * greens[j, k]
    return loads, coupled


@njit(cache=True)
def _added(tets: Indices, stiffness: Reals, extra: Reals) -> tuple[Indices, Singles]:
    local = np.zeros(tets.max() + 1, np.intp)
    local[tets.ravel()] = 1
    nodes = np.flatnonzero(local)
    local[nodes] = np.arange(len(nodes))
    added = np.zeros((len(nodes), len(nodes)), np.float32)
    for e in range(len(tets)):
        for a in range(4):
            for b in range(4):
                added[local[tets[e, a]], local[tets[e, b]]] += extra[e] * stiffness[e, a, b]
    return nodes, added


@njit(cache=True, fastmath=True)
def _weighted_slopes(tets: Indices, gradients: Reals, weights: Reals, fields: Singles) -> Singles:
    slopes = np.zeros((len(tets), 3, fields.shape[1]), np.float32)
    for e in range(len(tets)):
        for corner in range(1, 4):
            here, there = fields[tets[e, corner]], fields[tets[e, 0]]
            for axis in range(3):
                weight = np.float32(weights[e] * gradients[e, corner, axis])
                for field in range(fields.shape[1]):
                    slopes[e, axis, field] += weight * (here[field] - there[field])
    return slopes
