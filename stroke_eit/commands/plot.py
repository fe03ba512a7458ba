from functools import partial
from pathlib import Path

import click

from stroke_eit import options
from stroke_eit.edge.drawing import look
from stroke_eit.edge.imaging.picture import picture
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.wording import wording
from stroke_eit.errors import InputError
from stroke_eit.figure_files import figure_file
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.terminal import printable


@click.command()
@click.argument("file", type=options.FILE)
@click.option(
    "-o", "--out", type=options.FILE, help="A new .png or .svg file.  [default: FILE's name with .png, here]"
)
@options.model
@options.reference
@options.profile
def command(
    file: Path, out: Path | None, model: str, reference: Path | None, profile: Profile | None
) -> None:
    """Draw a recording's back-projected picture and VHED profiles, under its verdict."""
    out = out or Path(f"{file.resolve().stem}.png")
    with figure_file(out) as save:
        save(_figure(file, model, reference, profile))
    click.echo(out)


def _figure(file: Path, model: str, reference: Path | None, profile: Profile | None) -> object:
    from stroke_eit.edge.drawing.figure import figure

    classifier = Classifier(load_bundle(model), subject=(profile or Profile()).subject)
    frames = partial(read, file, profile)
    before = classifier.baseline_or_fault(read(reference, profile)) if reference else None
    if isinstance(before, BadSignal):
        raise InputError(f"{reference} cannot be a reference: {before}")
    try:
        drawn = picture(classifier.dn_matrix(frames(), before))
    except BadSignal as error:
        raise InputError(
            f"{file} gives no picture: {error}. `stroke-eit inspect --plot` draws any data"
        ) from error
    verdict, first = classifier.classify(frames(), before), next(frames())
    words = wording(verdict)
    title = printable(f"{file.name}{f' against {reference.name}' if reference else ''}: {words.headline}")
    marks = f"Model {verdict.model}.{' Emulated data.' * first.emulated} Research use only."
    caption = "\n".join(filter(None, [verdict.reason, f"{words.meaning} {marks}"]))
    return figure(drawn, look(verdict, classifier.bundle), first.pattern.numbers, title, caption)
