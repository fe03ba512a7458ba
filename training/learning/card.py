"""The model card: what a model is for, how it was calibrated, and how it did on held-out subjects."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from stroke_eit import atomic
from stroke_eit.edge.verdicts.manifest import Manifest, ModeSettings
from stroke_eit.edge.verdicts.verdict import BLEED, CLASSES
from stroke_eit.training.learning.metrics import LARGE_ML, OUTCOMES, PREVALENCE, Scored, summary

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

PREFACE = """\
Every figure is simulated, on subjects used neither to train nor to calibrate, with frames that go straight
to the features. Brackets hold 95% intervals that count each subject once, and the counts follow. *Cleared*
means `none` or `ischemia`. Lesions too faint to be covered are left out, unless a row says otherwise."""


def write_card(manifest: Manifest, about: str, plotted: dict[Any, Scored], folder: Path) -> None:
    for mode, scored in plotted.items():
        with atomic.whole_file(folder / f"{manifest.name}-{mode}.png") as file:
            _plot(scored).savefig(file, dpi=80)
    write_card_text(manifest, about, folder)


def write_card_text(manifest: Manifest, about: str, folder: Path, further: Sequence[str] = ()) -> None:
    """`about` is one paragraph, and `further` are lines of Markdown to end with."""
    origin = manifest.origin
    command = f"make train export MODEL={origin.recipe} SIZE={origin.size}"
    parts = [
        f"# Model card: `{manifest.name}`",
        about,
        f"Made by `{command}`, with seed {origin.seed}.",
        PREFACE,
    ]
    for mode, settings in manifest.modes.items():
        picture = f"{manifest.name}-{mode}.png"
        first = next(iter(settings.metrics["tests"]))
        parts += [f"## Mode `{mode}`", f"![ROC, reliability and confusion: {first}]({picture})"]
        parts += [results_table(settings.metrics["tests"]), _thresholds(settings)]
        if ablations := settings.metrics["ablations"]:
            rows = [[name, _cell(value)] for name, value in ablations.items()]
            parts.append(table(["Network, on the same rows", f"Bleed AUC ({first})"], rows))
    text = "\n\n".join([*parts, "\n".join(further)]).rstrip() + "\n"
    atomic.write(folder / f"{manifest.name}.md", text.encode())


def results_table(results: Mapping[str, dict[str, Any]]) -> str:
    """A Markdown table with one column for each named `summary`."""
    rows = {label: [result.get(key) for result in results.values()] for key, label in FIGURES.items()}
    for key, label in GROUPS.items():
        for name in dict.fromkeys(name for result in results.values() for name in result.get(key, ())):
            rows[label.format(name)] = [result[key].get(name) for result in results.values()]
    shown = [
        [label, *map(_cell, values)] for label, values in rows.items() if values.count(None) < len(values)
    ]
    return table(["", *results], shown)


def _cell(figure: Any) -> str:
    if not isinstance(figure, dict):
        return "" if figure is None else str(figure)
    counts = f" {figure['count']}/{figure['of']}" if "of" in figure else ""
    return f"**{figure['value']:.3f}** [{figure['low']:.3f}, {figure['high']:.3f}]{counts}"


def _thresholds(settings: ModeSettings) -> str:
    rows = [
        [
            band.lost,
            f"{band.min_snr_db:g}",
            f"{band.exclude_below:.3g}" if band.can_exclude else "never",
            f"{band.bleed_above:.3g}" if band.can_announce else "never",
            band.bleeds,
        ]
        for band in settings.calibration.bands
    ]
    header = ["Electrodes lost", "From dB", "Cleared below", "`bleed` from", "Subjects with a bleed"]
    return f"Thresholds, set for a sensitivity of {settings.calibration.sensitivity}:\n\n" + table(
        header, rows
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def _plot(scored: Scored) -> Figure:
    figure = Figure(figsize=(13, 4), layout="constrained")
    roc, reliability, confusion = figure.subplots(1, 3)
    bleed, scores = scored.examples.label[scored.judged] == BLEED, scored.probabilities[scored.judged, BLEED]
    for axes in (roc, reliability):
        axes.plot([0, 1], [0, 1], ":", color="grey")
    roc.plot(*roc_curve(bleed, scores)[:2])
    roc.set(title="ROC", xlabel="1 - specificity", ylabel="sensitivity")
    reliability.plot(*calibration_curve(bleed, scores, n_bins=10)[::-1], "o-")
    reliability.set(title="Reliability", xlabel="probability of a bleed", ylabel="share that are bleeds")

    counts = np.array(summary(scored)["confusion"])
    confusion.imshow(counts, cmap="Blues", vmax=2 * counts.max(), aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        confusion.text(column, row, count, ha="center", va="center")
    confusion.set_xticks(range(len(OUTCOMES)), OUTCOMES, fontsize=9)
    confusion.set_yticks(range(len(CLASSES)), CLASSES)
    confusion.set(title="Confusion", xlabel="verdict", ylabel="truth")
    return figure
