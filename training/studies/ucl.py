"""The UCLH stroke data set of Goren et al. (2018), doi:10.1038/sdata.2018.112.

Its 32 electrodes cover the whole scalp, so no belt model applies. A small classifier is trained on the set
itself and scored one person at a time. The layout comes from the authors' scripts, not from the file.
"""

import re
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from stroke_eit.arrays import Reals
from stroke_eit.edge.verdicts.verdict import BLEED, ISCHEMIA, NONE
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.learning.metrics import auc, share
from stroke_eit.training.studies.labelled import LABELS

AMPERES = 280e-6  # the amplitude to which the authors scale every frequency
TASKS = {
    "bleed against ischemia": ([BLEED], [ISCHEMIA]),
    "stroke against healthy": ([BLEED, ISCHEMIA], [NONE]),
}


class Record(NamedTuple):
    person: str
    label: int
    frame: Frame
    """NaN where the authors removed a channel."""


def read_ucl(path: Path) -> list[Record]:
    try:
        with h5py.File(path) as file:
            hz, quadruples = (
                file["EITSETTINGS/Freq"][()].ravel(),
                file["EITSETTINGS/Protocol"][()].astype(int) - 1,
            )
            source, sink, plus, minus = np.tile(quadruples, len(hz))
            pattern = Pattern.from_quadruples(
                quadruples.max() + 1, source, sink, plus, minus, hz.repeat(quadruples.shape[1])
            )
            names, labels, millivolts = (
                [file[reference][()].ravel() for reference in file[f"EITDATA/{field}"][()].ravel()]
                for field in ("NameTag", "Classification", "VoltagesCleaned")
            )
        return [
            # Patient_06a and Patient_06b are one person.
            Record(
                re.sub(r"(?<=\d)[a-z]$", "", _text(name)),
                LABELS[_text(label)],
                Frame(pattern, values / 1e3 / 2**0.5, AMPERES / 2**0.5),
            )
            for name, label, values in zip(names, labels, millivolts, strict=True)
        ]
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path}: it does not open as UCL_Stroke_EIT_Dataset.mat: {error}") from error


def _text(codes: np.ndarray) -> str:
    return codes.astype("<u2").tobytes().decode("utf-16-le").strip().lower()


def evaluate_ucl(records: list[Record]) -> dict[str, dict[str, Any]]:
    """Every step is fitted without the person who is being scored."""
    features = np.array([_dispersion(record.frame) for record in records])
    labels = np.array([record.label for record in records])
    people = np.unique([record.person for record in records], return_inverse=True)[1]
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
        right = (p >= 0.5) == truth
        results[task] = {
            "subjects": len(set(who)),
            "auc": auc(truth, p, who),
            "accuracy": share(right, who),
            "sensitivity": share(right[truth], who[truth]),
            "specificity": share(right[~truth], who[~truth]),
        }
    return results


def _dispersion(frame: Frame) -> Reals:
    """What each channel gains from the lowest frequency to each other one, beyond the common scale."""
    ohms = frame.ohms.reshape(len(frame.pattern.frequencies), -1)
    shapes = ohms / np.sqrt(np.nanmean(ohms**2, axis=1, keepdims=True))
    return (shapes[1:] - shapes[0]).ravel()
