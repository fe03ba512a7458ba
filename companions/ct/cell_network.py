"""Small networks that score cells, taught by multiple-instance learning.

A label belongs to a bag of cells: a slice, a lesion's outline or a whole scan. A bag scores as its
strongest cells do, so the networks find out for themselves which cells carry the label.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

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


class Members(nn.Module):
    """Several networks side by side, so that one product serves them all.

    Each gives the log odds of each class against the background, whose own are zero.
    """

    def __init__(self, sample: Rows, outputs: int, background: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(sample.mean(axis=0)))
        self.scale = nn.Buffer(torch.tensor(sample.std(axis=0) + 1e-3))
        self.free = nn.Buffer((torch.arange(outputs) != background).float())
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for before, after in pairwise([sample.shape[1], WIDTH, WIDTH, outputs]):
            limit = before**-0.5  # as for `nn.Linear`
            self.weights.append(torch.empty(MEMBERS, before, after).uniform_(-limit, limit))
            self.biases.append(torch.empty(MEMBERS, 1, after).uniform_(-limit, limit))

    def forward(self, features: Tensor) -> Tensor:
        """From (..., members or 1, features) to (..., members, outputs)."""
        # In place, since the layers are so narrow that fresh memory costs as much as their products.
        x = (features - self.mean).div_(self.scale).flatten(0, -3).transpose(0, 1)
        if self.training:
            x.add_(torch.randn(x.shape[1:], device=x.device), alpha=NOISE)
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = ((x.relu_() if depth else x) @ weight).add_(bias)
        return (x * self.free).transpose(0, 1).unflatten(0, features.shape[:-2])


class CellNetwork(nn.Module):
    def __init__(self, members: Members) -> None:
        super().__init__()
        self.members, self.offset = members, nn.Buffer(torch.zeros_like(members.free))

    def forward(self, features: Tensor) -> Tensor:
        return self.members(features[:, None]).mean(dim=1) + self.offset


def train(training_set: TrainingSet) -> CellNetwork:
    """The background is the healthy class or, if there is none, an extra one."""
    classes, background = len(training_set.classes), healthy_class(training_set.classes)
    bags, random = list(_bags(training_set, background)), np.random.default_rng(training_set.seed)
    for label in set(range(classes)).difference(label for _, label, _ in bags):
        raise InputError(f"the marks leave no cell for the class {training_set.classes[label]!r}")
    sample = np.concatenate([each.rows[::7] for each in training_set.examples])
    passes = math.ceil(FEWEST_BAGS / sum(copies for *_, copies in bags))
    schedule = replace(SCHEDULE, passes=max(SCHEDULE.passes, passes))
    members = Members(sample, max(classes, background + 1), background)
    fit([members], _pools(members, bags, background, random), schedule.epochs, schedule, _bag_loss)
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
    members: Members, bags: Sequence[Bag], background: int, random: np.random.Generator
) -> Iterator[Columns]:
    """Weak cells would get almost no gradient, so each epoch gives a member those that it scores highest."""
    cells, labels, copies = zip(*bags, strict=True)
    others = np.arange(len(members.free)) != background
    for epoch in range(SCHEDULE.epochs):
        chosen = []
        strengths = (
            _strengths(members, cells, others) if epoch else (rows[:, [0] * MEMBERS] for rows in cells)
        )
        for rows, strength in zip(cells, strengths, strict=True):
            strongest = np.argsort(-strength, axis=0)[np.arange(STRONGEST) % len(rows)]
            chosen.append(rows[np.vstack([strongest, random.integers(len(rows), size=strongest.shape)])])
        members.train()
        yield np.repeat(chosen, copies, axis=0), np.repeat(labels, copies)


def _strengths(members: Members, cells: Sequence[Rows], findings: NDArray[np.bool_]) -> Iterator[Rows]:
    """(cells, members) for each bag. Several pass at once, since a call costs more than a slice does."""
    for start in range(0, len(cells), SCHEDULE.batch):
        some = cells[start : start + SCHEDULE.batch]
        strength = predict(members, np.concatenate(some)[:, None])[..., findings].max(axis=2)
        yield from np.split(strength, np.cumsum([len(rows) for rows in some[:-1]], dtype=np.intp))


def _bag_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Of (bags, cells, members, classes)."""
    return cross_entropy(logits.logsumexp(dim=1).flatten(0, 1), labels.repeat_interleave(MEMBERS))


def _offsets(evidence: Rows, labels: NDArray[np.intp]) -> NDArray[np.float64]:
    """A scan has more chances of a strong cell than a slice has; these shifts make the odds a scan's."""

    def surprise(offsets: NDArray[np.float64]) -> float:
        return -log_softmax(evidence + offsets, axis=1)[np.arange(len(labels)), labels].mean()

    return minimize(surprise, np.zeros(evidence.shape[1])).x
