from pathlib import Path

import click
import msgspec

from stroke_eit import options, tuning
from stroke_eit.edge.models import DEFAULT_MODEL
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.verdict import CLASSES
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.results import show_results
from stroke_eit.training.learning.metrics import summary
from stroke_eit.training.studies.labelled import read_cases, unseen
from stroke_eit.training.studies.scoring import score, verdicts_of


@click.command(epilog=tuning.LABELS_HELP)
@click.option(
    "--model", help=f"A model's name, or a bundle's path. Default: {DEFAULT_MODEL}; with --ucl, cap."
)
@tuning.labelled
@click.option("--ucl", is_flag=True, help="LABELS is UCL_Stroke_EIT_Dataset.mat.")
@options.as_json
def command(
    labels: Path, model: str | None, profile: Profile | None, reference: Path | None, ucl: bool, as_json: bool
) -> None:
    """Score a model on your own recordings: each one's verdict, a confusion table, and the usual figures."""
    if ucl:
        from stroke_eit.training.studies.ucl import evaluate_ucl, read_ucl  # only this needs scikit-learn

        show_results(evaluate_ucl(read_ucl(labels), Classifier(load_bundle(model or "cap"))), "task", as_json)
        return
    bundle, listed = load_bundle(model or DEFAULT_MODEL), read_cases(labels, profile, reference)
    if not (cases := unseen(listed, bundle.manifest.origin.recordings)):
        raise InputError("the model was fitted to every one of these subjects, so they cannot test it")
    if left_out := len(listed) - len(cases):
        click.echo(f"Leaving out {left_out} recordings of subjects that the model was fitted to.", err=True)
    verdicts = verdicts_of(Classifier(bundle, subject=(profile or Profile()).subject), cases)
    results = {mode: summary(each) for mode, each in score(cases, verdicts).items()}
    for case, verdict in zip(cases, verdicts, strict=True):
        recording = {"file": str(case.file), "label": CLASSES[case.label]} | msgspec.to_builtins(verdict)
        results[verdict.mode].setdefault("recordings", []).append(recording)
    show_results(results, "mode", as_json)
