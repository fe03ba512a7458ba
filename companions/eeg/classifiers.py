"""Classifiers of a stretch's features."""

import numpy as np
from numpy.typing import NDArray
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from stroke_eit.companions.declaration import Rows, TrainingSet
from stroke_eit.companions.eeg.windows import STRETCH

MAX_ROWS = 7_000  # a kernel machine's cost grows with their square


def with_onsets(training_set: TrainingSet) -> tuple[Rows, NDArray[np.intp]]:
    """The stretches, and half as many again in which one gives way to another after four to seven windows.

    Labelled clips are seldom mixed, but a long recording is: a brief seizure fills only part of a stretch.
    """
    rows, labels = training_set.stacked(MAX_ROWS)
    rng = np.random.default_rng(training_set.seed)
    first, second = rng.integers(len(rows), size=(2, len(rows) // 2))
    share = rng.integers(STRETCH // 2, STRETCH, (len(first), 1)) / np.float32(STRETCH)
    (mean1, spread1), (mean2, spread2) = np.hsplit(rows[first], 2), np.hsplit(rows[second], 2)
    mean = share * mean1 + (1 - share) * mean2
    variance = share * (spread1**2 + (mean1 - mean) ** 2) + (1 - share) * (spread2**2 + (mean2 - mean) ** 2)
    mixed = np.hstack([mean, np.sqrt(variance)]).astype(np.float32)
    kept = (labels[second] != training_set.positive) | (labels[first] == training_set.positive)
    return np.vstack([rows, mixed[kept]]), np.append(labels, labels[first[kept]])


def logistic(training_set: TrainingSet) -> Pipeline:
    classifier = LogisticRegression(C=0.3, class_weight="balanced", max_iter=1000)
    return make_pipeline(StandardScaler(), classifier).fit(*with_onsets(training_set))


def svm(training_set: TrainingSet) -> Pipeline:
    rows, labels = with_onsets(training_set)
    machine = SVC(C=10, gamma=0.5 / rows.shape[1], class_weight="balanced")
    folds = min(3, *np.bincount(labels))
    return make_pipeline(StandardScaler(), CalibratedClassifierCV(machine, cv=folds, ensemble=False)).fit(
        rows, labels
    )


def forest(training_set: TrainingSet) -> ExtraTreesClassifier:
    trees = ExtraTreesClassifier(100, class_weight="balanced", random_state=training_set.seed)
    return trees.fit(*with_onsets(training_set))
