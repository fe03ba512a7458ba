"""Cross-validation by group. Whatever is chosen for a fold is chosen without that fold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold

from stroke_eit.arrays import Reals
from stroke_eit.companions.dataset import BEST, LabelledSet
from stroke_eit.companions.declaration import FOLDS, SENSITIVITY, Probabilities, Rows, overall
from stroke_eit.companions.fitting import Fitted
from stroke_eit.companions.novelty import clouds, distance
from stroke_eit.companions.scoring import HeldOut, mean_auc, summary
from stroke_eit.training.progress import track


class Folds:
    """One seed's split of the cases, with the outputs of each model that has been trained on it."""

    def __init__(self, data: LabelledSet, count: int, seed: int) -> None:
        self.data, self.seed = data, seed
        splitter = StratifiedGroupKFold(min(count, data.fewest_groups), shuffle=True, random_state=seed)
        self.fold = np.empty(len(data.labels), np.intp)
        for index, (_, cases) in enumerate(splitter.split(data.labels, data.labels, data.groups)):
            self.fold[cases] = index
        self.indices = np.unique(self.fold).tolist()
        self._outputs: dict[object, list[Rows]] = {}

    @cached_property
    def distances(self) -> Reals:
        """From each case to the other folds' cases that are not positive."""
        data, distances = self.data, np.empty(len(self.fold))
        for index in self.indices:
            seen = np.flatnonzero((self.fold != index) & (data.labels != data.positive))
            known = clouds([data.descriptors[case] for case in seen], data.labels[seen])
            for case in np.flatnonzero(self.fold == index):
                distances[case] = distance(data.descriptors[case], known) if known else np.inf
        return distances

    def predict(self, model: str, index: int, into: HeldOut) -> None:
        into.chosen.append(name := self.choice(index) if model == BEST else model)
        into.probabilities[self.fold == index] = self._scores(name, {index})[self.fold == index]

    def choice(self, *hidden: int) -> str:
        """The candidate with the best AUC when the folds that are not hidden are cross-validated."""
        seen = ~np.isin(self.fold, hidden)

        def merit(name: str) -> float:
            probabilities = np.zeros((len(seen), len(self.data.classes)))
            for index in set(self.indices).difference(hidden):
                probabilities[self.fold == index] = self._scores(name, {index, *hidden})[self.fold == index]
            return mean_auc(probabilities[seen], self.data.labels[seen], self.data.groups[seen])["value"]

        candidates = self.data.candidates
        return max(candidates, key=merit) if len(candidates) > 1 else candidates[0]

    def _scores(self, name: str, without: set[int]) -> Probabilities:
        """For the cases in these folds, from a model that is trained on the others; NaN for the rest."""
        method, classes = self.data.companion.methods[name], len(self.data.classes)
        unseen: NDArray[np.bool_] = np.isin(self.fold, list(without))
        key = method.fit, method.inputs, method.examples, method.front, frozenset(without)
        if key not in self._outputs:
            fitted, inputs = (
                Fitted.of(method, self.data.training_set(method, ~unseen, self.seed)),
                self.data.inputs(method),
            )
            self._outputs[key] = fitted.outputs_by_case([inputs[case] for case in np.flatnonzero(unseen)])
        scores = np.full((len(unseen), classes), np.nan)
        scores[unseen] = [
            overall(method.pool(each, classes), self.data.positive) for each in self._outputs[key]
        ]
        return scores


def cross_validate(model: str, splits: Sequence[Folds]) -> list[HeldOut]:
    runs = [
        HeldOut(np.empty((len(split.fold), len(split.data.classes))), split.fold, split.distances, [])
        for split in splits
    ]
    jobs = [(split, index, run) for split, run in zip(splits, runs, strict=True) for index in split.indices]
    for split, index, run in track(jobs, f"Cross-validating {model}", len(jobs)):
        split.predict(model, index, run)
    return runs


def evaluate(
    data: LabelledSet, folds: int = FOLDS, seeds: int | None = None, sensitivity: float = SENSITIVITY
) -> Iterator[dict[str, Any]]:
    """Cross-validate each of the set's models by group, and yield its report as soon as it is ready.

    `seeds` is how often to repeat it; the default is each method's own. `sensitivity` is the share of
    positive cases that the adjusted threshold must keep. A report is a line of `evaluate --json`. Example:

        for report in evaluate(data, seeds=1):
            print(report["model"], report["auc"])
    """
    companion = data.companion
    split = cache(partial(Folds, data, folds))
    for model in data.models:
        names = data.candidates if model == BEST else [model]
        count = seeds or min(companion.methods[name].seeds for name in names)
        runs = cross_validate(model, [split(seed) for seed in range(count)])
        report = {"model": model, **summary(data, runs, sensitivity)}
        if model == BEST:
            yield report | {"paper": False, "chosen": Counter(name for run in runs for name in run.chosen)}
        else:
            yield report | {"paper": companion.methods[model].paper}
