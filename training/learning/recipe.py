"""What a model must declare to be trained. `stroke_eit.training.simulation.tank` is a short example."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from typing import Literal

import numpy as np

from stroke_eit.edge.features import FeatureSettings
from stroke_eit.edge.physics import Body
from stroke_eit.edge.scans.faults import Limits
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.manifest import LOG_ML, OUTPUTS, Output
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.loop import Schedule
from stroke_eit.training.learning.network import Network
from stroke_eit.training.learning.objective import Objective
from stroke_eit.training.simulation.shards import Shard, Simulator

RECIPES = {
    "tank": "stroke_eit.training.recipes.tank:TankRecipe",
    "disc": "stroke_eit.training.recipes.disc.recipe:DiscRecipe",
    "head": "stroke_eit.training.recipes.head.recipe:HeadRecipe",
    "cap": "stroke_eit.training.recipes.head.recipe:CapRecipe",
}


@dataclass(frozen=True, kw_only=True)
class ModePlan:
    hz: tuple[tuple[float, float], ...]
    """The range of each frequency that the mode takes: the main one, then the lower one if there are two."""
    snr_bands: tuple[float, ...]
    """Where each band of thresholds starts, in the extractor's decibels. Noisier data are refused."""
    schedule: Schedule
    objective: Objective = field(default_factory=Objective)
    sensitivity: float = 0.99
    least_announced: float = 0.0
    """No band gives `bleed` below this probability, whatever its calibration rows allow."""
    covers_ml: float | None = None
    tests: dict[str, str] = field(default_factory=lambda: {"test": "test"})
    """Each test condition's name, and the split that it is drawn from. The card plots the first."""


class Recipe(ABC):
    """Made from a size (small, default or full) and, to retrain for one device, its profile."""

    name: str
    purpose: Literal["tank", "disc", "phantom", "head"]
    about: str
    """A paragraph for the model card: the population, and what a verdict covers."""
    limits: Limits
    layout: Layout | None = None
    """Where the electrodes are, without any reference. None is a ring."""
    outputs: tuple[Output, ...] = OUTPUTS[: LOG_ML + 1]
    """The names of the network's leading columns, in the order of `OUTPUTS`."""
    modes: dict[Mode, ModePlan]
    shards: dict[str, int]
    """How many shards each split has. `train` and `calibration` must be among them."""
    simulate: Simulator
    """Gives one shard of fresh subjects, free of device errors."""

    def __init__(self, size: str = "default", profile: Profile | None = None) -> None:
        self.size, self.profile = size, profile

    @abstractmethod
    def features(self, shards: Iterator[Shard]) -> FeatureSettings:
        """The feature settings, which may be fitted to training shards."""

    @abstractmethod
    def body(self, shards: Iterator[Shard]) -> Body:
        """What the physical check needs, which `fit_body` can take from training shards."""

    @abstractmethod
    def observe(
        self, shard: Shard, features: FeatureSettings, mode: Mode, condition: str, rng: np.random.Generator
    ) -> Examples:
        """Measure a shard with fresh device errors. `condition` is `train`, `calibration` or a test's name.

        Subjects are numbered within the shard.
        """

    @abstractmethod
    def network(self, features: FeatureSettings, mode: Mode) -> Network: ...

    def ablations(self, features: FeatureSettings, mode: Mode) -> dict[str, Network]:
        """Networks to train on the same rows, for comparison in the model card."""
        return {}

    @abstractmethod
    def samples(self, rng: np.random.Generator) -> Iterator[Sample]:
        """Candidates for the demo. Of each name, the first with its expected verdict is kept."""


def find_recipe(name: str) -> type[Recipe]:
    if name not in RECIPES:
        raise InputError(f"there is no recipe {name!r}; choose from {', '.join(RECIPES)}")
    module, attribute = RECIPES[name].split(":")
    return getattr(import_module(module), attribute)
