"""Small networks that score cells, taught by multiple-instance learning.

A label belongs to a bag of cells: a slice, a lesion's outline or a whole scan. A bag scores as its
strongest cells do, so the networks find out for themselves which cells carry the label.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from stroke_eit.companions.ct.regions import TOP_CELLS, healthy_class, top_mean
from stroke_eit.companions.declaration import Rows, TrainingSet
from stroke_eit.errors import InputError
from stroke_eit.training.learning.loop import Columns, Schedule, fit, predict

SCHEDULE = Schedule(epochs=12, passes=3, batch=64, rate=5e-3, weight_decay=0.1)
FEWEST_BAGS = 600  # in an epoch; a small set is gone through more often
MEMBERS, WIDTH = 3, 32
STRONGEST = 16  # cells that stand for a bag, with as many random ones
NOISE = 0.3  # added to the standardised features in training

Bag = tuple[Rows, int, int]
"""Its cells, its label, and how many times it counts."""


class Member(nn.Module):
    """Log odds of each class against the background, whose own are zero."""

    def __init__(self, sample: Rows, outputs: int, background: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(sample.mean(axis=0)))
        self.scale = nn.Buffer(torch.tensor(sample.std(axis=0) + 1e-3))
        self.free = nn.Buffer((torch.arange(outputs) != background).float())
        self.layers = nn.Sequential(
            nn.Linear(sample.shape[1], WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, outputs),
        )

    def forward(self, features: Tensor) -> Tensor:
        features = (features - self.mean) / self.scale
        if self.training:
            features = features + NOISE * torch.randn_like(features)
        return self.layers(features) * self.free


class CellNetwork(nn.Module):
    def __init__(self, members: Sequence[Member]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        self.offset = nn.Buffer(torch.zeros_like(members[0].free))

    def forward(self, features: Tensor) -> Tensor:
        return torch.stack([member(features) for member in self.members]).mean(dim=0) + self.offset


def train(training_set: TrainingSet) -> CellNetwork:
    """The background is the healthy class or, if there is none, an extra one."""
    classes, background = len(training_set.classes), healthy_class(training_set.classes)
    bags, random = list(_bags(training_set, background)), np.random.default_rng(training_set.seed)
    for label in set(range(classes)).difference(label for _, label, _ in bags):
        raise InputError(f"the marks leave no cell for the class {training_set.classes[label]!r}")
    sample = np.concatenate([each.rows[::7] for each in training_set.examples])
    passes = math.ceil(FEWEST_BAGS / sum(copies for *_, copies in bags))
    schedule = replace(SCHEDULE, passes=max(SCHEDULE.passes, passes))
    members = [Member(sample, max(classes, background + 1), background) for _ in range(MEMBERS)]
    for member in members:
        fit([member], _pools(member, bags, background, random), schedule.epochs, schedule, _bag_loss)
    network = CellNetwork(members)
    evidence = np.array(
        [top_mean(predict(network, each.rows), TOP_CELLS)[:classes] for each in training_set.examples]
    )
    network.offset[:classes] = torch.tensor(_offsets(evidence, training_set.labels))
    return network


def _bags(training_set: TrainingSet, background: int) -> Iterator[Bag]:
    for cells, label in zip(training_set.examples, training_set.labels, strict=True):
        starts = np.flatnonzero(np.diff(cells.corners[:, 0])) + 1
        if cells.marked is None and label != background:
            # Repeated, to weigh about as much as the marked slices of a scan do.
            yield cells.rows, label, 1 + len(starts) // 4
            continue
        marked = np.zeros(len(cells.rows), bool) if cells.marked is None else cells.marked
        for rows, marks in zip(np.split(cells.rows, starts), np.split(marked, starts), strict=True):
            for mark in np.unique(marks):
                yield rows if (marks == mark).all() else rows[marks == mark], label if mark else background, 1


def _pools(
    member: Member, bags: Sequence[Bag], background: int, random: np.random.Generator
) -> Iterator[Columns]:
    """Weak cells would get almost no gradient, so each epoch keeps only those that now score highest."""
    cells, labels, copies = zip(*bags, strict=True)
    others = np.arange(len(member.free)) != background
    for epoch in range(SCHEDULE.epochs):
        chosen = []
        strengths = _strengths(member, cells, others) if epoch else (rows[:, 0] for rows in cells)
        for rows, strength in zip(cells, strengths, strict=True):
            strongest = np.resize(np.argsort(-strength)[:STRONGEST], STRONGEST)
            chosen.append(rows[np.concatenate([strongest, random.integers(len(rows), size=STRONGEST)])])
        member.train()
        yield np.repeat(chosen, copies, axis=0), np.repeat(labels, copies)


def _strengths(member: Member, cells: Sequence[Rows], findings: NDArray[np.bool_]) -> Iterator[Rows]:
    """For each bag. Several pass through the network at once, since a call costs more than a slice does."""
    for start in range(0, len(cells), SCHEDULE.batch):
        some = cells[start : start + SCHEDULE.batch]
        strength = predict(member, np.concatenate(some))[:, findings].max(axis=1)
        yield from np.split(strength, np.cumsum([len(rows) for rows in some[:-1]], dtype=np.intp))


def _bag_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(logits.logsumexp(dim=1), labels)


def _offsets(evidence: Rows, labels: NDArray[np.intp]) -> NDArray[np.float64]:
    """A scan has more chances of a strong cell than a slice has; these shifts make the odds a scan's."""

    def surprise(offsets: NDArray[np.float64]) -> float:
        return -log_softmax(evidence + offsets, axis=1)[np.arange(len(labels)), labels].mean()

    return minimize(surprise, np.zeros(evidence.shape[1])).x
