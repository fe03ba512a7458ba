"""The paper's four networks and ours: what each takes from a DN matrix, and how it is trained."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from stroke_eit.arrays import Indices, Reals
from stroke_eit.edge.features.planar import PlanarExtractor, PlanarFeatures
from stroke_eit.edge.features.published import profile_rows
from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.disc import electrode_basis, measure, orders, uniform_impedance
from stroke_eit.edge.vhed import MODES
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.learning.loop import Schedule, fit, fit_rows
from stroke_eit.training.learning.network import ShapeAndSize
from stroke_eit.training.recipes.disc.network import dense
from stroke_eit.training.simulation.disc.population import TILT
from stroke_eit.training.simulation.disc.solver import turned

Inputs = NDArray[np.float32]

POOL = 600  # heads; all the large CNN's pictures together would take a gigabyte
FEATURES, RING = PlanarFeatures(), 32


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    model: str
    input: str
    inputs: Callable[[Reals], Inputs]
    """From a stack of DN matrices."""

    @abstractmethod
    def train(self, dn: Reals, labels: Indices, subsets: Sequence[Indices]) -> Iterator[nn.Module]:
        """One network for each subset of the heads. Its last output is the logit of a bleed."""


class Standardised(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, examples: Inputs) -> None:
        super().__init__()
        deviation = examples.std(axis=0)
        self.register_buffer("centre", torch.tensor(examples.mean(axis=0)))
        self.register_buffer("scale", torch.tensor(1 / (deviation + 1e-3 * deviation.mean())))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.centre) * self.scale


@dataclass(frozen=True, kw_only=True)
class Dense(Method):
    """L-BFGS stands in for scaled conjugate gradients: both take the whole set at once, and need no rate."""

    model: str = "FCNN"
    iterations: int = 150
    penalty: float = 1e-4

    def train(self, dn: Reals, labels: Indices, subsets: Sequence[Indices]) -> Iterator[nn.Module]:
        inputs = self.inputs(dn)
        return (self._trained(inputs[rows], labels[rows]) for rows in subsets)

    def _trained(self, inputs: Inputs, labels: Indices) -> nn.Module:
        front, body = Standardised(inputs), dense(inputs.shape[1])
        x, y = front(torch.tensor(inputs)), torch.tensor(labels[:, None], dtype=torch.float32)
        weights = [each for each in body.parameters() if each.ndim == 2]
        optimiser = torch.optim.LBFGS(
            body.parameters(), max_iter=self.iterations, history_size=20, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            optimiser.zero_grad()
            total = binary_cross_entropy_with_logits(body(x), y)
            total += self.penalty * sum(each.square().sum() for each in weights)
            total.backward()
            return total.detach()

        optimiser.step(loss)
        return nn.Sequential(front, body)


@dataclass(frozen=True, kw_only=True)
class Convolutional(Method):
    """Trained by Adam, on pictures that are made a pool at a time."""

    model: str = "CNN"
    layers: Callable[[], list[nn.Module]]
    batch: int
    epochs: int
    bfloat16: bool = False

    def train(self, dn: Reals, labels: Indices, subsets: Sequence[Indices]) -> Iterator[nn.Module]:
        schedule = Schedule(
            epochs=self.epochs, batch=self.batch, rate=1e-3, weight_decay=0, bfloat16=self.bfloat16
        )
        for rows in subsets:
            network = nn.Sequential(Standardised(self.inputs(dn[rows[:POOL]])), *self.layers())
            torch.nn.utils.convert_conv2d_weight_memory_format(network, torch.channels_last)
            shuffled = (rows[torch.randperm(len(rows))] for _ in range(self.epochs))
            pools = [pool for each in shuffled for pool in np.array_split(each, -(-len(rows) // POOL))]
            fit([network], ((self.inputs(dn[pool]), labels[pool]) for pool in pools), len(pools), schedule)
            yield network


def small_cnn() -> list[nn.Module]:
    return [*_stage(1, 10, 3, nn.Identity()), nn.Flatten(), nn.Linear(10 * 31 * 31, 2)]


def large_cnn() -> list[nn.Module]:
    stages = (_stage(*each, 5, nn.MaxPool2d(2)) for each in [(1, 15), (15, 20), (20, 25)])
    return [*(layer for stage in stages for layer in stage), nn.Flatten(), nn.Linear(25 * 12 * 28, 2)]


def _stage(channels: int, filters: int, size: int, pool: nn.Module) -> list[nn.Module]:
    """The paper pools last. The result is the same, and this way the activation has less to do."""
    return [nn.Conv2d(channels, filters, size), nn.BatchNorm2d(filters), pool, nn.LeakyReLU(0.001)]


class Mirrored(nn.Module):
    """The mean of a network's answers for a head and for its mirror image."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, views: Tensor) -> Tensor:
        return self.network(views.flatten(0, 1)).unflatten(0, (-1, 2)).mean(dim=1)[:, :2]


@dataclass(frozen=True, kw_only=True)
class Ours(Method):
    """The tank model's network, made smaller for so few heads. Each is turned a little, as belts are."""

    def train(self, dn: Reals, labels: Indices, subsets: Sequence[Indices]) -> Iterator[nn.Module]:
        turns = np.random.default_rng(0).normal(0, TILT, len(dn))
        inputs = self.inputs(np.array([turned(*each) for each in zip(dn, turns, strict=True)]))
        signal = FEATURES.linear_size + FEATURES.vhed_size
        schedule = Schedule(epochs=15, batch=256, rate=5e-3)
        for rows in subsets:
            views, targets = np.concatenate(inputs[rows]), labels[rows].repeat(2)
            network = ShapeAndSize(signal, FEATURES.context_size, components=20, width=64, depth=1)
            network.whitening.fit(torch.tensor(views[:, :signal]))
            fit_rows(network, (views, targets), schedule, lambda outputs, y: cross_entropy(outputs[:, :2], y))
            yield Mirrored(network)


def dn_rows(dn: Reals) -> Inputs:
    return dn.reshape(len(dn), -1).astype(np.float32)


def dn_pictures(dn: Reals) -> Inputs:
    """33 by 33, with the constant mode's row and column of zeros."""
    return np.pad(dn, [(0, 0), (1, 0), (1, 0)])[:, None].astype(np.float32)


def vhed_rows(dn: Reals) -> Inputs:
    return profile_rows(dn, 2).reshape(len(dn), -1)


def vhed_pictures(dn: Reals) -> Inputs:
    return profile_rows(dn, 64)[:, None]


def our_features(dn: Reals) -> Inputs:
    """(heads, 2, features): the matrix as ideal electrodes read it, and with front and back exchanged."""
    pattern, extract = _ring()
    change, basis = np.linalg.inv(dn) - np.diag(1 / orders(MODES)), electrode_basis(RING, MODES)
    views = (basis, basis * np.tile([1, -1], MODES))
    frames = (measure(pattern, uniform_impedance(RING) + each @ change @ each.T) for each in views)
    return np.stack([extract(ohms, None).values for ohms in frames], axis=1)


@cache
def _ring() -> tuple[Pattern, PlanarExtractor]:
    pattern = usable(Pattern.skip(RING)).pattern
    return pattern, PlanarExtractor(FEATURES, pattern, frozenset(), aligned=False)
