"""One solved head, reduced to what the monitor's tables are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from stroke_eit.arrays import Reals
from stroke_eit.edge.imaging.tables import CELL_MM
from stroke_eit.training.simulation.anatomy.lesions import DISPLACED, DISPLACED_MM
from stroke_eit.training.simulation.nights import Sleeper
from stroke_eit.training.simulation.nights.sleeper import pairs_of

LESION_MM = 15.0
"""The radius of the bleed that each place stands for. Cut by CSF and the midline, it holds about 12 mL."""
SATURATION = 0.94
"""Lesions of 30 mL solved in full on MRI heads give this share of the signal that is reckoned here."""


class Tissue(NamedTuple):
    """In cubes of `CELL_MM`."""

    centres_mm: Reals
    ml: Reals
    slopes: Reals
    """(cubes, pairs): ohms per unit of log conductivity."""


@dataclass(frozen=True, eq=False)
class Specimen:
    sleeper: Sleeper
    conductivity: Mapping[str, float]
    grey: Tissue
    white: Tissue
    csf: Tissue

    @classmethod
    def of(cls, fields: Any, conductivity: Mapping[str, float]) -> "Specimen":
        """From what any head's `solve` returns."""
        blocks = (fields.blocks([tissue], CELL_MM) for tissue in ("grey", "white", "csf"))
        tissues = (Tissue(centres, ml, pairs_of(slopes).astype(np.float32)) for centres, ml, slopes in blocks)
        return cls(Sleeper.of_fields(fields), conductivity, *tissues)

    def bleeds(self, places_mm: Reals) -> Reals:
        """(places, pairs): a millilitre of blood in place of the brain round each place, on its own side."""
        centres, ml = np.vstack([self.grey[0], self.white[0]]), np.r_[self.grey.ml, self.white.ml]
        slopes = [
            self._contrast(name, "blood") * each.slopes
            for name, each in [("grey", self.grey), ("white", self.white)]
        ]
        distances = cdist(places_mm, centres) + LESION_MM * (np.outer(places_mm[:, 0], centres[:, 0]) < 0)
        weights = 1 / (1 + np.exp((distances - LESION_MM) / (CELL_MM / 4)))
        return SATURATION * weights @ np.vstack(slopes) / (weights @ ml)[:, None]

    def drained(self, places_mm: Reals) -> Reals:
        """(places, pairs): grey matter in place of the CSF that this millilitre drives out."""
        weights = np.exp(-cdist(places_mm, self.csf.centres_mm) / DISPLACED_MM)
        slopes = (self.conductivity["grey"] / self.conductivity["csf"] - 1) * self.csf.slopes
        return SATURATION * DISPLACED * weights @ slopes / (weights @ self.csf.ml)[:, None]

    def _contrast(self, tissue: str, becomes: str) -> float:
        """A ball polarises, so it changes the readings less than its conductivity would suggest."""
        before, after = self.conductivity[tissue], self.conductivity[becomes]
        around = self.conductivity["grey"]
        return (after - before) / before * (2 * around + before) / (2 * around + after)


def electrodes_on(head: Any, layout_mm: Sequence[Sequence[float]], electrodes: int) -> Reals:
    """A layout's places on this head's skin. Without any, they are a belt."""
    return head.on_skin(np.array(layout_mm)) if len(layout_mm) else head.belt(electrodes)
