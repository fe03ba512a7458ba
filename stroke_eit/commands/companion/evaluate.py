from typing import Any

import click
import msgspec

from stroke_eit import options
from stroke_eit.commands.companion import labelled
from stroke_eit.companions.declaration import Companion
from stroke_eit.terminal import printable


def command(companion: Companion) -> click.Command:
    @click.command(params=labelled.parameters(companion))
    @click.option(
        "--model",
        "models",
        multiple=True,
        type=labelled.model_names(companion),
        help="Repeat it.  [default: all]",
    )
    @click.option(
        "--seeds", type=click.IntRange(1, 100), help="How often to repeat it.  [default: up to 3, by model]"
    )
    @options.as_json
    def evaluate(
        models: tuple[str, ...], folds: int, seeds: int | None, sensitivity: float, as_json: bool, **rest: Any
    ) -> None:
        """Cross-validate by group. DATA is a folder of class folders, or a CSV of file, label, group."""
        data = labelled.dataset(companion, models, **rest)
        from stroke_eit.companions import validation

        if not as_json:
            positive = "" if data.positive is None else f"; positive: {data.classes[data.positive]}"
            counts = f"{len(data.cases)} cases in {len(set(data.groups))} groups"
            click.echo(printable(f"{counts}; classes: {', '.join(data.classes)}{positive}"))
        for report in validation.evaluate(data, folds, seeds, sensitivity):
            name = report["model"] + " (paper)" * report["paper"]
            click.echo(msgspec.json.encode(report) if as_json else f"{name:<20} {labelled.figures(report)}")

    return evaluate
