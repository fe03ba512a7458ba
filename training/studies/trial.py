"""Try a head model on simulated heads, from frames to verdicts as the device would:

python -m stroke_eit.training.studies.trial SAH031.mat | ellipsoids | unseen | rare
"""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from numpy.random import Generator
from sklearn.metrics import roc_auc_score

from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.samples import AMPERES
from stroke_eit.edge.verdicts.verdict import CLASSES, Finding, Side, Verdict
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.training.learning.metrics import LARGE_ML, OUTCOMES
from stroke_eit.training.progress import track
from stroke_eit.training.recipes.head.conditions import COVERS_ML, Conditions, Hardware, cases_under, measure
from stroke_eit.training.recipes.head.demo import at_frequencies
from stroke_eit.training.simulation.head.cases import Cases
from stroke_eit.training.simulation.head.ellipsoids import four_tissues
from stroke_eit.training.simulation.head.splits import SPLITS, Heads, examine, simulate, stacked
from stroke_eit.training.simulation.head.supplied import load_mesh


class Tried(NamedTuple):
    truth: Finding
    ml: float
    flat: bool
    verdict: Verdict


def hardware_of(classifier: Classifier) -> Hardware:
    """The model's electrodes, with the benchmark's pattern."""
    manifest = classifier.bundle.manifest
    if manifest.purpose != "head" or not classifier.bundle.samples:
        raise InputError(f"{manifest.name} is not a model of heads")
    return Hardware.of(manifest.layout or manifest.limits.electrodes[0], classifier.bundle.samples[0].pattern)


def draw_heads(source: str, hardware: Hardware, draws: int, rng: Generator) -> Heads:
    """From a split, or from one mesh with its own conductivities, electrodes and lesions each time."""
    if source in SPLITS:
        return simulate(SPLITS[source], hardware.headgear, draws, rng)
    mesh, streams = load_mesh(Path(source)), track(rng.spawn(draws), "Simulating", draws)
    return stacked(examine(four_tissues(mesh, each), hardware.headgear, 0, each) for each in streams)


def judged(
    classifier: Classifier,
    cases: Cases,
    hardware: Hardware,
    conditions: Conditions,
    rng: Generator,
    sided: bool,
) -> Iterator[Tried]:
    """Measure each case, and classify it. If `sided`, the weak side of a case with a lesion is entered."""
    pattern, ohms, baselines = measure(cases, hardware, conditions, rng)
    pattern = at_frequencies(pattern, cases.hz)

    def frames(values: np.ndarray) -> list[Frame]:
        return [Frame(pattern, AMPERES * values.ravel().astype(float), AMPERES, emulated=True)]

    sides: dict[float, Side] = {1.0: "right", 0.0: "left"} if sided else {}
    for row, left in enumerate(cases.left.tolist()):
        baseline = None if baselines is None else classifier.baseline_or_fault(frames(baselines[row]))
        verdict = classifier.classify(frames(ohms[row]), baseline, sides.get(left))
        yield Tried(CLASSES[cases.label[row]], float(cases.ml[row]), bool(cases.flat[row]), verdict)


def trial(
    classifier: Classifier,
    heads: Heads,
    mode: Mode,
    conditions: Conditions,
    rng: Generator,
    sided: bool = False,
) -> list[Tried]:
    hardware = hardware_of(classifier)
    cases = cases_under(heads, hardware, mode, conditions, rng)
    return list(judged(classifier, cases, hardware, conditions, rng, sided))


def sided_auc(rows: list[Tried]) -> float:
    """Of bleeds against ischemia, by the odds for the entered side. A verdict without odds counts as even."""
    return _auc([row for row in rows if row.truth != "none"], lambda verdict: verdict.bleed_odds or 1.0)


def bleed_auc(rows: list[Tried]) -> float:
    """Of bleeds against all the rest. A verdict without probabilities counts as a guess."""
    return _auc(rows, lambda verdict: verdict.probabilities["bleed"] if verdict.probabilities else 1 / 3)


def _auc(rows: list[Tried], score: Callable[[Verdict], float]) -> float:
    return float(roc_auc_score([row.truth == "bleed" for row in rows], [score(row.verdict) for row in rows]))


@click.command()
@click.argument("source")
@click.option("--model", default="head", show_default=True)
@click.option("--draws", type=click.IntRange(2), default=100, show_default=True)
@click.option("--snr-db", default=60.0, show_default=True)
def command(source: str, model: str, draws: int, snr_db: float) -> None:
    """Count the verdicts for healthy cases and for lesions of 30 mL and more, and for bleeds from 10 mL.

    SOURCE is a mesh in the layout of Tizzard and Bayford, or else ellipsoids, unseen or rare.
    """
    rng, conditions = np.random.default_rng(0), Conditions(snr_db=(snr_db, snr_db))
    try:
        classifier = Classifier(load_bundle(model))
        heads = draw_heads(source, hardware_of(classifier), draws, rng)
    except InputError as error:
        raise click.UsageError(str(error)) from error
    click.echo(" " * 28 + "".join(f"{title:>14}" for title in OUTCOMES))
    for mode in classifier.bundle.manifest.modes:
        for line in _report(trial(classifier, heads, mode, conditions, rng, sided=mode != "change")):
            click.echo(f"{mode:14}{line}")


def _report(rows: list[Tried]) -> Iterator[str]:
    large = [row for row in rows if not row.ml < LARGE_ML]
    groups = {truth: [row for row in large if row.truth == truth] for truth in map(str, CLASSES)}
    groups[f"bleed, {COVERS_ML} mL"] = [row for row in rows if row.truth == "bleed" and row.ml >= COVERS_ML]
    for name, group in groups.items():
        counts = Counter(row.verdict.verdict for row in group)
        yield f"{name:14}" + "".join(f"{counts[outcome]:14}" for outcome in OUTCOMES)
    yield f"right verdict: {np.mean([row.verdict.verdict == row.truth for row in large]):.1%}"
    for flat, contrast in (False, "grows at low frequencies"), (True, "is the same at every frequency"):
        ischemia = [row for row in groups["ischemia"] if row.flat == flat]
        if groups["bleed"] and any(row.verdict.bleed_odds for row in ischemia):
            auc = sided_auc(groups["bleed"] + ischemia)
            yield f"AUC with the side known, if ischemia's contrast {contrast}: {auc:.2f}"


if __name__ == "__main__":
    command()
