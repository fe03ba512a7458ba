from functools import partial
from pathlib import Path

import click

from stroke_eit import options, tuning
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.export.finetuning import TRAINING, check_trainable, finetuned
from stroke_eit.export.tuning import Study
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.studies.labelled import read_cases


@click.command(epilog=tuning.LABELS_HELP)
@options.model
@tuning.calibrating
def command(
    labels: Path,
    model: str,
    profile: Profile | None,
    reference: Path | None,
    out: Path | None,
    sensitivity: float | None,
    seed: int,
    as_json: bool,
) -> None:
    """Train a model further on your own recordings, and set its thresholds again."""
    check_trainable(bundle := load_bundle(model))
    study = Study.of(bundle, read_cases(labels, profile, reference), sensitivity, seed, TRAINING)
    tuning.advise_and_fit(study, partial(finetuned, seed=seed), out, as_json)
