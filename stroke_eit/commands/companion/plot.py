from pathlib import Path
from typing import Any

import click

from stroke_eit import atomic, options
from stroke_eit.commands.companion.each import for_reading, unused
from stroke_eit.companions.cases import cases_at
from stroke_eit.companions.declaration import Companion, about
from stroke_eit.companions.model import load_model
from stroke_eit.errors import InputError, OutputError


def command(companion: Companion) -> click.Command:
    @click.command(params=[*companion.options, *companion.plot_options])
    @click.argument("file", type=options.FILE)
    @click.option("--model", "path", type=options.FILE, help="A trained model, whose answer is drawn too.")
    @click.option(
        "-o",
        "--out",
        type=options.FILE,
        help="A .png or .svg file.  [default: FILE's name with -plot.png, here]",
    )
    def plot(file: Path, path: Path | None, out: Path | None, **rest: Any) -> None:
        """Draw one case."""
        out = out or unused(Path(f"{file.resolve().stem}-plot.png"))
        if out.suffix.lower() not in (".png", ".svg"):
            raise click.BadParameter("the name must end in .png or .svg", param_hint="--out")
        case, *others = cases_at(companion, file)
        if others:
            raise InputError(f"{file} holds {len(others) + 1} cases; name one")
        if out.exists() and any(map(out.samefile, case.files)):
            raise OutputError(f"{out} is the case itself: choose another name")
        model = load_model(companion, path) if path else None
        with about(file):
            figure = companion.plot(
                (model or companion).read(case, **for_reading(companion, rest)), model, **rest
            )
        with atomic.whole_file(out, private=True) as picture:  # it shows a person's data
            if out.suffix.lower() == ".svg":
                figure.savefig(picture, format="svg")
            else:
                figure.savefig(picture, format="png", pil_kwargs={"compress_level": 1})
        click.echo(out)

    return plot
