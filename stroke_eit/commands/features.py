from pathlib import Path
from typing import get_args

import click
import numpy as np

from stroke_eit import options, tuning
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.errors import InputError
from stroke_eit.export.feature_files import FeatureFile
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.studies.labelled import read_cases, split


@click.command(epilog=tuning.LABELS_HELP)
@options.model
@tuning.labelled
@tuning.out("The new .npz file.", required=True)
@click.option("--mode", type=click.Choice(get_args(Mode)), help="Needed only if the recordings differ in it.")
@click.option(
    "--share",
    type=tuning.Share(0, 1, min_open=True),
    default=1.0,
    help="Take only this share of the subjects, and so leave the rest for `pack` to calibrate on.",
)
@tuning.seed
def command(
    labels: Path,
    model: str,
    profile: Profile | None,
    reference: Path | None,
    out: Path,
    mode: Mode | None,
    share: float,
    seed: int,
) -> None:
    """Write what the model's network is given for each recording, to train a network of your own on."""
    listed = read_cases(labels, profile, reference)
    cases, rest = split(listed, [share, 1 - share], np.random.default_rng(seed))
    if not cases:
        raise InputError(f"a share of {share:g} of these subjects is none of them")
    table = FeatureFile.of(model, cases, mode)
    table.save(out)
    (rows, columns), subjects = table.features.shape, len(set(table.subject))
    click.echo(
        f"Wrote {out}: {rows} rows of {columns} features, from {subjects} subjects, in mode {table.mode}."
    )
    if not rest:
        click.echo(
            "`pack` will need other subjects to calibrate on. --share 0.5 would leave it half.", err=True
        )
