"""The paper's network: seven layers from a patch to a score for each class, and one for common patches."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import multi_margin_loss

from stroke_eit.companions.ct.regions import Regions, healthy_class, margins
from stroke_eit.companions.declaration import TrainingSet
from stroke_eit.errors import InputError
from stroke_eit.training.learning.loop import Columns, Schedule, fit, predict

SCHEDULE = Schedule(epochs=6, batch=128, rate=3e-3)
PER_CLASS = 4000  # patches drawn in an epoch
SHORTLIST = 4  # times as many common patches are looked through
PER_SLICE = 4  # patches that are picked to stand for their class


class PatchNetwork(nn.Sequential):
    def __init__(self, classes: int) -> None:
        def layer(inputs: int, outputs: int, width: int, stride: int = 1) -> nn.Module:
            return nn.Sequential(
                nn.Conv2d(inputs, outputs, width, stride), nn.BatchNorm2d(outputs), nn.ReLU()
            )

        super().__init__(
            layer(1, 16, 6, stride=2),  # 13x13
            layer(16, 16, 4),  # 10x10
            nn.MaxPool2d(2),
            layer(16, 32, 3),  # 3x3
            layer(32, 32, 2),
            layer(32, 64, 2),  # 1x1
            layer(64, 64, 1),
            nn.Flatten(),
            nn.Linear(64, classes + 1),
        )

    def forward(self, patches: Tensor) -> Tensor:
        return super().forward(patches.float() / 64 - 2)


def train(training_set: TrainingSet) -> PatchNetwork:
    network = PatchNetwork(len(training_set.classes))
    fit([network], _pools(network, training_set), SCHEDULE.epochs, SCHEDULE, multi_margin_loss)
    return network


def _pools(network: PatchNetwork, training_set: TrainingSet) -> Iterator[Columns]:
    """The paper's authors picked each class's patches by eye. Here the network picks them as it learns."""
    scans = list(zip(training_set.examples, training_set.labels, strict=True))
    healthy, random = healthy_class(training_set.classes), np.random.default_rng(training_set.seed)
    common = [each.rows if each.marked is None else each.rows[~each.marked] for each, _ in scans]
    for epoch in range(SCHEDULE.epochs):
        drawn = []
        for label, name in enumerate(training_set.classes):
            picker = network if epoch else None
            own = (each for each, its in scans if its == label)
            parts = [each.rows if label == healthy else _typical(each, label, picker) for each in own]
            drawn.append(_draw(parts, PER_CLASS, name, random))
        ordinary = _draw(common, SHORTLIST * PER_CLASS, "common", random)
        if epoch:  # half are the most deceptive, such as calcium: those decide a healthy subject's score
            findings = np.arange(len(training_set.classes)) != healthy
            scores = predict(network, ordinary, 256)
            order = np.argsort(scores[:, -1] - scores[:, :-1][:, findings].max(axis=1))
            ordinary[: PER_CLASS // 2] = ordinary[order[: PER_CLASS // 2]]
        patches = np.concatenate([*drawn, ordinary[:PER_CLASS]])
        for axis in 2, 3:
            flipped = random.random(len(patches)) < 0.5
            patches[flipped] = np.flip(patches[flipped], axis)
        network.train()
        yield patches, np.arange(len(patches)) // PER_CLASS


def _typical(patches: Regions, label: int, picker: PatchNetwork | None) -> NDArray[Any]:
    """The marked patches, or the best of them in each slice."""
    marked = slice(None) if patches.marked is None else patches.marked
    rows, slices = patches.rows[marked], patches.corners[marked, 0]
    if picker is None or not len(rows):
        return rows
    order = np.lexsort((-margins(predict(picker, rows, 256), label), slices))
    rank = np.arange(len(rows)) - np.searchsorted(slices, slices)
    return rows[order[rank < PER_SLICE]]


def _draw(parts: Sequence[NDArray[Any]], count: int, name: str, random: np.random.Generator) -> NDArray[Any]:
    if not len(rows := np.concatenate(parts)):
        raise InputError(f"the marks leave no patch for the class {name!r}")
    return random.choice(rows, count)
