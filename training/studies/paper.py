"""What a paper must declare to be reproduced. `stroke_eit.training.studies.agnelli.paper` is an example."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from torch import nn

from stroke_eit.training.learning.trained import Trained
from stroke_eit.training.simulation.shards import Shard, Simulator
from stroke_eit.training.studies.row import Row

PAPERS = {
    "agnelli": "stroke_eit.training.studies.agnelli.paper:Agnelli",
    "mcdermott": "stroke_eit.training.studies.mcdermott.paper:McDermott",
}


class Plot(NamedTuple):
    name: str
    caption: str
    figure: Figure


class Model(NamedTuple):
    """To be written as ONNX and TFLite, once both answer as torch does on these inputs."""

    name: str
    network: nn.Module
    inputs: NDArray[np.float32]


Load = Callable[[str], Shard]
"""All the shards of a split, joined along their first axis."""

Job = Callable[[Load], Iterable[Row | Plot | Model | Trained | str]]
"""Runs in a worker on one thread, with torch seeded by its name.

A `Trained` is exported as a bundle, and a string is Markdown for the report.
"""


class Paper(ABC):
    """Made from a size: small, default or full."""

    name: str
    title: str
    about: str
    """Markdown for the report: what this size runs, and how that departs from the paper."""
    shards: dict[str, int]
    """How many shards each split has."""
    simulate: Simulator
    """Gives one shard of fresh subjects, free of noise."""

    def __init__(self, size: str) -> None:
        self.size = size

    @abstractmethod
    def jobs(self) -> dict[str, Job]:
        """By file name, in the report's order. They run side by side, and a finished one is not run again."""


def find_paper(name: str) -> type[Paper]:
    module, attribute = PAPERS[name].split(":")
    return getattr(import_module(module), attribute)
