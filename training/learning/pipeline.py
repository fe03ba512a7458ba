"""From a recipe to a trained model: simulate, train, calibrate, test."""

import math
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import torch
from msgspec.structs import replace
from scipy.special import softmax

from stroke_eit.edge.features import FeatureSettings
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.manifest import Manifest, ModeSettings, Origin
from stroke_eit.edge.verdicts.verdict import BLEED
from stroke_eit.training.learning.calibration import calibrate
from stroke_eit.training.learning.card import write_card
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.loop import fit
from stroke_eit.training.learning.metrics import Scored, auc, summary
from stroke_eit.training.learning.network import Network
from stroke_eit.training.learning.objective import columns
from stroke_eit.training.learning.observations import Observations
from stroke_eit.training.learning.recipe import Recipe
from stroke_eit.training.learning.trained import Trained
from stroke_eit.training.progress import track
from stroke_eit.training.simulation.shards import Shards, cores, generator

HELD_OUT_ROWS = 2000


class TrainedMode(NamedTuple):
    network: Network
    settings: ModeSettings
    first_test: Scored


def train(recipe: Recipe, folder: Path, seed: int = 0, scheduler: str | None = None) -> Trained:
    """Writes the model and its card to `folder`. Shards stay there too, and a later run reuses them."""
    shards = Shards(recipe, seed, folder / "shards")
    shards.simulate(scheduler)
    features, body = recipe.features(shards.each("train")), recipe.body(shards.each("train"))
    torch.set_num_threads(max(1, cores() // 2))  # the rest observe
    modes = {mode: _train_mode(shards, features, mode) for mode in recipe.modes}

    manifest = Manifest(
        name=recipe.name,
        purpose=recipe.purpose,
        limits=recipe.limits,
        features=features,
        modes={mode: each.settings for mode, each in modes.items()},
        outputs=recipe.outputs,
        layout=recipe.layout,
        body=body,
        origin=Origin(recipe=recipe.name, size=recipe.size, seed=seed),
    )
    trained = Trained(
        manifest,
        networks={mode: each.network for mode, each in modes.items()},
        held_out={mode: _thinned(each.first_test.examples) for mode, each in modes.items()},
        candidates=list(recipe.samples(generator(seed, "samples"))),
    )
    trained.save(folder)
    write_card(manifest, recipe.about, {mode: each.first_test for mode, each in modes.items()}, folder)
    return trained


def _train_mode(shards: Shards, features: FeatureSettings, mode: Mode) -> TrainedMode:
    recipe, plan = shards.recipe, shards.recipe.modes[mode]
    torch.manual_seed(shards.seed)
    network = recipe.network(features, mode)
    compared = {"this model": network, **recipe.ablations(features, mode)}

    stream = Observations(shards, features, mode, "train", "train", plan.schedule.epochs)
    pools, count = stream.pools(plan.schedule.pool), math.ceil(len(stream) / plan.schedule.pool)
    first = next(pools)
    for each in compared.values():
        each.prepare(first[first.finite])
    rows_in_turn = map(columns, track(chain([first], pools), f"Training {mode}", count))
    fit(list(compared.values()), rows_in_turn, count, plan.schedule, plan.objective)

    def observed(split: str, condition: str) -> Examples:
        parts = Observations(shards, features, mode, split, condition)
        return Examples.join(track(parts.stream(), f"  {condition}", len(parts)))

    examples = observed("calibration", "calibration")
    calibration = calibrate(network.outputs(examples.values), examples, plan.snr_bands, plan.sensitivity)
    bands = (replace(b, bleed_above=max(b.bleed_above, plan.least_announced)) for b in calibration.bands)
    calibration = replace(calibration, bands=tuple(bands))
    results, first_test = {}, None
    for condition, split in plan.tests.items():
        examples = observed(split, condition)
        scored = Scored.of(network.outputs(examples.values), examples, calibration)
        results[condition], first_test = summary(scored), first_test or scored
    assert first_test, "a plan has at least one test"

    rows = first_test.examples[first_test.judged]
    ablations = {
        name: auc(
            rows.label == BLEED, softmax(each.outputs(rows.values)[:, :3], axis=1)[:, BLEED], rows.subject
        )
        for name, each in compared.items()
        if len(compared) > 1
    }
    metrics = {"tests": results, "ablations": ablations}
    settings = ModeSettings(hz=plan.hz, covers_ml=plan.covers_ml, calibration=calibration, metrics=metrics)
    return TrainedMode(network, settings, first_test)


def _thinned(examples: Examples) -> Examples:
    finite = examples[examples.finite]
    return finite[:: math.ceil(len(finite) / HELD_OUT_ROWS)]
