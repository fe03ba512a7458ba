"""From evidence to the odds of a lesion, and to its cause, place and volume."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from stroke_eit.arrays import Reals, Singles
from stroke_eit.edge.imaging.model import FAULTS, ISCHEMIA_ML, LARGE_ML, MISMATCH
from stroke_eit.edge.imaging.tables import Tables
from stroke_eit.edge.monitoring.events import Cause, Place
from stroke_eit.edge.monitoring.evidence import Evidence
from stroke_eit.edge.verdicts.verdict import Side

TYPICAL_ML = 15.0
"""Of blood: the scale of the half-normal prior on a lesion that is yet to be found."""
SURE_OF_BLEED, SURE_OF_ISCHEMIA, SURE_OF_SIDE = 0.75, 0.95, 0.8
FAULT_CHI_SQUARE = 50.0
NEAR_MM = 15.0


class Amount(NamedTuple):
    ml: float
    sd_ml: float


class Match:
    """The posterior over rows of evidence, places, and three kinds: bleed, displacing bleed and ischemia.

    Ischemia has the signature of a bleed, with the other sign. `rows_prior` weighs the rows.
    """

    def __init__(self, evidence: Evidence, tables: Tables, rows_prior: Reals | float = 1.0) -> None:
        self._tables, self._places = tables, len(tables.places_mm)
        self._prior = np.outer(rows_prior, np.tile(tables.prior, 2)).astype(np.float32)
        lesions = 2 * self._places
        fit = evidence.score**2 / (evidence.information + np.float32(1e-20))
        self._lesion_fit, self._fault_fit = fit[:, :lesions].max(axis=1), fit[:, lesions:]
        left = evidence.chi_square - np.maximum(self._lesion_fit, self._fault_fit.max(axis=1))
        self.misfit: Singles = np.maximum(left / np.float32(evidence.freedom), 1)
        """(rows,): the variance that the best explanation leaves, over the expected. It scales the noise."""
        self._score = evidence.score[:, :lesions] / self.misfit[:, None]
        self._information = evidence.information[:, :lesions] / self.misfit[:, None]

    @cached_property
    def log_odds(self) -> float:
        """Of some lesion against none."""
        weights, top = self._weights(self._logs)
        return float(top + np.log(weights.mean() * 4 / 3 + 1e-300))

    @property
    def faulty(self) -> int | None:
        """The electrode that explains the change better than any lesion does, if there is one."""
        fits = self._fault_fit / self.misfit[:, None]
        row, column = divmod(int(fits.argmax()), fits.shape[1])
        if fits[row, column] <= (self._lesion_fit / self.misfit).max():
            return None
        matters = fits[row, column] > FAULT_CHI_SQUARE or self.log_odds > self._tables.setting.threshold
        return column // FAULTS if matters else None

    @cached_property
    def cause(self) -> Cause:
        bleed = float(self._posterior[self._score > 0].sum())
        return "bleed" if bleed > SURE_OF_BLEED else "ischemia" if bleed < 1 - SURE_OF_ISCHEMIA else "change"

    @property
    def rises(self) -> bool:
        return bool(self._posterior[self._score > 0].sum() > 0.5)

    @property
    def position_mm(self) -> Place:
        x, y, z = (self._over_places @ self._tables.places_mm).round().tolist()
        return x + 0.0, y + 0.0, z + 0.0

    @property
    def side(self) -> Side | None:
        right = self._over_places @ (np.sign(self._tables.places_mm[:, 0]) + 1) / 2
        return "right" if right > SURE_OF_SIDE else "left" if right < 1 - SURE_OF_SIDE else None

    @property
    def rows(self) -> Reals:
        """The probability of each row."""
        return self._likelier.sum(axis=1)

    def amount(self, place: Place, cause: Cause) -> Amount:
        """The volume of a lesion of this cause near this place; below zero if the change is the other way."""
        near = -np.square(self._tables.places_mm - np.array(place, np.float32)).sum(axis=1) / (2 * NEAR_MM**2)
        sign = {"bleed": 1, "ischemia": -1}.get(cause) or (1 if self.rises else -1)
        precision = self._information + np.float32(LARGE_ML**-2)
        logs = self._tempered(self._score**2 / precision) / 2 - np.log(precision) / 2 + np.tile(near, 2)
        if sign < 0:
            logs[:, self._places :] = -np.inf
        weights = np.exp(logs - logs.max())
        weights /= weights.sum()
        volumes = self._score / precision
        mean = float((weights * volumes).sum())
        variance = float((weights * (1 / precision + (volumes - mean) ** 2)).sum())
        unit = ISCHEMIA_ML if cause == "ischemia" else 1.0
        return Amount(sign * unit * mean, unit * variance**0.5)

    @cached_property
    def _logs(self) -> tuple[Singles, Singles]:
        """Twice the gain in log likelihood, and the price of having a volume to choose."""
        precision = self._information + np.float32(TYPICAL_ML**-2)
        gain = self._score**2 / precision
        gain[:, self._places :] *= self._score[:, self._places :] > 0
        return gain, 1 / np.sqrt(precision * np.float32(TYPICAL_ML**2))

    def _weights(self, logs: tuple[Singles, Singles]) -> tuple[Singles, float]:
        gain, price = logs
        top = gain.max()
        weights = np.exp(np.maximum((gain - top) / 2, -60)) * price  # smaller numbers would be slow
        weights[:, self._places :] *= self._score[:, self._places :] > 0
        return weights * self._prior, float(top) / 2

    def _tempered(self, gain: Singles) -> Singles:
        return gain / (1 + np.float32(MISMATCH) * gain.max())

    @cached_property
    def _posterior(self) -> Singles:
        gain, price = self._logs
        weights, _ = self._weights((self._tempered(gain), price))
        return weights / (weights.sum() + 1e-30)

    @cached_property
    def _likelier(self) -> Singles:
        """The posterior, given the likelier sign."""
        weights = self._posterior * ((self._score > 0) == self.rises) + np.float32(1e-30)
        return weights / weights.sum()

    @cached_property
    def _over_places(self) -> Singles:
        return self._likelier.reshape(-1, self._places).sum(axis=0)
