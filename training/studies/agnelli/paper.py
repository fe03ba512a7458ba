"""The studies: every method at every noise, trained on circular lesions and tested on all four shapes."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from stroke_eit.arrays import Indices, Reals
from stroke_eit.training.learning.loop import predict
from stroke_eit.training.simulation.disc.population import SHAPES, draw_head
from stroke_eit.training.simulation.disc.solver import dn_matrix
from stroke_eit.training.simulation.shards import Shard, generator
from stroke_eit.training.studies.agnelli import methods
from stroke_eit.training.studies.agnelli.figures import figures
from stroke_eit.training.studies.agnelli.methods import POOL, Convolutional, Dense, Method, Ours
from stroke_eit.training.studies.agnelli.noise import NOISES, Noise
from stroke_eit.training.studies.agnelli.tables import published
from stroke_eit.training.studies.paper import Job, Load, Model, Paper
from stroke_eit.training.studies.row import Row

HEADS_PER_SHARD, FOLDS = 250, 5
EXPORTED = Noise(-2, "ND")


class Size(NamedTuple):
    dense_heads: tuple[int, ...]
    """To train on, and then in each test set."""
    cnn_heads: tuple[int, ...]
    repeats: int
    folds: int
    """How many of the five are trained."""
    epochs: int
    large_folds: int
    large_epochs: int


DENSE_HEADS, CNN_HEADS = (4000, 4000, 2000, 1000, 1000), (8000, 2000, 2000, 1000, 1000)
SIZES = {
    "small": Size((4000, 1000, 1000, 1000, 1000), (1500, 250, 250, 250, 250), 2, 2, 4, 1, 1),
    "default": Size(DENSE_HEADS, CNN_HEADS, repeats=5, folds=5, epochs=3, large_folds=2, large_epochs=1),
    "full": Size(DENSE_HEADS, CNN_HEADS, repeats=20, folds=5, epochs=30, large_folds=5, large_epochs=10),
}


class Trial(NamedTuple):
    """One method in four of the paper's tables. The table after those has the standard deviations."""

    first_table: int
    heads: tuple[int, ...]
    method: Method
    subsets: list[Indices]
    """The heads that each repeat trains on."""


def _simulate(split: str, rng: np.random.Generator) -> Shard:
    shape, bleed = split if split in SHAPES else "circular", np.arange(HEADS_PER_SHARD) % 2 == 1
    return {"dn": np.array([dn_matrix(draw_head(rng, shape, each)) for each in bleed]), "bleed": bleed}


class Agnelli(Paper):
    name = "agnelli"
    title = "Agnelli et al.: classification of stroke using neural networks in EIT"

    def __init__(self, size: str) -> None:
        super().__init__(size)
        self.simulate = partial(_simulate)
        self.plan = plan = SIZES[size]
        most = np.maximum(plan.dense_heads, plan.cnn_heads)
        self.shards = dict(zip(("train", *SHAPES), (-(-most // HEADS_PER_SHARD)).tolist(), strict=True))
        self.about = (
            f"All heads are simulated. The dense networks train on {plan.dense_heads[0]} of them, by L-BFGS. "
            f"The CNNs train on four fifths of {plan.cnn_heads[0]}, and each fold is a repeat: "
            f"folds x epochs are {plan.folds} x {plan.epochs} on DN matrices, and {plan.large_folds} x "
            f"{plan.large_epochs} on VHED profiles. The paper has one figure for each level of noise, which "
            "stands beside both placements."
        )

    def jobs(self) -> dict[str, Job]:
        plan, ours = self.plan, Ours(model="ours", input="ND + VHED", inputs=methods.our_features)
        small = Convolutional(
            input="DN", inputs=methods.dn_pictures, layers=methods.small_cnn, batch=10, epochs=plan.epochs
        )
        large = Convolutional(
            input="VHED",
            inputs=methods.vhed_pictures,
            layers=methods.large_cnn,
            batch=60,
            epochs=plan.large_epochs,
            bfloat16=torch.cpu.get_capabilities().get("avx512_bf16", False),
        )
        repeats, pairs = [np.arange(plan.dense_heads[0])] * plan.repeats, np.arange(plan.cnn_heads[0]) // 2
        folds = [np.flatnonzero(pairs % FOLDS != fold) for fold in range(FOLDS)]
        trials = {
            "fcnn-dn": Trial(2, plan.dense_heads, Dense(input="DN", inputs=methods.dn_rows), repeats),
            "fcnn-vhed": Trial(2, plan.dense_heads, Dense(input="VHED", inputs=methods.vhed_rows), repeats),
            "ours": Trial(2, plan.dense_heads, ours, repeats),
            "cnn-dn": Trial(7, plan.cnn_heads, small, folds[: plan.folds]),
            "cnn-vhed": Trial(7, plan.cnn_heads, large, folds[: plan.large_folds]),
            "ours-folds": Trial(7, plan.cnn_heads, ours, folds[: plan.folds]),
        }
        studies: dict[str, Job] = {
            f"{name}-{noise}".replace(" ", "-"): partial(study, name, trial, noise)
            for name, trial in trials.items()
            for noise in NOISES
        }
        return studies | {"figures": lambda load: figures()}


def study(name: str, trial: Trial, noise: Noise, load: Load) -> Iterator[Row | Model]:
    first_table, (training, *testing), method, subsets = trial

    def heads(split: str, count: int) -> tuple[Reals, np.ndarray]:
        """Every method sees the same noise on the same heads."""
        shard = load(split)
        return noise.added(shard["dn"][:count], generator(0, split, noise)), shard["bleed"][:count]

    dn, bleed = heads("train", training)
    networks = list(method.train(dn, bleed.astype(int), subsets))
    for table, (shape, count) in enumerate(zip(SHAPES, testing, strict=True), first_table):
        dn, bleed = heads(shape, count)
        pools = (method.inputs(dn[start : start + POOL]) for start in range(0, count, POOL))
        logits = np.concatenate([[predict(each, pool, 20) for each in networks] for pool in pools], axis=1)
        yield Row.of(
            bleed,
            logits[..., -1] > logits[..., :-1].sum(axis=-1),
            published(table, method.input, noise.power),
            paper=Agnelli.name,
            study=f"Tables {table} and {first_table + len(SHAPES)}",
            model=method.model,
            input=method.input,
            test_set=shape,
            noise=str(noise),
        )
    if noise == EXPORTED and not isinstance(method, Ours):
        yield Model(name, networks[0], method.inputs(dn[:100]))
