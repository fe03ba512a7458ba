"""Where the electrodes of a belt or a cap land when it is put on a head."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from stroke_eit.arrays import Indices, Reals
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.training.simulation.head.fem import skin
from stroke_eit.training.simulation.head.fem.template import UNDER_A_BELT, UNDER_A_CAP, Latitudes
from stroke_eit.training.simulation.head.layered import BELT_HEIGHT_MM, LayeredHead

Headgear = Layout | int
"""The scalp electrodes of a layout, or the number of electrodes in a belt."""

MISPLACEMENT_MM, TURN = 1.8, 0.03  # the sd of each electrode's error each way, and of the radians of all
# A real cap is not at the 10-05 places. These were FITTED to the UCL healthy mean at 100 Hz: its
# tilt backwards, how much further it reaches from the crown, and two shifts round the head, in radians.
AS_WORN = np.array([0.36, -0.12, 0.06, 0.05])
WORN_SHARE = 0.65  # of the population's caps sit about so; the rest sit as their layout says
FIT_SD = np.array([0.04, 0.025, 0.02, 0.015])


def electrode_count(headgear: Headgear) -> int:
    return headgear if isinstance(headgear, int) else headgear.electrodes


def latitudes(headgear: Headgear) -> Latitudes:
    """Where the mesh must be fine."""
    return UNDER_A_BELT if isinstance(headgear, int) else UNDER_A_CAP


def put_on(head: LayeredHead, headgear: Headgear, rng: Generator, looseness: float = 0.0) -> Reals:
    """Places on the skin, with errors. A `looseness` of 0 has the benchmark's, and 1 those of usual heads."""
    turn = rng.normal(0, TURN * (1 + 0.3 * looseness), 3)
    if isinstance(headgear, int):
        height = rng.normal(BELT_HEIGHT_MM, 2.5 * looseness)
        shares = np.arange(headgear) / headgear + turn[2] / (2 * np.pi)
        meant = skin.belt(head.mesh, shares, height, Rotation.from_rotvec(turn * [1, 1, 0]).as_matrix())
    else:
        worn = rng.normal(1.1, 0.25) if looseness and rng.random() < WORN_SHARE else 0
        directions = _fitted(headgear.array_mm, worn * AS_WORN + looseness * rng.normal(0, FIT_SD))
        meant = head.on_skin(Rotation.from_rotvec(turn).apply(directions))
    sd = MISPLACEMENT_MM * np.exp(0.15 * looseness * rng.normal())
    return head.on_skin(meant + rng.normal(0, sd, meant.shape))


def _fitted(places: Reals, fit: Reals) -> Reals:
    (x, y, z), (tilt, reach, backwards, sideways) = places.T, fit
    down, around = np.arctan2(np.hypot(x, y), z) * (1 + reach), np.arctan2(x, y)
    around += backwards * np.sin(around) + sideways * np.sin(2 * around)
    directions = np.c_[np.sin(down) * np.sin(around), np.sin(down) * np.cos(around), np.cos(down)]
    return Rotation.from_rotvec([tilt, 0, 0]).apply(directions)


def directions(headgear: Headgear) -> Reals:
    """(electrodes, 3): unit vectors from the head's centre."""
    if isinstance(headgear, int):
        angles = 2 * np.pi * np.arange(headgear) / headgear
        return np.c_[-np.sin(angles), np.cos(angles), 0 * angles]
    return headgear.array_mm / np.linalg.norm(headgear.array_mm, axis=1, keepdims=True)


def mirror_order(headgear: Headgear) -> Indices | None:
    """The electrode opposite each, left for right. None if the layout is not symmetric."""
    own = directions(headgear)
    gaps = np.linalg.norm(own[:, None] - own * [-1, 1, 1], axis=2)
    order = gaps.argmin(axis=1)
    return order if gaps.min(axis=1).max() < 0.07 and len(set(order)) == len(order) else None
