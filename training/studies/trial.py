"""Try a bundle on a supplied head, from frames to verdicts as the device would:

python -m stroke_eit.training.studies.trial SAH031.mat
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from numpy.random import Generator

from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.verdict import CLASSES, NONE, Finding, Outcome
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.learning.metrics import LARGE_ML, OUTCOMES
from stroke_eit.training.progress import track
from stroke_eit.training.recipes.head.conditions import Conditions, measure
from stroke_eit.training.recipes.head.demo import as_sample
from stroke_eit.training.simulation.head.cases import draw_cases
from stroke_eit.training.simulation.head.population.supplied import load_mesh, on_mesh
from stroke_eit.training.simulation.head.splits import Heads, examine, stacked


class Tried(NamedTuple):
    truth: Finding
    verdict: Outcome
    likeliest: Finding | None


def draw_heads(path: Path, electrodes: int, draws: int, rng: Generator) -> Heads:
    """Each draw has its own conductivities, belt and lesions."""
    mesh = load_mesh(path)
    streams = track(rng.spawn(draws), "Simulating", draws)
    return stacked(examine(on_mesh(mesh, each), electrodes, 1, 0, each) for each in streams)


def trial(
    classifier: Classifier, heads: Heads, mode: Mode, conditions: Conditions, rng: Generator
) -> Iterator[Tried]:
    """Healthy cases, and lesions of `LARGE_ML` and more."""
    pattern = Pattern.skip(classifier.bundle.manifest.limits.electrodes[0], conditions.skip)
    cases = draw_cases(heads, mode, conditions.cases, conditions.hard, conditions.wider, rng)
    ohms, partners = measure(cases, mode, pattern, conditions, rng)
    for row in np.flatnonzero((cases.label == NONE) | (cases.ml >= LARGE_ML)):
        truth = CLASSES[cases.label[row]]
        sample = as_sample(
            truth, truth, mode, pattern, ohms[row], None if partners is None else partners[row]
        )
        verdict = classifier.classify_sample(sample)
        odds = verdict.probabilities or {}
        yield Tried(truth, verdict.verdict, max(odds, key=odds.__getitem__, default=None))


@click.command()
@click.argument("mesh", type=click.Path(path_type=Path))
@click.option("--model", default="head", show_default=True)
@click.option("--draws", type=click.IntRange(1), default=100, show_default=True)
@click.option("--snr-db", default=60.0, show_default=True)
def command(mesh: Path, model: str, draws: int, snr_db: float) -> None:
    """Count the verdicts for healthy cases and for lesions of 30 mL and more, and how often the
    true class is the likeliest.
    """
    rng = np.random.default_rng(0)
    try:
        classifier = Classifier(load_bundle(model))
        heads = draw_heads(mesh, classifier.bundle.manifest.limits.electrodes[0], draws, rng)
    except InputError as error:
        raise click.UsageError(str(error)) from error
    click.echo(" " * 24 + "".join(f"{title:>14}" for title in (*OUTCOMES, "likeliest")))
    for mode in classifier.bundle.manifest.modes:
        tried = list(trial(classifier, heads, mode, Conditions(snr_db=(snr_db, snr_db)), rng))
        for truth in CLASSES:
            rows = [row for row in tried if row.truth == truth]
            counts = [sum(row.verdict == outcome for row in rows) for outcome in OUTCOMES]
            counts.append(sum(row.likeliest == truth for row in rows))
            click.echo(f"{mode:14}{truth:10}" + "".join(f"{count:14}" for count in counts))


if __name__ == "__main__":
    command()
