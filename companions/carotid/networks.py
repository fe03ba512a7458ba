"""The two networks that learn from nothing but the user's pictures, (n, 1, 64, 64)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import affine_grid, cross_entropy, grid_sample, one_hot, relu

from stroke_eit.companions.declaration import TrainingSet
from stroke_eit.training.learning.loop import Loss, Schedule, fit_rows

TURN = torch.pi / 4
SHIFT = 0.1  # of the side
EPOCHS = 30
FEWEST_SEEN = 2000  # pictures in a run; with fewer, the batch norms' statistics do not settle
KINDS, PRIMARY, POSE = 4, 8, 16  # kinds of primary capsule, their dimension, and that of a class's capsule


def augment(pictures: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """Flip each picture about either axis, turn it and shift it, all at random."""
    chance = (2 * torch.rand(5, len(pictures), generator=generator) - 1).to(pictures.device)
    angle, flips, shifts = TURN * chance[0], chance[1:3].T.sign(), 2 * SHIFT * chance[3:].T
    turns = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1).view(-1, 2, 2)
    grid = affine_grid(
        torch.dstack([turns * flips[:, None], shifts]), list(pictures.shape), align_corners=False
    )
    return grid_sample(pictures, grid, padding_mode="reflection", align_corners=False)


def cnn(training_set: TrainingSet) -> nn.Module:
    dense = (
        nn.Flatten(),
        nn.Dropout(0.3),
        nn.Linear(64 * 4 * 4, 32),
        nn.ReLU(),
        nn.Linear(32, len(training_set.classes)),
    )
    return _trained(
        nn.Sequential(_Augmented(), *_convolutions(1, 8, 16, 32, 64), *dense), training_set, cross_entropy
    )


def capsules(training_set: TrainingSet) -> nn.Module:
    network = nn.Sequential(
        _Augmented(), *_convolutions(1, 8, 16, 32), Capsules(32, len(training_set.classes))
    )
    return _trained(network, training_set, margin_loss)


class Capsules(nn.Module):
    """Primary capsules vote for each class's pose. As in the paper, max-pooling replaces routing."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.primary = nn.Conv2d(channels, KINDS * PRIMARY, 3)
        self.transforms = nn.Parameter(0.05 * torch.randn(KINDS, classes * POSE, PRIMARY))

    def forward(self, maps: Tensor) -> Tensor:
        """The length of each class's capsule, from 0 to 1."""
        primary = squash(self.primary(maps).flatten(2).unflatten(1, (KINDS, PRIMARY)))
        votes = (self.transforms @ primary).amax(dim=3).sum(dim=1)
        return squash(votes.unflatten(1, (-1, POSE))).square().sum(dim=2).sqrt()


def squash(capsules: Tensor) -> Tensor:
    """Keep the direction along the third axis, and make a length l into l^2 / (1 + l^2)."""
    square = capsules.square().sum(dim=2, keepdim=True) + 1e-9
    return capsules * square.sqrt() / (1 + square)


def margin_loss(lengths: Tensor, labels: Tensor) -> Tensor:
    present = one_hot(labels, lengths.shape[1]).bool()
    return torch.where(present, relu(0.9 - lengths) ** 2, 0.5 * relu(lengths - 0.1) ** 2).sum(dim=1).mean()


class _Augmented(nn.Module):
    def forward(self, pictures: Tensor) -> Tensor:
        return augment(pictures) if self.training else pictures


def _convolutions(*channels: int) -> list[nn.Module]:
    """Pooling comes before the norm and the ReLU, which then have a quarter of the work."""
    return [
        nn.Sequential(
            nn.Conv2d(few, many, 3, padding=1, bias=False), nn.MaxPool2d(2), nn.BatchNorm2d(many), nn.ReLU()
        )
        for few, many in pairwise(channels)
    ]


def _trained(network: nn.Module, training_set: TrainingSet, loss: Loss) -> nn.Module:
    schedule = Schedule(epochs=max(EPOCHS, FEWEST_SEEN // len(training_set.labels)), batch=32, rate=5e-3)
    fit_rows(network.to(memory_format=torch.channels_last), training_set.stacked(), schedule, loss)  # type: ignore[call-overload]
    return network.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
