"""All that one anatomy yields from one factorisation at each frequency, as `cem.transfer` pairs in ohms."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stroke_eit.training.simulation.head.fem.cem import Electrodes, transfer
from stroke_eit.training.simulation.head.fem.condensation import Greens, Ordering
from stroke_eit.training.simulation.head.fem.mesh import BRAIN
from stroke_eit.training.simulation.head.fem.updates import ElectrodeResponse, contacts
from stroke_eit.training.simulation.head.population.anatomy import Anatomy
from stroke_eit.training.simulation.head.population.lesions import KINDS, Lesion

CONTACT_DRIFT = 0.2


def sample(
    anatomy: Anatomy, belts: list[Electrodes], lesions: Sequence[Lesion], rng: np.random.Generator
) -> dict[str, NDArray[np.float32]]:
    """Lesions and drifts are solved under the first belt. Axes of two are the high frequency, then the low.

    healthy (belts, 2, pairs)     each placement of the belt
    lesion (lesions, 2, pairs)    what each lesion adds
    tissue_drift (4, pairs)       the derivative by the logarithm of each tissue's conductivity
    contact_drift (pairs,)        what one random drift of the contacts adds
    """
    mesh = anatomy.mesh
    touching = contacts(mesh, belts)
    # The brain's inside is kept whole, as its long edges would widen every block of the elimination.
    stays = ~mesh.nodes_of(mesh.tissue != BRAIN)
    stays[np.concatenate([each.nodes for each in touching])] = True
    for lesion in lesions:
        stays[mesh.tets[lesion.elements]] = True
    ordering = Ordering(mesh, stays)

    healthy, changes, drifts = [], [], {}
    for band, sigma in enumerate(anatomy.sigma):
        greens = Greens(ordering, sigma)
        heads = [
            ElectrodeResponse(ordering, greens, *each)
            for each in zip(touching, (b.ohms for b in belts), strict=True)
        ]
        healthy.append([head.resistance for head in heads])
        changes.append([heads[0].lesion(lesion.elements, lesion.extra[band]) for lesion in lesions])
        if band == 0:
            ohms = belts[0].ohms * np.exp(rng.normal(0, CONTACT_DRIFT, len(belts[0].ohms)))
            drifts["contact_drift"] = (
                ElectrodeResponse(ordering, greens, touching[0], ohms).resistance - healthy[0][0]
            )
            drifts["tissue_drift"] = heads[0].tissue_slopes(sigma)
    matrices = {"healthy": np.swapaxes(healthy, 0, 1), "lesion": np.swapaxes(changes, 0, 1), **drifts}
    facts = {
        "kind": [KINDS.index(lesion.kind) for lesion in lesions],
        "millilitres": [lesion.millilitres for lesion in lesions],
        "centre": [lesion.centre for lesion in lesions],
    }
    arrays = {name: transfer(each) for name, each in matrices.items()} | facts
    return {name: np.asarray(each, np.float32) for name, each in arrays.items()}
