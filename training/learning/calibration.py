"""Probabilities and thresholds, set on subjects that were never trained on."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from scipy.stats import binom

from stroke_eit.arrays import Floats
from stroke_eit.edge.verdicts.decision import SURE_OF_SIDE, probabilities
from stroke_eit.edge.verdicts.manifest import DISTANCE, LEFT_LOGIT, LOG_ML, Band, Calibration
from stroke_eit.edge.verdicts.verdict import BLEED, NONE
from stroke_eit.training.learning.examples import Examples

CONFIDENCE = 0.95
SPECIFICITY = 0.95
EVEN_ODDS = 0.5  # a likelier bleed is never excluded, and a less likely one is never announced
MAX_NEGATIVE_LIKELIHOOD_RATIO = 0.1
FAMILIAR = 0.999  # the share of calibration rows that lie within the distance limit
ENOUGH = 20  # rows, to estimate a quantile


def adjusted_threshold(scores: Floats, subjects: int, sensitivity: float) -> float | None:
    """The highest threshold that misses at most 1 - sensitivity of new bleeds, with 95% confidence.

    It is an order statistic of the bleeds' scores, and None if there are too few subjects for any.
    """
    allowed = np.sum(binom.cdf(np.arange(subjects), subjects, 1 - sensitivity) <= 1 - CONFIDENCE) - 1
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
    rows = zip(outputs.tolist(), examples.change.tolist(), strict=True)
    scores = np.array([probabilities(row, change, calibration)[BLEED] for row, change in rows])
    bands = []
    for lost in np.unique(examples.lost).tolist():
        for low, high in pairwise([*snr_bands, np.inf]):
            within = (examples.lost == lost) & (examples.snr_db >= low) & (examples.snr_db < high)
            if within.any():
                distances = outputs[within, DISTANCE]
                bands.append(_band(lost, low, scores[within], distances, examples[within], sensitivity))
    return replace(calibration, bands=tuple(bands))


def _band(
    lost: int, snr_db: float, scores: Floats, distances: Floats, examples: Examples, sensitivity: float
) -> Band:
    bleed = examples.label == BLEED
    subjects = len(np.unique(examples.subject[bleed]))
    exclude_below = min(adjusted_threshold(scores[bleed], subjects, sensitivity) or 0.0, EVEN_ODDS)
    others = scores[~bleed]
    enough = len(others) >= ENOUGH
    cleared = np.mean(others < exclude_below) if enough else 0.0
    return Band(
        lost=lost,
        min_snr_db=snr_db,
        exclude_below=exclude_below,
        bleed_above=max(float(np.quantile(others, SPECIFICITY)) if enough else 0.0, EVEN_ODDS),
        can_exclude=bool(cleared and 1 - sensitivity <= MAX_NEGATIVE_LIKELIHOOD_RATIO * cleared),
        max_distance=float(np.quantile(distances, FAMILIAR, method="higher")) * (1 + 1e-3),
        bleeds=subjects,
    )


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
