"""The head frame of a head that comes in a scanner's coordinates."""

from itertools import permutations

import numpy as np
from scipy.spatial.transform import Rotation

from stroke_eit.arrays import Reals
from stroke_eit.training.simulation.anatomy.body import Body
from stroke_eit.training.simulation.anatomy.tissues import GREY

BRAIN_AXES = Rotation.from_euler("x", 10.35, degrees=True).as_matrix()
"""As columns. In the MNI template, as in the head frame, the brain's long axis rises towards the front."""
ROUND = 1.03
"""A brain with two principal variances within this ratio has no axes to speak of."""


def head_frame(body: Body) -> Reals:
    """The rigid motion that centres the brain, and turns its principal axes onto the template's."""
    brain = body.labels[body.inside] >= GREY
    points, ml = body.inside_mm[brain], body.inside_ml[brain]
    centre = ml @ points / ml.sum()
    variances, axes = np.linalg.eigh(np.cov(points.T, aweights=ml))
    turn = np.eye(3)
    if np.all(variances[1:] > ROUND * variances[:-1]):
        axes = max((axes[:, order] for order in permutations(range(3))), key=lambda each: abs(each).trace())
        turn = BRAIN_AXES @ (axes * np.sign(axes.diagonal())).T
    return np.vstack([np.c_[turn, -turn @ centre], [0, 0, 0, 1]])
