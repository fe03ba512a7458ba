"""Test figures as Markdown tables, with one figure to a cell."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from stroke_eit.edge.verdicts.verdict import CLASSES
from stroke_eit.training.learning.metrics import LARGE_ML, OUTCOMES, PREVALENCE

FIGURES = {
    "subjects": "Subjects",
    "auc": "Bleed AUC",
    "auc_large": f"Bleed AUC, {LARGE_ML} mL and more",
    "sensitivity": "Sensitivity: covered bleeds not cleared",
    "sensitivity_all": "Sensitivity over all bleeds",
    "flagged": "Covered bleeds called `bleed`",
    "specificity": "Specificity: others not called `bleed`",
    "cleared": "Others cleared",
    "inconclusive": "`inconclusive`",
    "bad_signal": "`bad_signal`",
    "accuracy": "Right verdict",
    "accuracy_large": f"Right verdict, {LARGE_ML} mL and more",
    "most_probable_large": f"Most probable class right, {LARGE_ML} mL and more",
    "bleeds_among_flagged": f"Bleeds among `bleed` verdicts, at {PREVALENCE:.0%} prevalence",
    "bleeds_among_cleared": f"Bleeds among the cleared, at {PREVALENCE:.0%} prevalence",
}
GROUPS = {"sensitivity_by_ml": "Sensitivity, {} mL", "sensitivity_by_kind": "Sensitivity, {}"}


def results_table(results: Mapping[str, dict[str, Any]]) -> str:
    """Named summaries side by side: a table of their values, one of intervals and one of counts."""
    rows = _figures(results)
    if len(results) == 1:
        return figures_table(next(iter(results)), {label: figure for label, (figure,) in rows.items()})
    tables = []
    for title, cell in CELLS.items():
        shown = [[label, *map(cell, figures)] for label, figures in rows.items()]
        tables.append(table([title, *results], [row for row in shown if any(row[1:])]))
    return "\n\n".join(tables)


def figures_table(title: str, figures: Mapping[str, Any]) -> str:
    """A row for each named figure: its value, and its interval and counts if any has them."""
    cells = {heading: cell for heading, cell in CELLS.items() if any(map(cell, figures.values()))}
    rows = [[name, *(cell(figure) for cell in cells.values())] for name, figure in figures.items()]
    return table([title, *cells], rows)


def confusion_table(counts: Sequence[Sequence[int]]) -> str:
    """A row for each true class, and a column for each verdict."""
    return table(
        ["Truth \\ verdict", *OUTCOMES], ([name, *row] for name, row in zip(CLASSES, counts, strict=True))
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def _figures(results: Mapping[str, dict[str, Any]]) -> dict[str, list[Any]]:
    """By label, each result's figure. One that no result has is left out."""
    rows = {label: [result.get(key) for result in results.values()] for key, label in FIGURES.items()}
    for key, label in GROUPS.items():
        for name in dict.fromkeys(name for result in results.values() for name in result.get(key, ())):
            rows[label.format(name)] = [result.get(key, {}).get(name) for result in results.values()]
    return {label: figures for label, figures in rows.items() if figures.count(None) < len(figures)}


def _value(figure: Any) -> str:
    value = figure["value"] if isinstance(figure, dict) else figure
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def _interval(figure: Any) -> str:
    return f"{figure['low']:.3f} to {figure['high']:.3f}" if isinstance(figure, dict) else ""


def _count(figure: Any) -> str:
    return f"{figure['count']} of {figure['of']}" if isinstance(figure, dict) and "of" in figure else ""


CELLS = {"Value": _value, "95% interval": _interval, "Count": _count}
