"""The UCLH stroke data set of Goren et al. (2018), doi:10.1038/sdata.2018.112.

A head model is run on it as it is. Beside that, a small regression is trained on the set itself, and scored
one person at a time. The layout comes from the authors' scripts, not from the file.
"""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from stroke_eit.arrays import Indices, Reals
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.verdict import BLEED, CLASSES, ISCHEMIA, NONE, Verdict
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.matfile import load_mat
from stroke_eit.firmware_interface.files.ucl import ucl_records
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.training.learning.metrics import auc, share
from stroke_eit.training.studies.labelled import LABELS

TASKS = {
    "bleed against ischemia": ([BLEED], [ISCHEMIA]),
    "stroke against healthy": ([BLEED, ISCHEMIA], [NONE]),
}


class Recording(NamedTuple):
    person: str
    label: int
    frame: Frame
    """NaN where the authors removed a channel."""


def read_ucl(path: Path) -> list[Recording]:
    variables = load_mat(path)
    if "EITDATA" not in variables:
        raise InputError(f"{path}: it does not open as UCL_Stroke_EIT_Dataset.mat: it has no EITDATA")
    records = ucl_records(variables)
    if unknown := {record.classification for record in records} - LABELS.keys():
        raise InputError(f"{path}: there is no class {min(unknown)!r}")
    # Patient_06a and Patient_06b are one person.
    return [
        Recording(re.sub(r"(?<=\d)[a-z]$", "", name.lower()), LABELS[classification], frame)
        for name, classification, frame in records
    ]


def evaluate_ucl(records: list[Recording], classifier: Classifier | None = None) -> dict[str, dict[str, Any]]:
    """Each task by the regression, which is fitted without the person who is scored; then by `classifier`."""
    features = np.array([_dispersion(record.frame) for record in records])
    labels = np.array([record.label for record in records])
    people = np.unique([record.person for record in records], return_inverse=True)[1]
    verdicts = [classifier.classify([record.frame]) for record in records] if classifier else []
    results = {}
    for task, (positive, negative) in TASKS.items():
        rows = np.isin(labels, positive + negative)
        truth, who = np.isin(labels[rows], positive), people[rows]
        if min(len(set(who[truth])), len(set(who[~truth]))) < 3:
            raise InputError(f"{task} needs at least three people on each side")
        model = make_pipeline(
            SimpleImputer(keep_empty_features=True),
            StandardScaler(),
            PCA(5, whiten=True, svd_solver="full"),
            LogisticRegression(class_weight="balanced"),
        )
        p = cross_val_predict(
            model, features[rows], truth, groups=who, cv=LeaveOneGroupOut(), method="predict_proba"
        )[:, 1]
        results[task] = _figures(truth, p, who)
        if verdicts:
            chances = np.array([_chance(verdict, positive, negative) for verdict in verdicts])
            outcomes = np.array([verdict.verdict for verdict in verdicts])
            bleeds, others = (rows & each for each in (labels == BLEED, labels != BLEED))
            cleared = np.isin(outcomes, ["none", "ischemia"])
            # Sensitivity and specificity are those of its verdicts, as on its card.
            results[f"{task}, by {verdicts[0].model}"] = _figures(truth, chances[rows], who) | {
                "sensitivity": share(~cleared[bleeds], people[bleeds]),
                "flagged": share(outcomes[bleeds] == "bleed", people[bleeds]),
                "specificity": share(outcomes[others] != "bleed", people[others]),
                **{name: share(outcomes[rows] == name, who) for name in ("inconclusive", "bad_signal")},
            }
    return results


def _figures(truth: np.ndarray, p: Reals, who: Indices) -> dict[str, Any]:
    right = (p > 0.5) == truth
    return {
        "subjects": len(set(who)),
        "auc": auc(truth, p, who),
        "accuracy": share(right, who),
        "sensitivity": share(right[truth], who[truth]),
        "specificity": share(right[~truth], who[~truth]),
    }


def _chance(verdict: Verdict, positive: list[int], negative: list[int]) -> float:
    """Of the positive side, if both were equally common. A refused recording counts as even."""
    if not (p := verdict.probabilities):
        return 0.5
    one, other = (np.mean([p[CLASSES[each]] for each in side]) for side in (positive, negative))
    return float(one / (one + other))


def _dispersion(frame: Frame) -> Reals:
    """What each channel gains from the lowest frequency to each other one, beyond the common scale."""
    ohms = frame.ohms.reshape(len(frame.pattern.frequencies), -1)
    shapes = ohms / np.sqrt(np.nanmean(ohms**2, axis=1, keepdims=True))
    return (shapes[1:] - shapes[0]).ravel()
