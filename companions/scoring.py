"""Held-out probabilities as figures. Each is the mean over seeds; its interval counts each group once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix, f1_score, recall_score

from stroke_eit.arrays import Mask, Reals
from stroke_eit.companions.dataset import LabelledSet
from stroke_eit.companions.declaration import Probabilities
from stroke_eit.companions.model import excludes
from stroke_eit.companions.novelty import distance_limit
from stroke_eit.training.learning.calibration import adjusted_threshold
from stroke_eit.training.learning.metrics import auc, share

Estimate = Mapping[str, float]


@dataclass(frozen=True)
class HeldOut:
    probabilities: Probabilities
    """(cases, classes), each from a model that did not see the case's group."""
    fold: NDArray[np.intp]
    distances: Reals
    """From each case to the other folds' cases that are not positive."""
    chosen: list[str]
    """Each fold's method."""


def mean_auc(probabilities: Probabilities, labels: NDArray[np.intp], groups: NDArray[np.intp]) -> Estimate:
    """Of each class against the rest."""
    return _mean([auc(labels == label, scores, groups) for label, scores in enumerate(probabilities.T)])


def threshold(data: LabelledSet, run: HeldOut, sensitivity: float, among: Mask | bool = True) -> float | None:
    """The positive class's adjusted threshold, or None if there are too few groups for one."""
    if data.positive is None:
        return None
    cases = among & (data.labels == data.positive)
    groups = len(np.unique(data.groups[cases]))
    return adjusted_threshold(run.probabilities[cases, data.positive], groups, sensitivity)


def novelty_limit(data: LabelledSet, run: HeldOut, among: Mask | bool = True) -> float:
    return distance_limit(run.distances[among & (data.labels != data.positive)])


def summary(data: LabelledSet, runs: Sequence[HeldOut], sensitivity: float) -> dict[str, Any]:
    labels, groups, positive = np.tile(data.labels, len(runs)), np.tile(data.groups, len(runs)), data.positive
    answers = np.concatenate([run.probabilities.argmax(axis=1) for run in runs])

    def among(cases: Mask, hits: Mask) -> Estimate | None:
        return share(hits[cases], groups[cases])

    estimates = {
        "accuracy": share(answers == labels, groups),
        "auc": _mean(
            [
                mean_auc(run.probabilities, data.labels, data.groups)
                if positive is None
                else auc(data.labels == positive, run.probabilities[:, positive], data.groups)
                for run in runs
            ]
        ),
    }
    report: dict[str, Any] = {"balanced_accuracy": round(recall_score(labels, answers, average="macro"), 4)}
    if positive is not None:
        present, found = labels == positive, answers == positive
        excluded = np.concatenate([_excluded(data, run, positive, sensitivity) for run in runs])
        estimates |= {
            "sensitivity": among(present, found),
            "specificity": among(~present, ~found),
            "precision": among(found, present),
            "adjusted_sensitivity": among(present, ~excluded),
            "adjusted_specificity": among(~present, excluded),
        }
        report["f1"] = round(f1_score(present, found), 4)
    for name, estimate in reversed(estimates.items()):
        interval = estimate and [abs(estimate["low"]), estimate["high"]]
        report = {name: estimate and estimate["value"], f"{name}_interval": interval} | report
    return report | {
        "accuracy_by_seed": np.mean((answers == labels).reshape(len(runs), -1), axis=1).round(4).tolist(),
        "classes": data.classes,
        "positive": None if positive is None else data.classes[positive],
        "confusion": (confusion_matrix(labels, answers) / len(runs)).round(1).tolist(),
        "cases": len(data.labels),
        "groups": len(np.unique(data.groups)),
        "folds": len(runs[0].chosen),
        "seeds": len(runs),
    }


def _excluded(data: LabelledSet, run: HeldOut, positive: int, sensitivity: float) -> Mask:
    """Each fold's threshold, and its limit of novelty, come from the other folds."""
    excluded = ~data.doubted
    for index in np.unique(run.fold):
        own, limit = run.fold == index, threshold(data, run, sensitivity, run.fold != index)
        excluded[own] &= np.array([excludes(each, positive, limit) for each in run.probabilities[own]])
        excluded[own] &= run.distances[own] <= novelty_limit(data, run, ~own)
    return excluded


def _mean(estimates: Sequence[Estimate | None]) -> Estimate:
    known = [estimate for estimate in estimates if estimate]
    return {key: round(float(np.mean([each[key] for each in known])), 4) for key in ("value", "low", "high")}
