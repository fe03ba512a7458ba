"""The VHED paper's dense network, and the form of it that a bundle runs."""

import torch
from torch import Tensor, nn

from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.network import Network, Whitening

COMPONENTS = 80
NEVER = -1e3


def dense(inputs: int) -> nn.Sequential:
    """To the logit of a bleed."""
    return nn.Sequential(nn.Linear(inputs, 30), nn.Sigmoid(), nn.Linear(30, 1))


class BleedOrIschemia(Network):
    """The dense network behind a whitening, which is linear and so could be folded into its first layer.

    As in the paper, every head has a stroke, so it never answers `none`.
    """

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.whitening, self.body = Whitening(inputs, COMPONENTS), dense(COMPONENTS)

    def prepare(self, examples: Examples) -> None:
        self.whitening.fit(torch.tensor(examples.values))

    def forward(self, features: Tensor) -> Tensor:
        whitened = self.whitening(features)
        bleed, distance = self.body(whitened), whitened.square().mean(dim=1, keepdim=True).sqrt()
        ischemia = torch.zeros_like(bleed)
        return torch.cat([ischemia + NEVER, ischemia, bleed, distance], dim=1)
