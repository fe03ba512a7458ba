"""The paper's classifiers and ours. Each is fitted to frames, and its score is positive for a bleed."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from torch import nn

from stroke_eit.arrays import Reals, Singles
from stroke_eit.edge.features.belt import BeltFeatures
from stroke_eit.edge.features.raw import SKIP_2
from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.reciprocity import design
from stroke_eit.edge.verdicts.manifest import DISTANCE
from stroke_eit.edge.verdicts.verdict import BLEED, NONE
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.loop import Schedule, fit_rows, predict
from stroke_eit.training.learning.metrics import Mask
from stroke_eit.training.learning.objective import Objective, columns
from stroke_eit.training.recipes.head.belt_network import BeltNetwork
from stroke_eit.training.recipes.head.mirrors import mirrors, spread
from stroke_eit.training.studies.mcdermott.frames import Frames

Score = Callable[[Reals], Reals]

RBF_AXES, RBF_CENTRES, RBF_COST = 24, 300, 10
HIDDEN = 64
WIDTH_AND_DEPTH = 64, 3
LEAST_STEPS, EPOCHS, BATCH = 200, 16, 256


def linear_svm(values: Singles, bleed: Mask) -> Pipeline:
    """Channels keep their proportions, as the paper's frames are unaltered. Only their unit is taken out."""
    scaler = StandardScaler().fit(values)
    scaler.scale_[:] = np.sqrt(scaler.var_.mean())
    svm = LinearSVC(dual=False, class_weight="balanced").fit(scaler.transform(values), bleed)
    return make_pipeline(scaler, svm)


def rbf_svm(values: Reals, bleed: Mask) -> Score:
    """Nystroem's approximation lets it learn from every frame. Without the PCA, noise swamps its kernel."""
    kernel = Nystroem(gamma=1 / values.shape[1], n_components=RBF_CENTRES, random_state=0)
    steps = StandardScaler(), PCA(RBF_AXES, random_state=0), kernel, LinearSVC(C=RBF_COST, dual=False)
    svm = make_pipeline(*steps).fit(values.astype(float), bleed)
    return lambda values: svm.decision_function(values.astype(float))


def small_network(values: Reals, bleed: Mask) -> Score:
    scaler = StandardScaler().fit(values)
    network = nn.Sequential(nn.Linear(values.shape[1], HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 2))
    fit_rows(network, (scaler.transform(values), bleed.astype(int)), _schedule(len(values), EPOCHS))
    return lambda values: predict(network, scaler.transform(values)) @ [-1, 1]


def ours(train: Frames, calibration: Frames) -> tuple[Score, Score]:
    """Its score, and one that, like the device, never clears a frame unlike those that it has met."""
    outputs = _belt_network(train.ohms, train.bleed)
    familiar = outputs(calibration.ohms)[:, DISTANCE].max()

    def score(ohms: Reals, limit: float = np.inf) -> Reals:
        out = outputs(ohms)
        return np.where(out[:, DISTANCE] > limit, np.inf, out[:, BLEED] - out[:, NONE])

    return score, partial(score, limit=familiar)


def _belt_network(ohms: Reals, bleed: Mask) -> Callable[[Reals], Singles]:
    """The head model's features and network, both fitted afresh to these frames and their mirror images."""
    standard = usable(SKIP_2)
    pairs = standard.take(ohms) @ np.linalg.pinv(design(standard.pattern), rcond=1e-9).T
    mean = np.mean([pairs.mean(axis=0)[mirror.pairs] for mirror in mirrors(16)], axis=0)
    scan = spread(pairs / (pairs @ mean / (mean @ mean))[:, None], 16)
    features = BeltFeatures(electrodes=16, scan=scan, differences={})
    extract = features.extractor(standard.pattern, frozenset(), "single")
    examples = Examples.join(
        Examples.of(extract(view, None, vhed=index == 0), label=np.where(bleed, BLEED, NONE), subject=0)
        for index, view in enumerate(mirror_images(ohms))
    )
    network = BeltNetwork(features, "single", *WIDTH_AND_DEPTH)
    network.prepare(examples)
    fit_rows(network, columns(examples), _schedule(len(examples), EPOCHS // 4), Objective())
    return lambda ohms: predict(network, extract(standard.take(ohms), None).values)


def mirror_images(ohms: Reals) -> list[Reals]:
    """The frames and their three mirror images, in standard order."""
    orders = ([SKIP_2.numbers[place] for place in mirror.electrodes] for mirror in mirrors(16))
    return [usable(SKIP_2.placed(order)).take(ohms) for order in orders]


def adjusted(scores: Reals, bleed: Mask) -> float:
    """The paper's operating point: miss no bleed, and call a bleed whatever lies between the two classes."""
    return float(min(np.nextafter(scores[bleed].min(), -np.inf), scores[~bleed].max()))


def _schedule(rows: int, epochs: int) -> Schedule:
    return Schedule(epochs=max(epochs, math.ceil(LEAST_STEPS * BATCH / rows)), batch=BATCH, weight_decay=0.1)
