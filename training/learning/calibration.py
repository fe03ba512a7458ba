"""Probabilities and thresholds, set on subjects that were never trained on."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import bdtr, log_softmax

from stroke_eit.arrays import Floats, Mask
from stroke_eit.edge.verdicts.decision import SURE_OF_SIDE, probabilities
from stroke_eit.edge.verdicts.manifest import DISTANCE, LEFT_LOGIT, LOG_ML, Band, Calibration
from stroke_eit.edge.verdicts.verdict import BLEED, NONE
from stroke_eit.training.learning.examples import Examples

CONFIDENCE = 0.95
SPECIFICITY = 0.95
EVEN_ODDS = 0.5  # a likelier bleed is never excluded, and a less likely one is never announced
MAX_NEGATIVE_LIKELIHOOD_RATIO = 0.1
MIN_POSITIVE_LIKELIHOOD_RATIO = 5
FAMILIAR = 0.999  # the share of calibration rows that lie within the distance limit
NO_DISTANCE = 1e-9  # the limit for a network that gives none, and so reads 0
ENOUGH = 20  # rows, to estimate a quantile


def adjusted_threshold(scores: Floats, subjects: int, sensitivity: float) -> float | None:
    """The highest threshold that misses at most 1 - sensitivity of new bleeds, with 95% confidence.

    It is an order statistic of the bleeds' scores, and None if there are too few subjects for any.
    """
    allowed = np.sum(bdtr(np.arange(subjects), subjects, 1 - sensitivity) <= 1 - CONFIDENCE) - 1
    return None if allowed < 0 else float(np.sort(scores)[allowed * len(scores) // subjects])


def calibrate(
    outputs: Floats,
    examples: Examples,
    snr_bands: Sequence[float],
    sensitivity: float,
    source: Literal["simulated", "measured"] = "simulated",
) -> Calibration:
    usable = examples.finite & examples.covered
    outputs, examples = outputs[usable].astype(float), examples[usable]
    lesion = examples.label != NONE
    calibration = Calibration(
        source=source,
        sensitivity=sensitivity,
        temperature=_temperature(outputs[:, :3], examples.label),
        # A rare lesion is lost by this limit, and counts as a miss when the thresholds are set.
        min_change=float(np.quantile(examples.change[lesion], 0.001)) / 2 if lesion.any() else 0.0,
        gives_side=outputs.shape[1] > LEFT_LOGIT and _side_is_reliable(outputs, examples),
        gives_volume=outputs.shape[1] > LOG_ML and _volume_is_reliable(outputs, examples),
        bands=(),
    )
    scores, bands = bleed_scores(outputs, examples, calibration), []
    snr_db = np.nan_to_num(examples.snr_db, nan=snr_bands[0])  # as the device takes noise that is unknown
    for lost in np.unique(examples.lost).tolist():
        members = {
            low: within
            for low, high in pairwise([*snr_bands, np.inf])
            if (within := (examples.lost == lost) & (snr_db >= low) & (snr_db < high)).any()
        }
        thresholds = _thresholds(scores, examples, list(members.values()), sensitivity)
        for (low, within), threshold in zip(members.items(), thresholds, strict=True):
            distances = outputs[within, DISTANCE]
            bands.append(
                _band(lost, low, threshold, scores[within], distances, examples[within], sensitivity)
            )
    return replace(calibration, bands=tuple(bands))


def bleed_scores(outputs: Floats, examples: Examples, calibration: Calibration) -> Floats:
    """Each row's probability of a bleed, as the device would give it."""
    rows = zip(outputs.tolist(), examples.change.tolist(), strict=True)
    return np.array([probabilities(row, change, calibration)[BLEED] for row, change in rows])


def _thresholds(scores: Floats, examples: Examples, bands: list[Mask], sensitivity: float) -> list[float]:
    """Each band's own threshold, all lowered by the one factor that the hardest stratum needs.

    A stratum has too few subjects in any one band, so its scores are pooled as multiples of their thresholds.
    """
    bleed, own, multiples = examples.label == BLEED, [], np.full(len(scores), np.inf)

    def adjusted(values: Floats, rows: Mask) -> float | None:
        return adjusted_threshold(values[rows], len(np.unique(examples.subject[rows])), sensitivity)

    for within in bands:
        own.append(threshold := min(adjusted(scores, within & bleed) or 0.0, EVEN_ODDS))
        multiples[within] = scores[within] / threshold if threshold else np.inf
    counted, factor = bleed & np.isfinite(multiples), 1.0
    if len(strata := np.unique(examples.stratum[counted])) > 1:
        for rows in (counted & (examples.stratum == each) for each in strata):
            factor = min(factor, adjusted(multiples, rows) or float(multiples[rows].min()))
    return [factor * each for each in own]


def _band(
    lost: int,
    snr_db: float,
    exclude_below: float,
    scores: Floats,
    distances: Floats,
    examples: Examples,
    sensitivity: float,
) -> Band:
    bleed = examples.label == BLEED
    others = scores[~bleed]
    cleared = np.mean(others < exclude_below) if len(others) else 0.0
    announce_from = announcing_threshold(scores[bleed], others)
    return Band(
        lost=lost,
        min_snr_db=snr_db,
        exclude_below=exclude_below,
        bleed_above=announce_from or 1.0,
        can_exclude=bool(cleared and 1 - sensitivity <= MAX_NEGATIVE_LIKELIHOOD_RATIO * cleared),
        can_announce=announce_from is not None,
        max_distance=max(float(np.quantile(distances, FAMILIAR, method="higher")) * (1 + 1e-3), NO_DISTANCE),
        bleeds=len(np.unique(examples.subject[bleed])),
    )


def announcing_threshold(bleeds: Floats, others: Floats) -> float | None:
    """The lowest that keeps the specificity and the likelihood ratio, even with one more false alarm."""
    lowest = max(float(np.quantile(others, SPECIFICITY)) if len(others) >= ENOUGH else 0.0, EVEN_ODDS)
    candidates = np.r_[lowest, np.sort(bleeds[bleeds > lowest])]
    hits, false = (len(each) - np.searchsorted(np.sort(each), candidates) for each in (bleeds, others))
    telling = (hits > 0) & (
        hits * (len(others) + 1) >= MIN_POSITIVE_LIKELIHOOD_RATIO * (false + 1) * len(bleeds)
    )
    return float(candidates[telling.argmax()]) if telling.any() else None


def _temperature(logits: Floats, labels: NDArray[np.intp]) -> float:
    def surprise(temperature: float) -> float:
        return -log_softmax(logits / temperature, axis=1)[np.arange(len(labels)), labels].mean()

    return float(minimize_scalar(surprise, bounds=(0.5, 10)).x)


def _side_is_reliable(outputs: Floats, examples: Examples) -> bool:
    """Whether a side, where the network is sure enough to give one, is right nine times in ten."""
    given = np.isfinite(examples.left) & (np.abs(outputs[:, LEFT_LOGIT]) > SURE_OF_SIDE)
    return bool(
        given.sum() >= ENOUGH and np.mean((outputs[given, LEFT_LOGIT] > 0) == examples.left[given]) >= 0.9
    )


def _volume_is_reliable(outputs: Floats, examples: Examples) -> bool:
    """Whether a volume, given with a side, is within a factor of two four times in five."""
    given = (examples.ml > 0) & (np.abs(outputs[:, LEFT_LOGIT]) > SURE_OF_SIDE)
    errors = np.abs(outputs[given, LOG_ML] - np.log(examples.ml[given]))
    return bool(given.sum() >= ENOUGH and np.mean(errors < np.log(2)) >= 0.8)
