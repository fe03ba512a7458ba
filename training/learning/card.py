"""The model card: what a model is for, how it was calibrated, and how it did on held-out subjects."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from stroke_eit import atomic
from stroke_eit.edge.verdicts.manifest import Manifest, ModeSettings
from stroke_eit.edge.verdicts.verdict import BLEED, CLASSES
from stroke_eit.training.learning.metrics import OUTCOMES, Scored, summary
from stroke_eit.training.learning.tables import figures_table, results_table, table

PREFACE = """\
Every figure is simulated, on subjects used neither to train nor to calibrate, with frames that go straight
to the features. Values are shares, from 0 to 1. *Cleared* means a verdict of `none` or `ischemia`. The *AUC*
is the chance that a bleed scores higher than a case without one: 0.5 is a guess, and 1 is perfect. Lesions
too faint to be *covered* are left out, unless a row says otherwise. Intervals count each subject once, though
counts are of scans."""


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
            parts.append(figures_table(f"Bleed AUC of each network, on the rows of {first}", ablations))
    text = "\n\n".join([*parts, "\n".join(further)]).rstrip() + "\n"
    atomic.write(folder / f"{manifest.name}.md", text.encode())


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
