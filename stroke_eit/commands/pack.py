import re
from functools import partial
from pathlib import Path

import click

from stroke_eit import options, tuning
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.export.feature_files import FeatureFile
from stroke_eit.export.packing import packed, study_for
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.studies.labelled import read_cases


@click.command(epilog=tuning.LABELS_HELP)
@click.argument("network", type=options.FILE)
@click.option(
    "--features",
    type=options.FILE,
    multiple=True,
    required=True,
    help="Each file from `stroke-eit features` that NETWORK was trained on. Its subjects are left out.",
)
@click.option("--model", help="The model that gave the features. Default: the one that their file names.")
@click.option("--name", help="The new model's name. Default: that of --out.")
@click.option(
    "--outputs", default="", metavar="A,B,C", help="The network's columns. Default: none,ischemia,bleed."
)
@tuning.calibrating
def command(
    network: Path,
    labels: Path,
    features: tuple[Path, ...],
    model: str | None,
    name: str | None,
    outputs: str,
    profile: Profile | None,
    reference: Path | None,
    out: Path | None,
    sensitivity: float | None,
    seed: int,
    as_json: bool,
) -> None:
    """Make a bundle of NETWORK, an ONNX file, with thresholds from the recordings in LABELS."""
    trained_on = [FeatureFile.load(path) for path in features]
    bundle = load_bundle(model or trained_on[0].model)
    study = study_for(bundle, trained_on, read_cases(labels, profile, reference), sensitivity, seed)
    name = name or "-".join(re.findall(r"[a-z0-9_]+", (out or network).stem.lower()))
    columns = outputs.lower().replace(",", " ").split()
    fit = partial(packed, network=network, trained_on=trained_on, name=name, outputs=columns)
    tuning.advise_and_fit(study, fit, out, as_json)
