import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import click

from stroke_eit import options
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.verdict import Side
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Profile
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
    "--every", type=click.IntRange(1, 10_000), metavar="N", help="Give a verdict for every N frames."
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
    before = classifier.baseline_or_fault(read(reference, profile)) if reference else None
    unread = False
    for file in files:
        try:
            frames = _chosen(file, profile, span)
            for fields, window in _windows(frames, span[0], every) if every else [({}, frames)]:
                show(classifier.classify(window, before, weak_side), as_json, file=printable(file), **fields)
        except InputError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            unread = True
    if unread:
        raise SystemExit(2)


def _chosen(file: str, profile: Profile | None, span: Span) -> Iterator[Frame]:
    frames = islice(read(file, profile), *span)
    if (first := next(frames, None)) is None:
        raise InputError(f"{file}: it has no frame {span[0]}; frames count from 0")
    return chain([first], frames)


def _windows(
    frames: Iterator[Frame], start: int, size: int
) -> Iterator[tuple[dict[str, object], list[Frame]]]:
    while window := list(islice(frames, size)):
        yield {"frames": f"{start}:{start + len(window)}", "seconds": window[0].seconds}, window
        start += size
