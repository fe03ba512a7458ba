import re
from collections.abc import Iterator
from itertools import chain, count, islice
from pathlib import Path

import click

from edge.bundle import load_bundle
from edge.classifier import Classifier
from edge.verdict import Side
from firmware_interface.errors import InputError
from firmware_interface.files import read
from firmware_interface.frame import Frame
from firmware_interface.profile import Profile
from stroke_eit import options
from stroke_eit.api import baseline, judge
from stroke_eit.terminal import printable, show

Span = tuple[int, int | None]


def _span(context: click.Context, parameter: click.Parameter, text: str) -> Span:
    match = re.fullmatch(r"(\d{0,15}):(\d{0,15})", text.strip())
    if not match or (match[2] and int(match[2]) <= int(match[1] or 0)):
        raise click.BadParameter("give A:B with A below B, such as 0:20 for the first twenty frames")
    return int(match[1] or 0), int(match[2]) if match[2] else None


@click.command()
@click.argument("files", nargs=-1, required=True)
@options.model
@options.reference
@options.profile
@click.option(
    "--frames", "span", default=":", metavar="A:B", callback=_span, help="Frames A to B-1, counted from 0."
)
@click.option(
    "--every", type=click.IntRange(1, 10**9), metavar="N", help="Give a verdict for every N frames."
)
@options.weak_side
@options.runtime
@options.as_json
def command(
    files: tuple[str, ...],
    model: str,
    reference: Path | None,
    profile: Profile | None,
    span: Span,
    every: int | None,
    weak_side: Side | None,
    runtime: str,
    as_json: bool,
) -> None:
    """Give a verdict for each recording. If any cannot be read, the exit status is 2."""
    classifier = Classifier(load_bundle(model), runtime, (profile or Profile()).subject)
    before, unread = baseline(classifier, reference, profile), False
    for file in files:
        try:
            for fields, frames in _windows(file, profile, span, every):
                show(judge(classifier, frames, before, weak_side), as_json, file=printable(file), **fields)
        except InputError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            unread = True
    if unread:
        raise SystemExit(2)


def _windows(
    file: str, profile: Profile | None, span: Span, every: int | None
) -> Iterator[tuple[dict[str, str], Iterator[Frame]]]:
    frames = islice(read(file, profile), *span)
    for start in count(span[0], every or 0):
        first = next(frames, None)
        if first is None:
            if start == span[0]:
                raise InputError(f"{file}: it has no frame {start}; frames count from 0")
            return
        if not every:
            yield {}, chain([first], frames)
            return
        window = chain([first], islice(frames, every - 1))
        yield {"frames": f"{start}:{start + every}"}, window
        for _ in window:  # what a refusal left unread
            pass
