from pathlib import Path

import click

from stroke_eit import options, tuning
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.export.tuning import Study, calibrated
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
    """Set a model's thresholds from your own recordings."""
    study = Study.of(load_bundle(model), read_cases(labels, profile, reference), sensitivity, seed)
    tuning.advise_and_fit(study, calibrated, out, as_json)
