"""The monitor's tables for one patient, from their own labelled volume."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs
from scipy.spatial.distance import cdist

from stroke_eit.arrays import Reals
from stroke_eit.edge.imaging.tables import CELL_MM, Tables, tables_of
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.errors import InputError
from stroke_eit.training.monitoring.fitting import fit_tables
from stroke_eit.training.monitoring.specimens import Specimen, electrodes_on
from stroke_eit.training.simulation.anatomy.head import Head

USUAL = {"scalp": 0.4, "skull": 0.014, "csf": 1.7, "grey": 0.275, "white": 0.15, "blood": 0.7}
CONDUCTIVITIES = [
    USUAL | {"scalp": 0.45, "skull": 0.009},
    USUAL | {"grey": 0.22, "white": 0.12},
    USUAL | {"scalp": 0.35, "skull": 0.022, "grey": 0.32, "white": 0.18},
]
"""A volume does not tell them, so the baseline chooses among these."""
OTHER_HEADS = 0.1
"""The share of the population's wander and turns that is kept, as no segmentation is exact."""
KNOWN_SHARE, KNOWN_MM = 0.5, 15.0
"""So much of the prior goes to the places within this distance of a known bleed."""


def own_tables(bundle: Bundle, path: Path) -> Tables:
    """Takes some seconds. Label 6 is a bleed that is already known, where growth is then looked for first."""
    general = tables_of(bundle)
    if general is None:
        raise InputError(
            f"the {bundle.manifest.name} model has no head, so it cannot use a patient's anatomy"
        )
    head = Head.load(path).in_head_frame()
    places = electrodes_on(head, general.setting.electrodes_mm, general.electrodes)
    specimens, blood = [], np.empty((0, 3))
    for conductivity in CONDUCTIVITIES:
        fields = head.solve(places, conductivity)
        specimens.append(Specimen.of(fields, conductivity))
        blood = fields.blocks("blood", CELL_MM).centres_mm
        del fields
    return personalised(general, specimens, blood)


def personalised(general: Tables, specimens: Sequence[Specimen], blood_mm: Reals) -> Tables:
    """The threshold stays the population's. Its rate of false alarms was not counted for this head."""
    setting = structs.replace(general.setting, false_alarms_a_day=None, healthy_hours=0.0, alarm_ml={})
    own = fit_tables(specimens, setting, blood_mm)
    shares = np.sqrt(np.array([1 - OTHER_HEADS, OTHER_HEADS], np.float32))
    wander, turn = (
        np.vstack([shares[0] * mine, shares[1] * theirs])
        for mine, theirs in [(own.wander, general.wander), (own.turn, general.turn)]
    )
    prior = own.prior
    if len(blood_mm):
        near = cdist(own.places_mm, blood_mm).min(axis=1) < KNOWN_MM
        prior = ((1 - KNOWN_SHARE) * prior + KNOWN_SHARE * near / near.mean()).astype(np.float32)
    return replace(own, wander=wander, turn=turn, prior=prior)
