import os
from pathlib import Path
from typing import Any

import click

from stroke_eit import options
from stroke_eit.commands.companion import labelled
from stroke_eit.commands.companion.each import unused
from stroke_eit.companions.declaration import Companion
from stroke_eit.errors import OutputError
from stroke_eit.terminal import printable


def command(companion: Companion) -> click.Command:
    @click.command(params=labelled.parameters(companion))
    @click.option("--model", type=labelled.model_names(companion), default="best", show_default=True)
    @click.option(
        "-o", "--out", type=options.FILE, help=f"The model's file.  [default: {companion.name}.model]"
    )
    @click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
    def train(model: str, out: Path | None, seed: int, folds: int, sensitivity: float, **rest: Any) -> None:
        """Train and export a model. DATA is a folder of class folders, or a CSV of file, label, group."""
        out = out or unused(Path(f"{companion.name}.model"))
        if out.is_dir() or not os.access(next(filter(Path.exists, out.absolute().parents)), os.W_OK):
            raise OutputError(f"cannot write {out}: name a file in a folder that may be written")
        data = labelled.dataset(companion, [model], **rest)
        from stroke_eit.companions import exporting

        trained = exporting.train(data, folds, seed, sensitivity)
        trained.save(out)
        manifest = trained.manifest
        click.echo(
            printable(f"{out}: {manifest.method}, as {' and '.join(trained.files)}, matching the original")
        )
        click.echo(f"Cross-validated: {labelled.figures(manifest.metrics)}")
        if advice := companion.advice(manifest.conditions):
            click.echo(advice)
        if manifest.positive is not None and not manifest.threshold:
            name = printable(manifest.classes[manifest.positive])
            click.echo(
                f"It will never rule out {name}: these cases cannot show a sensitivity of {sensitivity:.0%}."
            )

    return train
