"""Lesions that follow a head's own tissues. Places are in the head frame."""

import numpy as np

from stroke_eit.arrays import Indices, Singles
from stroke_eit.errors import InputError
from stroke_eit.training.simulation.anatomy.body import Body
from stroke_eit.training.simulation.anatomy.tissues import BLOOD, CSF, GREY, WHITE
from stroke_eit.training.simulation.head.lesions import Lesion

KINDS = "bleed", "displacing", "ischemia"
ISCHEMIA = 0.6
"""The share of its conductivity that ischemic brain keeps in the benchmarks."""
DISPLACED = 0.5
"""The volume of CSF that a displacing bleed drives out, as a share of its own."""
DISPLACED_MM = 40.0
"""The share of the CSF that gives way to grey matter falls by 1/e over this distance."""


def with_lesion(body: Body, conductivity: Singles, lesion: Lesion, ischemia: float) -> Singles:
    """The S/m of each element. The lesion takes the nearest grey and white matter of its hemisphere."""
    if lesion.kind not in KINDS:
        raise InputError(f"this head takes no lesion {lesion.kind!r}: choose from {', '.join(KINDS)}")
    labels, centre = body.labels[body.inside], np.asarray(lesion.centre_mm, np.float32)
    offsets = body.inside_mm - centre
    distances = np.sqrt(np.einsum("nk,nk->n", offsets, offsets))
    nearest = distances.argmin()
    if not distances[nearest] <= 2 + 10 * np.cbrt(body.inside_ml[nearest]):
        place = ", ".join(f"{x:g}" for x in centre)
        raise InputError(f"the lesion's centre ({place}) is {distances[nearest]:.0f} mm outside the brain")
    brain = np.flatnonzero(((labels == GREY) | (labels == WHITE)) & (body.inside_mm[:, 0] * centre[0] >= 0))
    if not 0 < lesion.ml < (room := body.inside_ml[brain].sum()):
        raise InputError(
            f"a lesion has more than 0 and less than its hemisphere's {room:.0f} mL, not {lesion.ml:g}"
        )

    sigma = conductivity[body.labels]
    elements, shares = _nearest(body, brain, distances[brain], lesion.ml)
    ill = ischemia * sigma[elements] if lesion.kind == "ischemia" else conductivity[BLOOD]
    sigma[elements] += shares * (ill - sigma[elements])
    if lesion.kind == "displacing" and len(csf := np.flatnonzero(labels == CSF)):
        elements, nearness = body.inside[csf], np.exp(-distances[csf] / DISPLACED_MM)
        shares = np.minimum(nearness * DISPLACED * lesion.ml / (nearness @ body.inside_ml[csf]), 1)
        sigma[elements] += shares * (conductivity[GREY] - sigma[elements])
    return sigma


def _nearest(body: Body, among: Indices, distances: np.ndarray, ml: float) -> tuple[Indices, np.ndarray]:
    """The nearest elements that hold that volume, and the share of each that it takes."""
    volumes = body.inside_ml[among]
    enough = min(int(ml / volumes.min()) + 1, len(among) - 1)
    order = np.argpartition(distances, enough)[: enough + 1]
    order = order[np.argsort(distances[order])]
    shares = np.minimum((ml - volumes[order].cumsum()) / volumes[order] + 1, 1)
    return body.inside[among[order[shares > 0]]], shares[shares > 0]
