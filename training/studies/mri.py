"""Score a head model on the heads segmented from MRI, each solved from its own voxels:

python -m stroke_eit.training.studies.mri HEADS CACHE --model cap
"""

from collections.abc import Callable, Iterable
from pathlib import Path

import click
import numpy as np
from numpy.random import Generator
from scipy.stats import binomtest

from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.verdict import BLEED, ISCHEMIA, NONE
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.cap import cap_layout, cap_pattern
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.recipes.head.conditions import Conditions, Hardware
from stroke_eit.training.simulation.anatomy.benchmark import BELT, CAP, SolvedHead, solved_heads
from stroke_eit.training.simulation.head.cases import TISSUE_DRIFT, Cases
from stroke_eit.training.simulation.head.layered import shunting
from stroke_eit.training.simulation.head.spectra import HIGH_HZ
from stroke_eit.training.simulation.head.splits import CONTACT_DRIFT, CONTACT_OHMS, transfer
from stroke_eit.training.studies.trial import Tried, bleed_auc, judged, sided_auc

HEALTHY = 4  # cases of each solved head, beside its ten lesions

Runs = dict[str, list[Tried]]
Figure = Callable[[Runs], str]


def hardware_for(electrodes: int) -> Hardware:
    """The cap's reference is simulated as an electrode like the others."""
    if electrodes == 16:
        return Hardware.of(16, Pattern.skip(16, 2))
    if electrodes == 32:
        return Hardware.of(cap_layout(), cap_pattern())
    raise InputError(f"the benchmark has a belt of 16 electrodes and a cap of 32, not {electrodes}")


def mri_cases(head: SolvedHead, hardware: Hardware, mode: Mode, repeats: int, rng: Generator) -> Cases:
    """Each of the head's lesions, and health, that many times over. Each time has its own drift."""
    own = BELT if isinstance(hardware.headgear, int) else CAP
    which = np.tile(np.r_[: len(head.lesion_ml), [-1] * HEALTHY], repeats)
    label = np.where(which < 0, NONE, np.where(head.lesion_kind[which] == "ischemia", ISCHEMIA, BLEED))
    lesion = transfer(head.lesion_change[:, own, own])[which] * (label != NONE)[:, None]
    slides = head.place_slopes[own, :, own] * (1 - np.eye(own.stop - own.start))[:, None]
    ohms = rng.uniform(*CONTACT_OHMS, (len(which), len(slides)))
    healthy = transfer(head.resistance[own, own] + shunting(slides, ohms))
    scan = healthy + lesion
    if mode == "change":
        scan += rng.normal(0, TISSUE_DRIFT, (len(which), 5)) @ transfer(head.tissue_slopes[:, own, own])
        drifted = ohms * np.exp(rng.normal(0, CONTACT_DRIFT, ohms.shape))
        scan += transfer(shunting(slides, drifted) - shunting(slides, ohms))
    lesion, scan, healthy = (rows[:, None].astype(np.float32) for rows in (lesion, scan, healthy))
    ml = np.where(which < 0, np.nan, head.lesion_ml[which]).astype(np.float32)
    centres, baseline = head.lesion_centre_mm[which].astype(np.float32), healthy if mode == "change" else None
    return Cases(
        0 * which, label, head.lesion_kind[which], ml, centres, which < -1, lesion, scan, baseline, (HIGH_HZ,)
    )


def score(
    classifier: Classifier, heads: Iterable[SolvedHead], snr_db: float, repeats: int
) -> dict[str, Runs]:
    """For each person, the verdicts against a baseline, from one scan, and from one scan with its side."""
    hardware, rng = hardware_for(classifier.bundle.manifest.limits.electrodes[0]), np.random.default_rng(0)
    conditions, people = Conditions(snr_db=(snr_db, snr_db)), dict[str, Runs]()
    runs: dict[str, Mode] = {"change": "change", "single": "single", "sided": "single"}
    for head in heads:
        tried = people.setdefault(head.name, {run: [] for run in runs})
        for run, mode in runs.items():
            cases = mri_cases(head, hardware, mode, repeats, rng)
            tried[run] += judged(classifier, cases, hardware, conditions, rng, sided=run == "sided")
    return people


def _share(run: str, truths: tuple[str, ...], *verdicts: str) -> Figure:
    def figure(tried: Runs) -> str:
        hits = [row.verdict.verdict in verdicts for row in tried[run] if row.truth in truths]
        low, high = binomtest(sum(hits), len(hits)).proportion_ci()
        return f"{np.mean(hits):.1%} ({sum(hits)}/{len(hits)}; {100 * low:.1f}-{100 * high:.1f})"

    return figure


def _volume(ml: float) -> Figure:
    def figure(tried: Runs) -> str:
        bleeds = [
            row.verdict
            for row in tried["change"]
            if row.truth == row.verdict.verdict == "bleed" and row.ml == ml
        ]
        given = [verdict.volume_ml for verdict in bleeds if verdict.volume_ml]
        return f"{np.median(given):g} mL" if given else "none given"

    return figure


def _auc(run: str, auc: Callable[[list[Tried]], float]) -> Figure:
    return lambda tried: f"{auc([row for row in tried[run] if not row.ml < 30]):.2f}"


FIGURES: dict[str, Figure] = {
    "Baseline: bleeds cleared": _share("change", ("bleed",), "none", "ischemia"),
    "Baseline: bleeds called `bleed`": _share("change", ("bleed",), "bleed"),
    "Baseline: healthy heads called `bleed`": _share("change", ("none",), "bleed"),
    "Baseline: ischemia called `bleed`": _share("change", ("ischemia",), "bleed"),
    "Baseline: healthy heads called `none`": _share("change", ("none",), "none"),
    "Baseline: ischemia called `ischemia`": _share("change", ("ischemia",), "ischemia"),
    "Baseline: median volume for 10 mL": _volume(10),
    "Baseline: median volume for 30 mL": _volume(30),
    "One scan: bleeds cleared": _share("single", ("bleed",), "none", "ischemia"),
    "One scan: bleeds called `bleed`": _share("single", ("bleed",), "bleed"),
    "One scan: others called `bleed`": _share("single", ("none", "ischemia"), "bleed"),
    "One scan: AUC of 30 mL against the rest": _auc("single", bleed_auc),
    "One scan, side known: AUC of 30 mL against ischemia": _auc("sided", sided_auc),
}


@click.command()
@click.argument("heads", type=click.Path(path_type=Path))
@click.argument("cache", type=click.Path(path_type=Path))
@click.option("--model", default="head", show_default=True)
@click.option("--split", type=click.Choice(["building", "test"]), default="test", show_default=True)
@click.option("--snr-db", default=60.0, show_default=True)
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True, help="Of each case's noise.")
def command(heads: Path, cache: Path, model: str, split: str, snr_db: float, repeats: int) -> None:
    """Print a Markdown table, for all the people and for each. Solutions missing from CACHE are made there.

    Intervals are of 95%, and count cases. They hold for these people, and say little of others.
    """
    try:
        people = score(Classifier(load_bundle(model)), solved_heads(heads, cache, split), snr_db, repeats)
    except InputError as error:
        raise click.UsageError(str(error)) from error
    runs = next(iter(people.values()))
    columns = {"All": {run: [row for each in people.values() for row in each[run]] for run in runs}, **people}
    click.echo(f"| | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 1)}")
    for name, figure in FIGURES.items():
        everyone, *each = map(figure, columns.values())
        click.echo(f"| {name} | {everyone} | {' | '.join(text.split(' (')[0] for text in each)} |")


if __name__ == "__main__":
    command()
