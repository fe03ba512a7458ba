"""How well verdicts match the truth, as counts with 95% intervals."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from stroke_eit.arrays import Mask
from stroke_eit.edge.verdicts.decision import decide
from stroke_eit.edge.verdicts.manifest import Calibration
from stroke_eit.edge.verdicts.verdict import BLEED, CLASSES, Outcome
from stroke_eit.training.learning.examples import Examples

OUTCOMES = get_args(Outcome)
PREVALENCE = 0.1
VOLUMES_ML = (5, 10, 30, 60, np.inf)
LARGE_ML = 30
Z = 1.959964  # standard deviations that hold 95%


@dataclass(frozen=True, eq=False)
class Scored:
    """Examples, and the verdicts that the device's own rule gives them."""

    examples: Examples
    outcome: NDArray[np.str_]
    probabilities: NDArray[np.float64]
    """(rows, 3); NaN for `bad_signal`."""

    @classmethod
    def of(cls, outputs: NDArray[np.float32], examples: Examples, calibration: Calibration) -> "Scored":
        outputs = np.where(examples.finite[:, None], outputs, np.nan)
        columns = (each.tolist() for each in (outputs, examples.snr_db, examples.lost, examples.change))
        decisions = [decide(*row, calibration) for row in zip(*columns, strict=True)]  # type: ignore[call-arg]
        probabilities = np.array([decision.probabilities or [np.nan] * 3 for decision in decisions])
        return cls(examples, np.array([decision.outcome for decision in decisions]), probabilities)

    @property
    def cleared(self) -> Mask:
        return np.isin(self.outcome, ["none", "ischemia"])

    @property
    def judged(self) -> Mask:
        """The covered rows that got probabilities."""
        return self.examples.covered & np.isfinite(self.probabilities[:, BLEED])


def share(hits: Mask, subjects: NDArray[np.intp]) -> dict[str, Any] | None:
    """A proportion with Wilson's interval, which counts each subject once."""
    if not len(hits):
        return None
    p, n, z = hits.mean(), len(np.unique(subjects)), Z
    centre, half = p + z**2 / (2 * n), z * np.sqrt(p * (1 - p) / n + z**2 / (4 * n**2))
    low, high = np.abs(np.round(np.array([centre - half, centre + half]) / (1 + z**2 / n), 4)).tolist()
    return {"value": round(float(p), 4), "low": low, "high": high, "count": int(hits.sum()), "of": len(hits)}


def auc(bleed: Mask, scores: NDArray[np.floating], subjects: NDArray[np.intp]) -> dict[str, float] | None:
    """The area under the ROC curve, with an interval that counts each subject once.

    As in Wilson's, the variance (Hanley and McNeil's, made symmetrical by Newcombe) is taken at each area
    that might be the true one. At the observed area it would vanish whenever a few subjects all rank right.
    """
    if bleed.all() or not bleed.any():
        return None
    others = np.sort(scores[~bleed])
    below, up_to = (np.searchsorted(others, scores[bleed], side) for side in ("left", "right"))
    value = round(float(np.mean(below + up_to) / 2 / len(others)), 4)
    m, n, a = len(np.unique(subjects[bleed])), len(np.unique(subjects[~bleed])), np.arange(10_001) / 10_000
    variance = a * (1 - a) * (1 + ((m + n) / 2 - 1) * ((1 - a) / (2 - a) + a / (1 + a))) / (m * n)
    plausible = a[(a - value) ** 2 <= Z**2 * variance]
    return {"value": value, "low": float(plausible[0]), "high": float(plausible[-1])}


def summary(scored: Scored) -> dict[str, Any]:
    examples, outcome, cleared, judged = scored.examples, scored.outcome, scored.cleared, scored.judged
    bleed, covered = examples.label == BLEED, examples.covered
    has_volumes = np.isfinite(examples.ml).any()
    large = has_volumes & ~((examples.ml > 0) & (examples.ml < LARGE_ML))
    right = outcome == np.array(CLASSES)[examples.label]
    most_probable = judged & (np.nan_to_num(scored.probabilities).argmax(axis=1) == examples.label)

    def among(rows: Mask, hits: Mask) -> dict[str, Any] | None:
        return share(hits[rows], examples.subject[rows])

    def auc_among(rows: Mask) -> dict[str, float] | None:
        return auc(bleed[rows], scored.probabilities[rows, BLEED], examples.subject[rows])

    def predictive(answers: Mask) -> float | None:
        """The share of these answers that are bleeds, at the usual prevalence."""
        if not (answers & covered).any() or bleed.all() or not (bleed & covered).any():
            return None
        with_bleed, without = (
            PREVALENCE * answers[bleed & covered].mean(),
            (1 - PREVALENCE) * answers[~bleed].mean(),
        )
        return round(float(with_bleed / (with_bleed + without)), 4)

    volumes = {
        f"{low}+" if high == np.inf else f"{low}-{high}": (low, high) for low, high in pairwise(VOLUMES_ML)
    }
    return {
        "subjects": len(np.unique(examples.subject)),
        "auc": auc_among(judged),
        "auc_large": auc_among(judged & large),
        "sensitivity": among(bleed & covered, ~cleared),
        "sensitivity_all": among(bleed, ~cleared),
        "flagged": among(bleed & covered, outcome == "bleed"),
        "specificity": among(~bleed, outcome != "bleed"),
        "cleared": among(~bleed, cleared),
        "inconclusive": among(covered, outcome == "inconclusive"),
        "bad_signal": among(covered, outcome == "bad_signal"),
        "accuracy": among(covered, right),
        "accuracy_large": among(covered & large, right),
        "most_probable_large": among(covered & large, most_probable),
        "bleeds_among_flagged": predictive(outcome == "bleed"),
        "bleeds_among_cleared": predictive(cleared),
        "sensitivity_by_ml": {
            name: among(bleed & (examples.ml >= low) & (examples.ml < high), ~cleared)
            for name, (low, high) in volumes.items()
            if has_volumes
        },
        "sensitivity_by_kind": {
            kind: among(bleed & covered & (examples.kind == kind), ~cleared)
            for kind in np.unique(examples.kind[bleed]).tolist()
            if kind
        },
        "confusion": [
            [int(np.sum(covered & (examples.label == label) & (outcome == each))) for each in OUTCOMES]
            for label in range(len(CLASSES))
        ],
    }
