"""Thresholds from a user's study, which may be small, and seldom reaches every band of noise."""

import math
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from stroke_eit.arrays import Floats
from stroke_eit.edge.verdicts.manifest import FULL_SENSITIVITY, Band, Calibration
from stroke_eit.edge.verdicts.verdict import BLEED
from stroke_eit.training.learning.calibration import (
    CONFIDENCE,
    EVEN_ODDS,
    MAX_NEGATIVE_LIKELIHOOD_RATIO,
    announcing_threshold,
    bleed_scores,
    calibrate,
)
from stroke_eit.training.learning.examples import Examples

LEAST_TO_EXCLUDE = 1 - MAX_NEGATIVE_LIKELIHOOD_RATIO
"""No lower sensitivity makes a bleed unlikely enough, however many others are cleared."""


def supported_sensitivity(bleeds: int) -> float:
    """What so many subjects with a bleed show with 95% confidence, if none of them is cleared."""
    return math.floor(1000 * (1 - CONFIDENCE) ** (1 / bleeds)) / 1000 if bleeds else 0.0


def bleeds_needed(sensitivity: float) -> int:
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(sensitivity))


@dataclass(frozen=True)
class Support:
    """What one mode's rows can show. It is known before any network sees them."""

    bleeds: int
    """Subjects with one."""
    in_one_band: int
    asked: float | None
    of_people: bool

    @classmethod
    def of(cls, examples: Examples, old: Calibration, asked: float | None, of_people: bool) -> "Support":
        bleeds = _in_bands(examples, old)[examples.label == BLEED]
        members = (
            bleeds.subject[(bleeds.lost == lost) & (bleeds.snr_db == db)] for lost, db in _bands(bleeds)
        )
        fullest = max((len(set(subjects)) for subjects in members), default=0)
        return cls(len(set(bleeds.subject)), fullest, asked, of_people)

    @property
    def target(self) -> float:
        return self.asked or FULL_SENSITIVITY

    @property
    def enough(self) -> bool:
        """To exclude a bleed at the target."""
        return self.target >= LEAST_TO_EXCLUDE and self.in_one_band >= bleeds_needed(self.target)

    @property
    def may_settle(self) -> bool:
        """For what the study does support. For people, that must be asked for."""
        return not self.of_people or self.bleeds >= bleeds_needed(self.target)

    def advice(self) -> str:
        supported, excluding = map(supported_sensitivity, (self.bleeds, self.in_one_band))
        facts = (
            f"{self.bleeds} calibration subject{'s' * (self.bleeds != 1)} with a bleed can support a "
            f"sensitivity of {supported:g}, with {CONFIDENCE:.0%} confidence."
        )
        if self.enough:
            return f"{facts} Thresholds are set for {self.target:g}."
        if self.target >= LEAST_TO_EXCLUDE:
            facts += f" {self.target:g} needs {bleeds_needed(self.target)} at one level of noise."
        if not self.may_settle:
            return (
                f"{facts} It will exclude no bleed, and answer only bleed or inconclusive. To have none and "
                f"ischemia too, give --sensitivity {supported:g}."
            )
        offer = f" To exclude them at {excluding:g}, give --sensitivity {excluding:g}."
        return (
            f"{facts} Thresholds are set for {supported:g}: it will give every verdict, but will exclude no "
            f"bleed.{offer * (excluding >= LEAST_TO_EXCLUDE and not self.of_people)}"
        )


def recalibrate(
    outputs: Floats, examples: Examples, old: Calibration, support: Support, same_network: bool
) -> Calibration:
    """`outputs` are in the order of `OUTPUTS`. Every band of the `old` calibration still gets an answer."""
    examples = _in_bands(examples, old)
    new = calibrate(outputs, examples, sorted(set(examples.snr_db.tolist())), support.target)
    # A few large lesions must not teach it to overlook small ones.
    new = structs.replace(new, min_change=min(new.min_change, old.min_change))
    if support.may_settle and not (support.enough and any(band.can_exclude for band in new.bands)):
        # A few cases that all come out right would make any network seem surer than it is.
        temperature = old.temperature if same_network else max(new.temperature, 1.0)
        sensitivity = supported_sensitivity(support.bleeds)
        new = structs.replace(new, provisional=True, sensitivity=sensitivity, temperature=temperature)
        # The next case would often lie beyond the farthest of so few.
        farthest = max(band.max_distance for band in new.bands)
        familiar = max(band.max_distance for band in old.bands) if same_network else 2 * farthest
        new = structs.replace(new, bands=_pooled(outputs, examples, new, max(farthest, familiar)))
    unreached = [band for band in old.bands if not new.band(band.min_snr_db, band.lost)]
    if not (new.provisional and same_network):
        unreached = [
            structs.replace(band, can_exclude=False, can_announce=False, bleeds=0) for band in unreached
        ]
    bands = sorted([*new.bands, *unreached], key=lambda band: (band.lost, band.min_snr_db))
    return structs.replace(new, bands=tuple(bands))


def _pooled(outputs: Floats, examples: Examples, new: Calibration, max_distance: float) -> tuple[Band, ...]:
    """One pair of thresholds, from all the rows, for each band that they reach. No known bleed is cleared."""
    scores, bleed = bleed_scores(outputs, examples, new), examples.label == BLEED
    bleeds, others = scores[bleed], scores[~bleed]
    exclude_below = min(float(bleeds.min()), EVEN_ODDS)
    above_all_others = max(float(np.nextafter(others.max(initial=0), 2)), EVEN_ODDS)
    announce_from = announcing_threshold(bleeds, others) or above_all_others
    return tuple(
        Band(
            lost=band.lost,
            min_snr_db=band.min_snr_db,
            exclude_below=exclude_below,
            bleed_above=min(announce_from, 1.0),
            # Others must be cleared more often than bleeds may be, or a coin would do as well.
            can_exclude=bool(np.sum(others < exclude_below) > (1 - new.sensitivity) * len(others)),
            can_announce=bool(bleeds.max() >= announce_from),
            max_distance=max_distance,
            bleeds=len(set(examples.subject[bleed])),
        )
        for band in new.bands
    )


def _in_bands(examples: Examples, calibration: Calibration) -> Examples:
    """Each row's noise is put at the floor of the band that the device would choose for it."""
    bands = map(calibration.band, examples.snr_db.tolist(), examples.lost.tolist())
    return replace(examples, snr_db=np.array([band.min_snr_db for band in bands if band]))


def _bands(examples: Examples) -> set[tuple[int, float]]:
    return set(zip(examples.lost.tolist(), examples.snr_db.tolist(), strict=True))
