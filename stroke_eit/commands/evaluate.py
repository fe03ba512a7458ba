from pathlib import Path

import click

from stroke_eit import options
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.results import show_results
from stroke_eit.training.learning.metrics import summary
from stroke_eit.training.studies.labelled import read_cases, score, unseen
from stroke_eit.training.studies.ucl import evaluate_ucl, read_ucl


@click.command()
@click.argument("labels", type=options.FILE)
@options.model
@options.profile
@click.option(
    "--ucl", is_flag=True, help="LABELS is UCL_Stroke_EIT_Dataset.mat: cross-validate on it, by person."
)
@options.as_json
def command(labels: Path, model: str, profile: Profile | None, ucl: bool, as_json: bool) -> None:
    """Score a model on the recordings in LABELS, a CSV of file, label, subject and reference."""
    if ucl:
        show_results(evaluate_ucl(read_ucl(labels)), "task", as_json)
        return
    bundle, listed = load_bundle(model), read_cases(labels, profile)
    if not (cases := unseen(listed, bundle.manifest.origin.recordings)):
        raise InputError("the model was fitted to every one of these subjects, so they cannot test it")
    if left_out := len(listed) - len(cases):
        click.echo(f"Leaving out {left_out} recordings of subjects that the model was fitted to.", err=True)
    scored = score(Classifier(bundle, subject=(profile or Profile()).subject), cases)
    show_results({mode: summary(each) for mode, each in scored.items()}, "mode", as_json)
