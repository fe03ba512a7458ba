"""The `head` model: one scan, two frequencies, and the change since a baseline."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Singles
from stroke_eit.edge.features import FeatureSettings
from stroke_eit.edge.features.belt import BeltFeatures
from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.faults import Limits
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.quality.rank import belt_rank
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.loop import Schedule
from stroke_eit.training.learning.network import Network
from stroke_eit.training.learning.objective import Objective
from stroke_eit.training.learning.recipe import ModePlan, Recipe
from stroke_eit.training.recipes.head.conditions import COVERS_ML, TESTS, conditions_of, examples_under
from stroke_eit.training.recipes.head.demo import candidates
from stroke_eit.training.recipes.head.network import BeltNetwork
from stroke_eit.training.simulation.head.cases import draw_cases
from stroke_eit.training.simulation.head.mirrors import mirrors, spread
from stroke_eit.training.simulation.head.splits import SPLITS, simulate, simulate_split
from stroke_eit.training.simulation.shards import Shard

HEADS_PER_SHARD = 100
SHARDS = {
    "small": {"train": 16, "calibration": 8, "unseen": 4, "wider": 1, "finer": 1},
    "default": {"train": 60, "calibration": 30, "unseen": 30, "wider": 5, "finer": 3},
    "full": {"train": 300, "calibration": 60, "unseen": 30, "wider": 5, "finer": 3},
}
EPOCHS: dict[str, dict[Mode, int]] = {
    "small": {"single": 7, "two_frequency": 7, "change": 7},
    "default": {"single": 7, "two_frequency": 7, "change": 7},
    "full": {"single": 8, "two_frequency": 7, "change": 3},
}
WIDTH_AND_DEPTH: dict[Mode, tuple[int, int]] = {
    "single": (128, 4),
    "two_frequency": (128, 4),
    "change": (96, 3),
}
HIGH_HZ, LOW_HZ = (1e3, 1e5), (5.0, 100.0)
SNR_BANDS = (36, 42, 48, 56, 64)
FITTING_SHARDS = 40


class HeadRecipe(Recipe):
    name = "head"
    purpose = "head"
    about = (
        "For adult heads under a level belt, from simulation alone: it has never seen a person. Tests are "
        "on four-layer heads at 60 dB with skip 2, unless their column says otherwise. A verdict covers "
        f"bleeds of {COVERS_ML} mL and more. In mode `change`, `none` means no change, and never excludes an "
        "old bleed."
    )

    def __init__(self, size: str = "default", profile: Profile | None = None) -> None:
        super().__init__(size, profile)
        own = profile.pattern() if profile else None
        self._pattern = usable(own, own.frequencies[-1]).pattern if own else None
        pattern = self._pattern or Pattern.skip(16, 2)
        self._electrodes, self.shards = pattern.electrodes, SHARDS[size]
        self.limits = Limits(
            electrodes=(pattern.electrodes,), min_rank=belt_rank(pattern), max_misfit=0.04, max_movement=0.05
        )
        self.simulate = partial(simulate_split, pattern.electrodes, HEADS_PER_SHARD)
        self.modes = {
            mode: ModePlan(
                hz=(HIGH_HZ, LOW_HZ) if mode == "two_frequency" else (HIGH_HZ,),
                snr_bands=SNR_BANDS,
                schedule=Schedule(
                    epochs=epochs,
                    passes=2,
                    weight_decay=0.1,
                    batch=512 if size == "small" else 1024,
                    bfloat16=True,
                ),
                objective=Objective(faint_weight=0.2, faint_ml=0 if mode == "change" else 20),
                sensitivity=0.995,
                covers_ml=COVERS_ML,
                tests={name: split for name, (split, _) in TESTS.items()},
            )
            for mode, epochs in EPOCHS[size].items()
        }

    def features(self, shards: Iterator[Shard]) -> FeatureSettings:
        rng, heads, n = np.random.default_rng(0), list(islice(shards, FITTING_SHARDS)), self._electrodes

        def pairs(mode: Mode) -> Singles:
            drawn = [draw_cases(each, mode, 6, 0.3, 0.2, rng) for each in heads for _ in range(4)]
            return np.concatenate([np.array([cases.scan, cases.partner]) for cases in drawn], axis=1)

        both: dict[Mode, Singles] = {"two_frequency": pairs("two_frequency"), "change": pairs("change")}
        mean = np.mean([both["change"][0][:, each.pairs] for each in mirrors(n)], (0, 1), float)
        scaled = {mode: each / (each @ mean / (mean @ mean))[..., None] for mode, each in both.items()}
        return BeltFeatures(
            electrodes=n,
            scan=spread(scaled["change"][0], n),
            differences={mode: spread(scan - partner, n) for mode, (scan, partner) in scaled.items()},
        )

    def observe(
        self, shard: Shard, features: FeatureSettings, mode: Mode, condition: str, rng: Generator
    ) -> Examples:
        assert isinstance(features, BeltFeatures)
        return Examples.join(
            part
            for conditions in conditions_of(condition, mode, rng)
            for part in examples_under(shard, features, mode, conditions, self._pattern, rng)
        )

    def network(self, features: FeatureSettings, mode: Mode) -> Network:
        assert isinstance(features, BeltFeatures)
        return BeltNetwork(features, mode, *WIDTH_AND_DEPTH[mode])

    def samples(self, rng: Generator) -> Iterator[Sample]:
        heads = simulate(SPLITS["unseen"], self._electrodes, 20, rng)
        return candidates(heads, self._pattern or Pattern.skip(16, 2), rng)
