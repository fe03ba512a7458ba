"""CART, logistic regression and the random forest, each on the 22 features that part the classes best."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from stroke_eit.companions.declaration import Rows, TrainingSet

SELECTED = 22
VARIANCE_KEPT = 0.99
TREES = 85  # where the paper's error is least


def class_distance(rows: Rows, labels: NDArray[np.intp]) -> NDArray[np.floating]:
    """|m1 - m2| / sqrt(s1^2 + s2^2) for each feature; of more classes, for the two farthest apart."""
    classes = [rows[labels == label] for label in np.unique(labels)]
    mean, variance = (np.array([moment(each, axis=0) for each in classes]) for moment in (np.mean, np.var))
    return (abs(mean - mean[:, None]) / np.sqrt(variance + variance[:, None] + 1e-12)).max(axis=(0, 1))


def cart(training_set: TrainingSet) -> Pipeline:
    smallest_leaf = 0.03  # of the cases; a tree that is grown in full answers only 0 or 1
    tree = DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=smallest_leaf, random_state=training_set.seed
    )
    return _on_selected(tree, training_set)


def logistic(training_set: TrainingSet) -> Pipeline:
    return _on_selected(LogisticRegression(max_iter=1000), training_set)


def forest(training_set: TrainingSet) -> Pipeline:
    return _on_selected(RandomForestClassifier(TREES, random_state=training_set.seed), training_set)


def _on_selected(classifier: Any, training_set: TrainingSet) -> Pipeline:
    selection = (
        StandardScaler(),
        SelectKBest(class_distance, k=SELECTED),
        PCA(VARIANCE_KEPT, svd_solver="full"),
    )
    return make_pipeline(*selection, classifier).fit(*training_set.stacked())
