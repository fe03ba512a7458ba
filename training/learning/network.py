"""What a network must offer, and the one that serves tanks and discs."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.loop import predict


class Network(nn.Module):
    """(batch, features) to three class logits and a distance from the training data.

    The logit of a left lesion, the log of its volume and a recipe's extra targets may follow.
    """

    def prepare(self, examples: Examples) -> None:
        """Set whatever is fitted, not learned, from a first pool of training rows."""

    def outputs(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        return predict(self, values)


class Whitening(nn.Module):
    """The leading principal components of standardised inputs, each scaled to about unit size."""

    FLOOR = 0.05  # of a standardised input; weaker components are not blown up
    mean: Tensor
    matrix: Tensor

    def __init__(self, inputs: int, components: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("matrix", torch.zeros(components, inputs))

    def fit(self, values: Tensor) -> None:
        centre = values.median(dim=0).values
        centred = (values - centre).double()
        scale = centred.abs().median(dim=0).values + 1e-3 * centred.abs().median()
        # Rows count by their direction alone, or the few largest objects would set every axis.
        rows = centred / scale
        rows /= rows.square().mean(dim=1, keepdim=True).sqrt() + 1e-9
        variances, axes = torch.linalg.eigh(rows.T @ rows / len(rows))
        kept = slice(-len(self.matrix), None)
        matrix = (axes[:, kept] / (variances[kept] + self.FLOOR**2).sqrt()).T / scale
        self.mean.copy_(centre)
        self.matrix.copy_(matrix)

    def forward(self, values: Tensor) -> Tensor:
        return nn.functional.linear(values - self.mean, self.matrix)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


class ShapeAndSize(Network):
    """Sees the direction of the whitened signal and the log of its size, since objects span decades.

    The first `signal` features are whitened, and the last `context` features pass as they are.
    """

    def __init__(
        self, signal: int, context: int, components: int = 96, width: int = 160, depth: int = 2
    ) -> None:
        super().__init__()
        self.signal, self.context = slice(signal), context
        self.whitening = Whitening(signal, components)
        self.body = nn.Sequential(
            nn.Linear(components + 1 + context, width),
            nn.GELU(),
            *(Residual(width) for _ in range(depth)),
            nn.LayerNorm(width),
            nn.Linear(width, 3),
        )

    def prepare(self, examples: Examples) -> None:
        self.whitening.fit(torch.tensor(examples.values[:, self.signal]))

    def forward(self, features: Tensor) -> Tensor:
        whitened = self.whitening(features[:, self.signal])
        size = (whitened.square().mean(dim=1, keepdim=True) + 1e-6).sqrt()
        logits = self.body(torch.cat([whitened / size, size.log(), features[:, -self.context :]], dim=1))
        return torch.cat([logits, size], dim=1)
