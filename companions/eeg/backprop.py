"""The paper's network: 256 samples in, 256 tanh units, and a linear output.

It learns by batch gradient descent on the squared error, with momentum and an adaptive rate.
"""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from stroke_eit.companions.declaration import TrainingSet
from stroke_eit.companions.eeg.windows import WINDOW
from stroke_eit.training.learning.loop import Schedule, fit_rows

HIDDEN = 256
INPUT_RANGE = 5.0
INPUT_SIZE = 3.0  # the training windows' standard deviation, within that range
MOMENTUM = 0.9
MAX_RISE, SLOWER, FASTER = 1.04, 0.7, 1.05
EPOCHS, FIRST_RATE = 150, 0.01
MAX_ROWS = 10_000


class BackpropNetwork(nn.Module):
    """Two classes share one output, as in the paper; more have one each."""

    def __init__(self, scale: float, classes: int) -> None:
        super().__init__()
        self.scale = scale
        self.hidden, self.output = nn.Linear(WINDOW, HIDDEN), nn.Linear(HIDDEN, classes if classes > 2 else 1)
        # With no bias a tanh unit is odd, and blind to the size of a wave that swings both ways.
        nn.init.uniform_(self.hidden.bias, -0.75, 0.75)
        nn.init.zeros_(self.output.weight)

    def forward(self, microvolts: Tensor) -> Tensor:
        outputs = self.output(
            torch.tanh(self.hidden((microvolts * self.scale).clamp(-INPUT_RANGE, INPUT_RANGE)))
        )
        return outputs if outputs.shape[1] > 1 else torch.cat([1 - outputs, outputs], dim=1)


class AdaptiveMomentum(torch.optim.Optimizer):
    """change = momentum * last change - (1 - momentum) * rate * gradient.

    A step that raises the error by over 4% is undone and the rate cut; one that lowers it raises the rate.
    """

    def __init__(self, parameters: Iterable[Tensor], rate: float) -> None:
        self.weights = list(parameters)
        super().__init__(self.weights, {})
        self.rate, self.error, self.kept_error = rate, np.inf, np.inf
        self.changes = [torch.zeros_like(weight) for weight in self.weights]
        self.gradients = self.changes

    def squared_error(self, outputs: Tensor, targets: Tensor) -> Tensor:
        error = nn.functional.mse_loss(outputs, targets)
        self.error = error.item()
        return error

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        if self.error <= MAX_RISE * self.kept_error:
            self.rate *= FASTER if self.error < self.kept_error else 1
            self.kept_error = self.error
            self.gradients = [weight.grad.clone() for weight in self.weights if weight.grad is not None]
        else:
            self.rate *= SLOWER
            for weight, change in zip(self.weights, self.changes, strict=True):
                weight -= change
                change.zero_()
        for weight, change, gradient in zip(self.weights, self.changes, self.gradients, strict=True):
            weight += change.mul_(MOMENTUM).sub_(gradient, alpha=(1 - MOMENTUM) * self.rate)


def fit(training_set: TrainingSet) -> BackpropNetwork:
    rows, labels = training_set.stacked(MAX_ROWS)
    network = BackpropNetwork(INPUT_SIZE / float(rows.std()), len(training_set.classes))
    optimiser = AdaptiveMomentum(network.parameters(), FIRST_RATE)
    schedule = Schedule(epochs=EPOCHS, batch=len(rows), optimiser=lambda *_: optimiser)
    targets = np.eye(len(training_set.classes), dtype=np.float32)[labels]
    fit_rows(network, (rows, targets), schedule, optimiser.squared_error)
    return network
