"""The `tank` model: conductive objects count as a bleed, and resistive ones as ischemia."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from numpy.random import Generator

from stroke_eit.edge.features import FeatureSettings
from stroke_eit.edge.features.base import Extractor
from stroke_eit.edge.features.planar import PlanarFeatures
from stroke_eit.edge.physics import Body, PopulationBody, TankBody
from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.disc import measure, uniform_ohms
from stroke_eit.edge.scans.faults import Limits
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.quality.rank import belt_rank
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.edge.verdicts.verdict import BLEED, CLASSES, NONE
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.loop import Schedule
from stroke_eit.training.learning.network import Network, ShapeAndSize
from stroke_eit.training.learning.objective import Objective
from stroke_eit.training.learning.recipe import ModePlan, Recipe
from stroke_eit.training.simulation.shards import Shard
from stroke_eit.training.simulation.tank import population
from stroke_eit.training.simulation.tank.device import BenchErrors
from stroke_eit.training.simulation.tank.patterns import bench_patterns
from stroke_eit.training.simulation.tank.population import COVERS

FEATURES = PlanarFeatures()
SIZES = {"small": (8, 2, 2, 6), "default": (120, 96, 12, 5), "full": (480, 192, 32, 8)}
"""Shards to train, to calibrate and to test, and then epochs."""
TANKS_PER_SHARD = 400
SNR_BANDS: dict[Mode, tuple[float, ...]] = {"single": (14, 30, 40), "change": (20, 45, 56)}
SNR_DB = (45, 85)
SAMPLE_OHMS = 500  # 7 cm of water at 29 mS/m
# The shares of devices that compress badly, and that add to every channel alike.
COMPRESSING, OFFSET = 0.08, 0.1
# Their bleeds count several times in training, or the one threshold that they need is too low for the rest.
HARDEST, HARDEST_WEIGHT = ("crowded", "walled"), 4


class TankRecipe(Recipe):
    name = "tank"
    purpose = "tank"
    about = (
        "For the bench: round saline tanks that are plain, ringed, lined, crowded, walled, uneven or deep. "
        "Any conductive object counts as a bleed, and resistive ones alone as ischemia. A "
        "verdict covers objects whose share of the area, times |1 - sigma| / (1 + sigma), sums to at least "
        f"{COVERS['change']} with a baseline and {COVERS['single']} without. Metal that plastic screens "
        "counts only while it still gives a quarter of the signal of such an object."
    )

    def __init__(self, size: str = "default", profile: Profile | None = None) -> None:
        super().__init__(size, profile)
        self._pattern = profile and usable(own := profile.pattern(), own.frequencies[-1]).pattern
        electrodes = (self._pattern.electrodes,) if self._pattern else (16, 32)
        min_rank = belt_rank(self._pattern) if self._pattern else 96
        self.limits = Limits(electrodes=electrodes, min_rank=min_rank, max_misfit=0.1, max_movement=0.25)
        train, calibration, test, epochs = SIZES[size]
        self.shards = {"train": train, "calibration": calibration, "test": test}
        self.simulate = partial(population.shard, electrodes, TANKS_PER_SHARD)
        schedule = Schedule(epochs=epochs, pool=min(20, train), passes=2)
        tests = {"all electrodes": "test", "electrodes lost": "test"}
        self.modes = {
            mode: ModePlan(
                hz=((0, 1e9),),
                snr_bands=bands,
                schedule=schedule,
                objective=Objective(faint_weight=0.2),
                tests=tests,
            )
            for mode, bands in SNR_BANDS.items()
        }

    def features(self, shards: Iterator[Shard]) -> FeatureSettings:
        return FEATURES

    def body(self, shards: Iterator[Shard]) -> Body:
        head = load_bundle("head").manifest.body
        return TankBody(head=head if isinstance(head, PopulationBody) else None)

    def observe(
        self, shard: Shard, features: FeatureSettings, mode: Mode, condition: str, rng: Generator
    ) -> Examples:
        losses = {
            "train": [0, rng.choice(3)],
            "calibration": [0, 0, 0, 1, 2],
            "all electrodes": [0] * 3,
            "electrodes lost": [1, 2],
        }
        rows = Examples.join(self._through_one_pattern(shard, mode, lost, rng) for lost in losses[condition])
        if condition != "train":
            return rows
        hardest = rows[(rows.label == BLEED) & rows.covered & np.isin(rows.kind, HARDEST)]
        return Examples.join([rows, *[hardest] * (HARDEST_WEIGHT - 1)])

    def _through_one_pattern(self, shard: Shard, mode: Mode, lost: int, rng: Generator) -> Examples:
        tanks, classes, n, _ = shard["cases"].shape
        patterns = [self._pattern] if self._pattern else bench_patterns(n)
        pattern = patterns[rng.integers(len(patterns))]
        subject, label = np.divmod(np.arange(tanks * classes), classes)
        turned = np.roll(np.arange(n)[:: rng.choice([-1, 1])], rng.integers(n))
        before, after = (
            z[:, turned[:, None], turned]
            for z in (shard["baseline"][subject], shard["cases"][subject, label])
        )

        device, snr_db = _device(rng, pattern, len(label)), rng.uniform(*SNR_DB, len(label))
        covered, baseline = (label == NONE) | (shard["strength"][subject, label] >= COVERS[mode]), None
        if mode == "change":
            unchanged = (label == NONE) & (rng.random(len(label)) < 0.2)
            before[unchanged] = after[unchanged]
            baseline = device.drifted(rng, pattern).read(rng, pattern, before, snr_db)
        else:
            label = np.where(label == NONE, shard["alone"][subject], label)
        gone = frozenset(rng.choice(n, lost, replace=False).tolist())
        extract = FEATURES.extractor(pattern, gone, mode) if lost else _intact_extractor(pattern)
        kind = np.where(device.compression[:, 0] > 0.3, "compressing amplifier", shard["kind"][subject])
        return Examples.of(
            extract(device.read(rng, pattern, after, snr_db), baseline),
            label=label,
            subject=subject,
            lost=lost,
            covered=covered,
            kind=kind,
            stratum=kind,
        )

    def network(self, features: FeatureSettings, mode: Mode) -> Network:
        return ShapeAndSize(FEATURES.linear_size + FEATURES.vhed_size, FEATURES.context_size)

    def ablations(self, features: FeatureSettings, mode: Mode) -> dict[str, Network]:
        without_vhed = ShapeAndSize(FEATURES.linear_size, FEATURES.context_size)
        return {"without VHED": without_vhed} if self.size == "full" else {}

    def samples(self, rng: Generator) -> Iterator[Sample]:
        pattern = self._pattern or Pattern.skip(16)
        shard = population.simulate(rng, pattern.electrodes, 40)
        plain = shard["kind"] == "plain"
        for cases, strengths in zip(shard["cases"][plain], shard["strength"][plain], strict=True):
            for label, name in enumerate(CLASSES):
                if label == NONE or strengths[label] > 3 * COVERS["single"]:
                    ohms = (
                        SAMPLE_OHMS
                        * measure(pattern, cases[label])
                        * (1 + 0.003 * rng.normal(size=pattern.channels))
                    )
                    yield Sample.of(name, name, pattern, ohms, None)


def _device(rng: Generator, pattern: Pattern, batch: int) -> BenchErrors:
    device, (compressing, offset) = BenchErrors.draw(rng, pattern, batch), rng.random((2, batch, 1))
    common = (offset < OFFSET) * rng.normal(0, 0.05, (batch, 1)) * np.sign(uniform_ohms(pattern))
    return replace(
        device,
        compression=(compressing < COMPRESSING) * rng.uniform(0.1, 1.3, (batch, 1)),
        channel_offset=device.channel_offset + common,
    )


@lru_cache(32)
def _intact_extractor(pattern: Pattern) -> Extractor:
    return FEATURES.extractor(pattern, frozenset(), "single")
