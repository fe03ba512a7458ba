"""What `evaluate` and `train` both ask about the labelled cases."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stroke_eit.companions.cases import labelled_cases
from stroke_eit.companions.declaration import FOLDS, SENSITIVITY, Companion
from stroke_eit.options import FILE

if TYPE_CHECKING:
    from stroke_eit.companions.dataset import LabelledSet


def _merged(context: click.Context, parameter: click.Parameter, texts: Sequence[str]) -> dict[str, list[str]]:
    merged: dict[str, list[str]] = {}
    for text in texts:
        name, _, labels = text.partition("=")
        merged.setdefault(name.strip(), []).extend(label.strip() for label in (labels or name).split(","))
    return merged


def parameters(companion: Companion) -> list[click.Parameter]:
    return [
        click.Argument(["data"], type=FILE),
        click.Option(["--label"], metavar="COLUMN", help="The list's column of labels."),
        click.Option(
            ["--class", "merged"],
            multiple=True,
            callback=_merged,
            metavar="NAME[=LABEL,...]",
            help="A class, and the labels that it joins. Repeat it; other labels are left out.",
        ),
        click.Option(["--positive"], metavar="CLASS", help="The class that must not be missed."),
        click.Option(
            ["--sensitivity"],
            type=click.FloatRange(0.5, 1, max_open=True),
            default=SENSITIVITY,
            show_default=True,
            help="What the adjusted threshold holds, with 95% confidence.",
        ),
        click.Option(["--folds"], type=click.IntRange(3, 100), default=FOLDS, show_default=True),
        *companion.options,
    ]


def model_names(companion: Companion) -> click.Choice[str]:
    return click.Choice([*companion.methods, "best"], case_sensitive=False)


def dataset(
    companion: Companion, models: Sequence[str], data: Path, label: str | None, **rest: Any
) -> "LabelledSet":
    cases = labelled_cases(companion, data, label)
    from stroke_eit.companions.dataset import LabelledSet

    return LabelledSet(companion, cases, models, **rest)


def figures(report: Mapping[str, Any]) -> str:
    return "  ".join(
        "{} {:.3f} ({:.2f}-{:.2f})".format(name, report[name], *report[f"{name}_interval"])
        for name in ("accuracy", "auc", "sensitivity", "specificity")
        if report.get(name) is not None
    )
