"""The report: for each study a plot and a table, with published and measured figures side by side."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
import numpy as np
from matplotlib.figure import Figure

from stroke_eit.training.learning.card import table
from stroke_eit.training.studies.paper import Paper
from stroke_eit.training.studies.row import Row

PREFACE = """\
A bleed is the positive class. Measured figures are means over the repeats, with the accuracy's 95% interval
in brackets and its standard deviation after ±. In the plots, bars are measured and diamonds are published."""
HEADER = (
    *("Test set", "Noise", "Model", "Input"),
    *("Accuracy", "Paper", "Sensitivity", "Paper", "Specificity", "Paper", "Cases", "Repeats"),
)


class Findings(msgspec.Struct):
    """Paths are relative to the report."""

    rows: list[Row] = []
    notes: list[str] = []
    plots: dict[str, str] = {}
    """Each picture's caption."""
    models: list[str] = []


def write_report(findings: Mapping[Paper, Findings], folder: Path) -> None:
    sections = (part for paper, found in findings.items() for part in _section(paper, found, folder))
    (folder / "report.md").write_text("\n\n".join(["# The papers, reproduced", PREFACE, *sections]) + "\n")


def _section(paper: Paper, found: Findings, folder: Path) -> Iterator[str]:
    yield from (f"## {paper.title}", f"Size `{paper.size}`. {paper.about}")
    for study in dict.fromkeys(row.study for row in found.rows):
        rows = [row for row in found.rows if row.study == study]
        picture = f"{paper.name}/{re.sub('[^a-z0-9]+', '-', study.lower())}.png"
        _plot(rows).savefig(folder / picture, dpi=80)
        tests, noises = _distinct(rows, "test_set"), _distinct(rows, "noise")
        rows.sort(key=lambda row: (tests.index(row.test_set), noises.index(row.noise)))
        yield from (f"### {study}", f"![Accuracy: {study}]({picture})", table(HEADER, map(_cells, rows)))
    yield from ("### Notes and figures", *found.notes)
    for picture, caption in found.plots.items():
        yield from (f"![{Path(picture).stem}]({picture})", caption)
    yield "### Exported models"
    yield "\n".join(f"- [{Path(path).name}]({path})" for path in found.models)


def _distinct(rows: list[Row], field: str) -> list[str]:
    return list(dict.fromkeys(getattr(row, field) for row in rows))


def _cells(row: Row) -> list[object]:
    def figure(value: float | None, deviation: float | None = None) -> str:
        return " ± ".join(f"{each:.4f}" for each in (value, deviation) if each is not None)

    low, high = row.interval
    return [
        *(row.test_set, row.noise, row.model, row.input),
        f"{figure(row.accuracy, row.deviation)} [{low:.3f}, {high:.3f}]",
        figure(row.published, row.published_deviation),
        *map(
            figure, (row.sensitivity, row.published_sensitivity, row.specificity, row.published_specificity)
        ),
        *(row.cases, row.repeats),
    ]


def _plot(rows: list[Row]) -> Figure:
    tests, noises = _distinct(rows, "test_set"), _distinct(rows, "noise")
    series = list(dict.fromkeys((row.model, row.input) for row in rows))
    figure = Figure(figsize=(12, 0.6 + 2.2 * len(tests)), layout="constrained")
    panels = dict(zip(tests, figure.subplots(len(tests), squeeze=False)[:, 0], strict=True))
    width, bars = 0.8 / len(series), {}
    for row in rows:
        place, axes = series.index((row.model, row.input)), panels[row.test_set]
        x = noises.index(row.noise) - 0.4 + (place + 0.5) * width
        bars[f"{row.model}, {row.input}"] = axes.bar(x, row.accuracy, width, color=f"C{place}")
        axes.plot([x, x], row.interval, color="dimgrey")
        axes.plot(x, np.nan if row.published is None else row.published, "kD", markerfacecolor="white")
    for test, axes in panels.items():
        axes.set(title=test, ylabel="accuracy", ylim=(0.4, 1.04), xlim=(-0.5, len(noises) - 0.5))
        axes.set_xticks(range(len(noises)), noises)
    figure.legend(bars.values(), bars.keys(), loc="outside right upper")
    return figure
