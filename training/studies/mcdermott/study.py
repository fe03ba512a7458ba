"""A study: every classifier is fitted to one training set, and scored on the same test sets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.training.learning.metrics import Mask
from stroke_eit.training.simulation.shards import generator
from stroke_eit.training.studies.mcdermott.classifiers import (
    Score,
    adjusted,
    linear_svm,
    ours,
    rbf_svm,
    small_network,
)
from stroke_eit.training.studies.mcdermott.frames import Frames, Simulated, draw
from stroke_eit.training.studies.mcdermott.tanks import Measured
from stroke_eit.training.studies.paper import Load
from stroke_eit.training.studies.row import Published, Row

DEFAULT, ADJUSTED = "linear SVM", "linear SVM, adjusted"
RAW, SORTED = "raw frames", "sorted frames"

Source = Simulated | Measured
Call = tuple[str, str, Score, float]
"""A model, its input, and the threshold above which its score calls a bleed."""


@dataclass(frozen=True)
class Study:
    name: str
    snr_db: tuple[int, ...]
    train: Source
    tests: Mapping[str, Source]
    published: Mapping[tuple[str, int, str, str], tuple[float | None, float | None]] = field(
        default_factory=dict
    )
    """Sensitivity and specificity, by test set, noise, model and input."""
    calibration: Source | None = None
    """Sets the adjusted points. Unless it is given, it is the training set with other noise."""

    def run(self, snr_db: int, load: Load) -> Iterator[Row]:
        def frames(source: Source, role: str) -> Frames:
            healthy, bleeds = source.clean(load)
            return draw(healthy, bleeds, source.count, snr_db, generator(0, self.name, snr_db, role))

        calls = list(
            fitted(frames(self.train, "train"), frames(self.calibration or self.train, "calibration"))
        )
        for test_set, source in self.tests.items():
            test = frames(source, test_set)
            scores = {score: score(test.ohms) for score in {score for _, _, score, _ in calls}}
            for model, input, score, threshold in calls:
                yield Row.of(
                    test.bleed,
                    scores[score] > threshold,
                    _published(*self.published.get((test_set, snr_db, model, input), (None, None))),
                    test.subject,
                    paper="mcdermott",
                    study=self.name,
                    model=model,
                    input=input,
                    test_set=test_set,
                    noise=f"{snr_db} dB",
                )


def fitted(train: Frames, calibration: Frames) -> Iterator[Call]:
    ohms, bleed, _ = train

    def point(score: Score) -> float:
        return adjusted(score(calibration.ohms), calibration.bleed)

    raw, by_value = linear_svm(ohms, bleed).decision_function, sorted_svm(ohms, bleed)
    for input, score in (RAW, raw), (SORTED, by_value):
        yield DEFAULT, input, score, 0
        yield ADJUSTED, input, score, point(score)
    both = cascade(by_value, point(by_value), train)
    yield "cascade", "sorted, then raw", both, point(both)
    yield "RBF SVM", RAW, rbf_svm(ohms, bleed), 0
    yield "small network", RAW, small_network(ohms, bleed), 0
    product, wary = ours(train, calibration)
    yield "ours", "belt features", product, 0
    yield "ours, adjusted", "belt features", wary, point(wary)


def sorted_svm(ohms: Reals, bleed: Mask) -> Score:
    svm = linear_svm(np.sort(ohms), bleed)
    return lambda ohms: svm.decision_function(np.sort(ohms))


def cascade(first: Score, threshold: float, train: Frames) -> Score:
    """The first stage clears what it can. A linear SVM, fitted to what it lets pass, judges the rest."""
    passed = first(train.ohms) > threshold
    if train.bleed[passed].all():
        return first
    second = linear_svm(train.ohms[passed], train.bleed[passed])
    return lambda ohms: np.where(first(ohms) > threshold, second.decision_function(ohms), -np.inf)


def _published(sensitivity: float | None, specificity: float | None) -> Published:
    """Every test set is half bleeds, which gives the accuracy."""
    accuracy = (
        None if sensitivity is None or specificity is None else round((sensitivity + specificity) / 2, 3)
    )
    return Published(accuracy, sensitivity, specificity)
