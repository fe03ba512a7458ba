"""The `disc` model: the VHED paper's heads, features and dense network, through 32 electrodes."""

from collections.abc import Iterator
from dataclasses import astuple
from functools import lru_cache, partial
from itertools import islice

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from stroke_eit.arrays import Reals
from stroke_eit.edge.features import FeatureSettings
from stroke_eit.edge.features.published import PublishedFeatures
from stroke_eit.edge.physics import Body
from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.faults import Limits
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.edge.verdicts.verdict import BLEED, CLASSES
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.learning.body import fit_body
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.loop import Schedule
from stroke_eit.training.learning.network import Network
from stroke_eit.training.learning.recipe import ModePlan, Recipe
from stroke_eit.training.recipes.disc.network import BleedOrIschemia
from stroke_eit.training.simulation.disc.belt import impedance
from stroke_eit.training.simulation.disc.splits import ELECTRODES, simulate
from stroke_eit.training.simulation.draws import log_uniform
from stroke_eit.training.simulation.shards import Shard
from stroke_eit.training.simulation.tank.device import BenchErrors

FEATURES = PublishedFeatures()
SIZES = {"small": (8, 6, 2, 3), "default": (40, 20, 6, 4), "full": (240, 60, 20, 6)}
"""Shards to train, to calibrate and for each test, and then epochs."""
HEADS_PER_SHARD = 400
TESTS = {
    "as trained": "test",
    "the paper's heads": "paper",
    "strange heads": "strange",
    "rough device": "rough",
}
CARE = (0.003, 0.3)  # the device's errors, as a share of those that the tank model allows for
SNR_DB = (45, 90)


class DiscRecipe(Recipe):
    name = "disc"
    purpose = "disc"
    about = (
        "The method of Agnelli et al. (2020), live: their 2D heads through 32 electrodes. It is trained with "
        "lesions of all four shapes anywhere in the brain, and with tissues that vary more than the paper's. "
        "Every head has a stroke, as in the paper, so `ischemia` means only no bleed, and a healthy head "
        "gets that verdict too. A verdict covers bleeds of at least a tenth of the head's radius. The last "
        "two tests lie outside its training: tissues that vary much more, and the tank model's device errors."
    )
    limits = Limits(electrodes=(ELECTRODES,), max_lost=0, max_misfit=0.04, max_movement=0.05)

    def __init__(self, size: str = "default", profile: Profile | None = None) -> None:
        super().__init__(size, profile)
        self._patterns = [usable(Pattern.skip(ELECTRODES, skip)).pattern for skip in (2, 0, 4)]
        if profile:
            self._patterns = [usable(own := profile.pattern(), own.frequencies[-1]).pattern]
            if own.electrodes != ELECTRODES:
                raise InputError(f"the disc model is for {ELECTRODES} electrodes, not {own.electrodes}")
        train, calibration, test, epochs = SIZES[size]
        self.shards = {"train": train, "calibration": calibration} | dict.fromkeys(TESTS.values(), test)
        self.simulate = partial(simulate, HEADS_PER_SHARD)
        schedule = Schedule(epochs=epochs, pool=20, passes=12, batch=256, rate=1e-2, weight_decay=0.01)
        self.modes = {
            "single": ModePlan(
                hz=((0, 1e9),), snr_bands=(40, 50, 60), schedule=schedule, sensitivity=0.995, tests=TESTS
            )
        }

    def features(self, shards: Iterator[Shard]) -> FeatureSettings:
        return FEATURES

    def body(self, shards: Iterator[Shard]) -> Body:
        rng, (a, b), heads = np.random.default_rng(0), np.triu_indices(ELECTRODES, 1), list(islice(shards, 4))
        pairs = np.concatenate(
            [impedance(each["dn"], rng.choice(each["belts"], len(each["dn"])))[:, a, b] for each in heads]
        )
        bleed = np.concatenate([each["label"] == BLEED for each in heads])
        # A disc head may be built at any size and conductivity, and the network is blind to both.
        bleeds = pairs[bleed] - pairs[~bleed].mean(axis=0)
        errors = (0.003, 0.003, 0.003, 0.03)
        return fit_body(
            ELECTRODES,
            pairs[~bleed],
            bleeds,
            kind="disc head",
            scale_margin=1e4,
            scan_errors=errors,
            tank_misfit=None,
            scan_floor=0.001,
        )

    def observe(
        self, shard: Shard, features: FeatureSettings, mode: Mode, condition: str, rng: Generator
    ) -> Examples:
        def through(pattern: Pattern, rows: NDArray[np.intp]) -> Examples:
            care = 1 if TESTS.get(condition) == "rough" else log_uniform(rng, *CARE, (len(rows), 1))
            ohms = _measured(shard, rows, pattern, care, rng.uniform(*SNR_DB, len(rows)), rng)
            seen = _extractor(pattern, frozenset(), mode)(ohms, None)
            return Examples.of(seen, label=shard["label"][rows], subject=rows, kind=shard["shape"][rows])

        shares = np.array_split(rng.permutation(len(shard["label"])), len(self._patterns))
        return Examples.join(map(through, self._patterns, shares))

    def network(self, features: FeatureSettings, mode: Mode) -> Network:
        return BleedOrIschemia(FEATURES.size)

    def samples(self, rng: Generator) -> Iterator[Sample]:
        shard, pattern = simulate(20, "paper", rng), self._patterns[0]
        frames = _measured(shard, np.arange(20), pattern, CARE[0], np.full(20, 80), rng)
        for label, ohms in zip(shard["label"], frames, strict=True):
            yield Sample.of(CLASSES[label], CLASSES[label], pattern, ohms, None)


def _measured(
    shard: Shard, rows: NDArray[np.intp], pattern: Pattern, care: Reals | float, snr_db: Reals, rng: Generator
) -> Reals:
    """Each of these heads under one of the shard's belts, through a device of its own."""
    device = BenchErrors(*(care * errors for errors in astuple(BenchErrors.draw(rng, pattern, len(rows)))))
    belts = rng.choice(shard["belts"], len(rows))
    return device.read(rng, pattern, impedance(shard["dn"][rows], belts), snr_db)


_extractor = lru_cache(4)(FEATURES.extractor)
