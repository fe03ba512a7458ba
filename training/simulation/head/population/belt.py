"""Where a belt's electrodes land on the skin."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from stroke_eit.arrays import Reals
from stroke_eit.training.simulation.head.fem.cem import Electrodes
from stroke_eit.training.simulation.head.fem.mesh import HeadMesh

TURN_SD = 0.03
CONTACT_OHMS = 300, 2700


@dataclass(frozen=True)
class Belt:
    height: float
    """Of its plane, above the head's centre."""
    tilt: Reals
    """(3, 3): the rotation of that plane about the head's centre."""
    misplacement: float = 0.0018
    """The sd of each electrode's error in each direction."""
    turn: float = TURN_SD
    """The sd, in radians, of the belt's turn about its own axis."""
    radius: float = Electrodes.radius

    def fit(self, mesh: HeadMesh, electrodes: int, times: int, rng: np.random.Generator) -> list[Electrodes]:
        """Put the belt on that many times: evenly spaced from the nose, counter-clockwise, with errors."""
        outline = self._outline(mesh)
        length = np.r_[0, np.linalg.norm(np.diff(outline, axis=0), axis=1).cumsum()]
        share = np.arange(electrodes) / electrodes + rng.normal(0, self.turn / (2 * np.pi), (times, 1))
        meant = np.stack([np.interp(share % 1 * length[-1], length, axis) for axis in outline.T], axis=-1)
        centres = onto_skin(mesh, meant + rng.normal(0, self.misplacement, meant.shape))
        return [Electrodes(each, rng.uniform(*CONTACT_OHMS, electrodes), self.radius) for each in centres]

    def _outline(self, mesh: HeadMesh) -> Reals:
        """The closed line where the belt's plane cuts the skin, from the nose."""
        x = mesh.points @ self.tilt - [0, 0, self.height]
        start, end = x[mesh.skin.ravel()], x[np.roll(mesh.skin, 1, axis=1).ravel()]
        cut = (start[:, 2] > 0) != (end[:, 2] > 0)
        start, end = start[cut], end[cut]
        points = start + (end - start) * (start[:, 2:] / (start - end)[:, 2:])
        angles = np.arctan2(-points[:, 0], points[:, 1])
        even = np.linspace(0, 2 * np.pi, 257)
        line = np.stack([np.interp(even, angles, axis, period=2 * np.pi) for axis in points.T], axis=-1)
        return (line + np.array([0, 0, self.height])) @ self.tilt.T


def onto_skin(mesh: HeadMesh, points: Reals) -> Reals:
    """Drop points that lie near the skin onto the plane of the nearest triangle."""
    corners = mesh.points[mesh.skin]
    a, b, c = np.moveaxis(corners[KDTree(corners.mean(axis=1)).query(points)[1]], -2, 0)
    normal = np.cross(b - a, c - a)
    return points - normal * (np.vecdot(points - a, normal) / np.vecdot(normal, normal))[..., None]
