"""Transfer learning: a pretrained network stays as it is, and one new layer learns the classes from it."""

from itertools import product
from zlib import crc32

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedGroupKFold
from torch import nn

from stroke_eit.companions.carotid.networks import augment
from stroke_eit.companions.declaration import Rows, TrainingSet

VIEWS = 2
FREEDOMS = (1, 4, 16)  # scikit-learn's C, times the number of features
INNER_FOLDS = 3


def with_views(picture: Rows) -> Rows:
    """The picture, then augmented copies that are the same in every run."""
    generator = torch.Generator().manual_seed(crc32(picture.tobytes()))
    return np.concatenate([picture, augment(torch.tensor(picture.repeat(VIEWS, axis=0)), generator).numpy()])


def new_layer(training_set: TrainingSet) -> nn.Module:
    """Logistic regression. The training cases choose its penalty, and the last depth or all of them."""
    rows, labels = training_set.stacked()
    mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-3
    standard = (rows - mean) / spread
    first, freedom = _choice(standard, labels, training_set)
    regression = _regression(standard[:, first:], labels, freedom)
    weight = np.pad(regression.coef_, [(0, 0), (first * rows.shape[2], 0)]) / spread.ravel()
    bias = regression.intercept_ - weight @ mean.ravel()
    if len(weight) == 1:  # two classes have one logit
        weight, bias = np.vstack([0 * weight, weight]), np.append(0, bias)
    layer = nn.Linear(mean.size, len(weight))
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return nn.Sequential(nn.Flatten(), layer)


def _choice(rows: Rows, labels: NDArray[np.intp], training_set: TrainingSet) -> tuple[int, float]:
    """The first depth to use and the freedom, by the loss on held-out groups."""
    losses = dict.fromkeys(product({0, rows.shape[1] - 1}, FREEDOMS), 0.0)
    groups = training_set.groups.repeat(len(rows) // len(training_set.groups))
    folds = min(INNER_FOLDS, *(len(np.unique(groups[labels == label])) for label in np.unique(labels)))
    if folds < 2:
        return 0, FREEDOMS[0]
    for seen, unseen in StratifiedGroupKFold(folds, shuffle=True, random_state=training_set.seed).split(
        rows, labels, groups
    ):
        if len(np.unique(labels[seen])) < len(training_set.classes):
            continue
        for first, freedom in losses:
            regression = _regression(rows[seen, first:], labels[seen], freedom)
            probabilities = regression.predict_proba(rows[unseen, first:].reshape(len(unseen), -1))
            losses[first, freedom] += log_loss(labels[unseen], probabilities, labels=regression.classes_)
    return min(losses, key=losses.__getitem__)


def _regression(rows: Rows, labels: NDArray[np.intp], freedom: float) -> LogisticRegression:
    return LogisticRegression(C=freedom / rows[0].size, max_iter=500, tol=1e-3).fit(
        rows.reshape(len(rows), -1), labels
    )
