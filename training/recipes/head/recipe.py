"""The head models, `head` and `cap`: one scan, its spectrum, and the change since a baseline."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from numpy.random import Generator

from stroke_eit.edge.features import FeatureSettings
from stroke_eit.edge.features.belt import BeltFeatures
from stroke_eit.edge.features.head import HeadFeatures
from stroke_eit.edge.physics import Body
from stroke_eit.edge.scans.faults import Limits
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.quality.rank import belt_rank, layout_rank
from stroke_eit.edge.verdicts.manifest import OUTPUTS
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.firmware_interface.cap import cap_layout, cap_pattern
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.loop import Schedule
from stroke_eit.training.learning.network import Network
from stroke_eit.training.learning.recipe import ModePlan, Recipe
from stroke_eit.training.recipes.head.belt_network import RELEASED_SIZES, BeltNetwork
from stroke_eit.training.recipes.head.conditions import (
    COVERS_ML,
    RING_TESTS,
    TESTS,
    Hardware,
    conditions_of,
    examples_under,
)
from stroke_eit.training.recipes.head.demo import candidates
from stroke_eit.training.recipes.head.network import HeadNetwork, SidedObjective
from stroke_eit.training.recipes.head.settings import fit_features, fit_head_body
from stroke_eit.training.simulation.head.spectra import load_spectra
from stroke_eit.training.simulation.head.splits import SPLITS, Heads, simulate, simulate_split
from stroke_eit.training.simulation.head.wearing import electrode_count
from stroke_eit.training.simulation.shards import Shard

HEADS_PER_SHARD = 100
SHARDS = {
    "small": {"train": 5, "calibration": 4, "unseen": 1, "ellipsoids": 1, "rare": 1},
    "default": {"train": 20, "calibration": 12, "unseen": 2, "ellipsoids": 2, "rare": 1},
    "full": {"train": 200, "calibration": 50, "unseen": 20, "ellipsoids": 10, "rare": 5},
}
SCHEDULES: dict[Mode, Schedule] = {
    "single": Schedule(epochs=1, pool=6, passes=2, weight_decay=0.1),
    "two_frequency": Schedule(epochs=2, pool=6, passes=2, weight_decay=0.1),
    "change": Schedule(epochs=7, pool=10, passes=4, batch=1024, rate=5e-3, weight_decay=0.1),
}
# One scan is learned from few heads, which a larger network would learn by heart.
WIDTH_AND_DEPTH: dict[Mode, tuple[int, int]] = {
    "single": (48, 2),
    "two_frequency": (64, 2),
    "change": (112, 3),
}
ANY_HZ, HIGH_HZ, LOW_HZ = (5.0, 1e5), (1e3, 1e5), (5.0, 100.0)
SNR_BANDS: dict[Mode, tuple[float, ...]] = {
    "single": (22, 42, 55),
    "two_frequency": (22, 42, 55, 66),
    "change": (26, 40, 47, 53, 57, 64),
}
# At one frequency few scans pass even odds, and those of one odd head all do, so their count proves little.
# Calibration has two covered bleeds to five others, so at this probability a bleed is five times likelier.
TELLING = 2 / 3
FITTING_SHARDS = 30


class HeadRecipe(Recipe):
    name = "head"
    purpose = "head"
    outputs = OUTPUTS

    def __init__(self, size: str = "default", profile: Profile | None = None) -> None:
        super().__init__(size, profile)
        self.hardware = hardware = _hardware_of(profile.pattern()) if profile else self.usual_hardware()
        headgear, count = hardware.headgear, electrode_count(hardware.headgear)
        ring = isinstance(headgear, int)
        self.layout = None if isinstance(headgear, int) else headgear
        self.about = (
            f"For adult heads under {'a level belt' if ring else 'a cap'} of {count} electrodes, from "
            "simulation alone: it has never seen a person. These tests are on heads of its own population, "
            "at 60 dB unless their column says otherwise; docs/head.md has those on real anatomy. A verdict "
            f"covers bleeds of {COVERS_ML} mL and more. In mode `change`, `none` means no change, and never "
            "excludes an old bleed."
        )
        standard = hardware.patterns[0]
        self.limits = Limits(
            electrodes=(standard.electrodes,) if ring else (count, count + 1),
            min_rank=belt_rank(standard) if ring else layout_rank(standard),
            max_misfit=0.04 if ring else 0.1,  # at 2 kHz the UCL mean is 6% from reciprocal
            max_movement=0.05,
        )
        self.shards = SHARDS[size]
        self.simulate = partial(simulate_split, headgear, HEADS_PER_SHARD, load_spectra())
        self.modes = {
            mode: ModePlan(
                hz=(HIGH_HZ, LOW_HZ) if mode == "two_frequency" else (ANY_HZ,),
                snr_bands=SNR_BANDS[mode],
                schedule=schedule,
                objective=SidedObjective(faint_weight=0.2, faint_ml=0 if mode == "change" else 20),
                least_announced=TELLING * (mode == "single"),
                covers_ml=COVERS_ML,
                tests={name: split for name, (split, _) in TESTS.items() if ring or name not in RING_TESTS},
            )
            for mode, schedule in SCHEDULES.items()
        }

    @staticmethod
    def usual_hardware() -> Hardware:
        return Hardware.of(16, *(Pattern.skip(16, skip) for skip in (2, 0, 4)))

    def features(self, shards: Iterator[Shard]) -> FeatureSettings:
        headgear, patterns = self.hardware.headgear, self.hardware.patterns
        return fit_features(_joined(shards), headgear, patterns[0], np.random.default_rng(0))

    def body(self, shards: Iterator[Shard]) -> Body:
        return fit_head_body(_joined(shards), self.hardware.headgear, np.random.default_rng(0))

    def observe(
        self, shard: Shard, features: FeatureSettings, mode: Mode, condition: str, rng: Generator
    ) -> Examples:
        assert isinstance(features, HeadFeatures)
        return Examples.join(
            part
            for conditions in conditions_of(condition, mode, rng)
            for part in examples_under(shard, features, self.hardware, mode, conditions, rng)
        )

    def network(self, features: FeatureSettings, mode: Mode) -> Network:
        if isinstance(features, BeltFeatures):  # a stored bundle that is being trained further
            return BeltNetwork(features, mode, *RELEASED_SIZES[mode])
        assert isinstance(features, HeadFeatures)
        return HeadNetwork(features, mode, *WIDTH_AND_DEPTH[mode])

    def samples(self, rng: Generator) -> Iterator[Sample]:
        return candidates(simulate(SPLITS["unseen"], self.hardware.headgear, 24, rng), self.hardware, rng)


class CapRecipe(HeadRecipe):
    name = "cap"

    @staticmethod
    def usual_hardware() -> Hardware:
        return Hardware.of(cap_layout(reference=False), cap_pattern())


def _hardware_of(pattern: Pattern) -> Hardware:
    """A profile's own pattern stands in for every other. Its reference, if it has one, is put last."""
    scalp = [position for position in range(pattern.electrodes) if position != pattern.reference]
    if pattern.reference is not None:
        pattern = pattern.placed([pattern.numbers[position] for position in (*scalp, pattern.reference)])
    return Hardware.of(pattern.layout.select(range(len(scalp))) if pattern.layout else len(scalp), pattern)


def _joined(shards: Iterator[Shard]) -> Heads:
    parts = list(islice(shards, FITTING_SHARDS))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
