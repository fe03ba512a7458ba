"""The linear SVM on sorted frames, as a model for the daemon.

It has seen neither a skull nor ischemia, so it answers `bleed` or `inconclusive` and clears nobody.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from stroke_eit.edge.features.raw import SKIP_2, RawFeatures
from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.faults import Limits
from stroke_eit.edge.scans.reciprocity import design
from stroke_eit.edge.verdicts.manifest import Manifest, ModeSettings, Origin
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.edge.verdicts.verdict import BLEED, NONE
from stroke_eit.training.learning.body import fit_body
from stroke_eit.training.learning.calibration import calibrate
from stroke_eit.training.learning.card import results_table
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.metrics import Scored, summary
from stroke_eit.training.learning.network import Network
from stroke_eit.training.learning.trained import Trained
from stroke_eit.training.simulation.shards import generator
from stroke_eit.training.studies.mcdermott.classifiers import linear_svm
from stroke_eit.training.studies.mcdermott.frames import draw
from stroke_eit.training.studies.paper import Load

FEATURES = RawFeatures(sort=True)
LIMITS = Limits(electrodes=(16,), max_lost=0, max_misfit=0.04, max_movement=0.05)
SNR_DB, LOWEST_DB = (40, 50, 80), 37
HZ, HZ_RANGE = 5e4, (1e3, 1e5)
FRAMES_PER_HEAD = 16
NEVER_EXCLUDE = 1.0  # no number of heads supports this sensitivity


class SvmNetwork(Network):
    """The odds of a bleed are Platt's. The rest is shared evenly, as it cannot tell health from ischemia."""

    centre: Tensor
    whitening: Tensor

    def __init__(self, train: Examples, calibration: Examples) -> None:
        super().__init__()
        pipeline = linear_svm(train.values, train.label == BLEED)
        scores = pipeline.decision_function(calibration.values)
        platt = LogisticRegression().fit(scores[:, None], calibration.label == BLEED)
        scaler, svm, slope = pipeline[0], pipeline[1], platt.coef_.item()
        self.register_buffer("centre", torch.tensor(scaler.mean_).float())
        # Mahalanobis's distance, as a head with a skull may lie within the range of every single channel.
        root = np.linalg.cholesky(np.cov(train.values.T))
        self.register_buffer("whitening", torch.tensor(np.linalg.inv(root)).float().contiguous())
        self.logits = torch.nn.Linear(SKIP_2.channels, 3)
        weight, bias = np.zeros((3, SKIP_2.channels)), np.zeros(3)
        weight[BLEED] = slope * svm.coef_[0] / scaler.scale_
        bias[BLEED] = slope * svm.intercept_.item() + platt.intercept_.item() + math.log(2)
        self.logits.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})

    def forward(self, features: Tensor) -> Tensor:
        x = features - self.centre
        distance = torch.nn.functional.linear(x, self.whitening).square().mean(dim=1, keepdim=True).sqrt()
        return torch.cat([self.logits(x), distance], dim=1)


def svm_model(size: str, load: Load) -> Iterator[Trained | str]:
    train, held_out = (
        Examples.join(_observed(load, split, snr_db) for snr_db in SNR_DB)
        for split in ("train", "calibration")
    )
    network = SvmNetwork(train, held_out)
    calibration = calibrate(network.outputs(held_out.values), held_out, [LOWEST_DB], NEVER_EXCLUDE)
    tests = {f"{snr_db} dB": _observed(load, "test", snr_db) for snr_db in SNR_DB}
    results = {
        name: summary(Scored.of(network.outputs(rows.values), rows, calibration))
        for name, rows in tests.items()
    }
    settings = ModeSettings(hz=(HZ_RANGE,), covers_ml=30, calibration=calibration, metrics={"tests": results})
    healthy, bleeds = (
        load("train")[name] @ np.linalg.pinv(design(SKIP_2)).T for name in ("healthy", "bleeds")
    )
    scans, changes = (
        each.reshape(-1, each.shape[-1]) for each in (healthy, bleeds - healthy[:, :, None, None])
    )
    manifest = Manifest(
        name="svm",
        purpose="phantom",
        limits=LIMITS,
        features=FEATURES,
        modes={"single": settings},
        body=fit_body(16, scans, changes, kind="two-layer phantom", tank_misfit=None, scale_margin=10),
        origin=Origin(recipe="mcdermott", size=size, seed=0),
    )
    yield Trained(manifest, {"single": network}, {"single": held_out[::10]}, list(_candidates(load)))
    yield "The exported `svm` model, on unseen two-layer heads:\n\n" + results_table(results)


def _observed(load: Load, split: str, snr_db: int) -> Examples:
    heads, standard = load(split), usable(SKIP_2)
    count, rng = FRAMES_PER_HEAD * len(heads["healthy"]), generator(0, "svm", split, snr_db)
    ohms, bleed, subject = draw(heads["healthy"], heads["bleeds"], count, snr_db, rng)
    features = FEATURES.extractor(standard.pattern, frozenset(), "single")(standard.take(ohms), None)
    return Examples.of(features, label=np.where(bleed, BLEED, NONE), subject=subject)


def _candidates(load: Load) -> Iterator[Sample]:
    heads, pattern = load("test"), replace(SKIP_2, hz=np.full(SKIP_2.channels, HZ))
    for healthy, bleeds in zip(heads["healthy"][:8, 0], heads["bleeds"][:8, 0], strict=True):
        yield Sample.of("healthy", "inconclusive", pattern, healthy, None)
        yield Sample.of("bleed", "bleed", pattern, bleeds[0, 0], None)
