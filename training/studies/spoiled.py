"""Count the bleeds that a model clears when their measurement is spoiled:

python -m stroke_eit.training.studies.spoiled --model tank
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from typing import NamedTuple

import click
import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.disc import measure
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.manifest import Manifest
from stroke_eit.edge.verdicts.verdict import BLEED, Outcome
from stroke_eit.firmware_interface.cap import cap_pattern
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.disc import splits as discs
from stroke_eit.training.simulation.disc.belt import impedance
from stroke_eit.training.simulation.head import splits as heads
from stroke_eit.training.simulation.head.cases import draw_cases
from stroke_eit.training.simulation.spoils import HELD_OUT, KNOWN, Setup, Spoil, another_body
from stroke_eit.training.simulation.tank import population as tanks

SNR_DB, GAIN, AMPERES = 60, 0.002, 5e-5
TANK_OHMS, CONTACT_OHMS = 500, 1500


class Bleed(NamedTuple):
    """A body with a bleed that the verdict covers. Matrices are impedances."""

    pattern: Pattern
    scan: dict[float, Reals]
    """By frequency."""
    baseline: Reals | None = None


def tank_bleeds(electrodes: int, count: int, rng: Generator) -> Iterator[Bleed]:
    """Of every kind of tank, with a baseline and without."""
    shard, patterns = (
        tanks.simulate(rng, electrodes, count),
        cycle([Pattern.skip(electrodes, k) for k in (0, 2)]),
    )
    for before, cases, strength, pattern in zip(
        shard["baseline"], shard["cases"], shard["strength"], patterns, strict=False
    ):
        for mode, baseline in [("single", None), ("change", TANK_OHMS * before)]:
            if strength[BLEED] >= tanks.COVERS[mode]:
                yield Bleed(pattern, {0.0: TANK_OHMS * cases[BLEED]}, baseline)


def disc_bleeds(count: int, rng: Generator) -> Iterator[Bleed]:
    shard, pattern = discs.simulate(2 * count, "test", rng), Pattern.skip(discs.ELECTRODES, 2)
    for dn in shard["dn"][shard["label"] == BLEED]:
        yield Bleed(pattern, {0.0: impedance(dn, rng.choice(shard["belts"]))})


def head_bleeds(manifest: Manifest, count: int, rng: Generator) -> Iterator[Bleed]:
    """Two in three against a baseline, and the rest in the other modes that may clear."""
    pattern = cap_pattern() if manifest.layout else Pattern.skip(manifest.limits.electrodes[0], 2)
    headgear, scalp = (
        manifest.layout or pattern.electrodes,
        pattern.electrodes - (pattern.reference is not None),
    )
    shard = heads.simulate(heads.SPLITS["unseen"], headgear, -(-count // 4), rng)

    def matrix(pairs: Reals) -> Reals:
        upper = np.zeros((pattern.electrodes,) * 2)
        upper[np.triu_indices(scalp, 1)] = pairs
        return upper + upper.T + CONTACT_OHMS * np.eye(pattern.electrodes)

    clearing = [
        mode
        for mode, each in manifest.modes.items()
        if any(band.can_exclude for band in each.calibration.bands)
    ]
    modes: list[Mode] = ["change", *clearing]
    for mode in modes:
        cases = draw_cases(shard, headgear, mode, 12, rng)
        for row in np.flatnonzero(
            (cases.label == BLEED) & (cases.ml >= (manifest.modes[mode].covers_ml or 0))
        ):
            scan = dict(zip(cases.hz, map(matrix, cases.scan[row]), strict=True))
            yield Bleed(pattern, scan, None if cases.baseline is None else matrix(cases.baseline[row, 0]))


def draw_bleeds(manifest: Manifest, count: int, rng: Generator) -> list[tuple[Bleed, Reals]]:
    """That many, each beside the impedance of another kind of body with a bleed."""
    if manifest.purpose == "tank":
        own, others = tank_bleeds(16, count, rng), head_bleeds(load_bundle("head").manifest, count // 4, rng)
    else:
        own = disc_bleeds(count, rng) if manifest.purpose == "disc" else head_bleeds(manifest, count, rng)
        others = tank_bleeds(manifest.limits.electrodes[0], count // 2, rng)
    bleeds = list(own)
    shuffled = (bleeds[index] for index in rng.permutation(len(bleeds)))
    pairs = islice(zip(shuffled, cycle(others)), count)
    return [
        (bleed, np.pad(z := other.scan[max(other.scan)], (0, bleed.pattern.electrodes - len(z))))
        for bleed, other in pairs
    ]


def outcome(classifier: Classifier, bleed: Bleed, other: Reals, spoil: Spoil, rng: Generator) -> Outcome:
    """In half the cases the baseline is spoiled alike, and in the rest the fault begins after it."""
    pattern, seed, size = bleed.pattern, rng.integers(2**32), bleed.pattern.electrodes
    gains = 1 + GAIN * rng.normal(size=size)

    def frame(scan: dict[float, Reals], spoil: Spoil, gains: Reals) -> Frame:
        ohms = []
        for z in scan.values():
            noise = rms(measure(pattern, z)) * 10 ** (-SNR_DB / 20) * rng.normal(size=pattern.channels)
            ohms.append(spoil(Setup(pattern, z * gains, other, noise), np.random.default_rng(seed)))
        whole = pattern.select(np.tile(np.arange(pattern.channels), len(scan)))
        return Frame(
            replace(whole, hz=np.repeat(list(scan), pattern.channels)), AMPERES * np.ravel(ohms), AMPERES
        )

    baseline = None
    if bleed.baseline is not None:
        earlier = frame(
            {max(bleed.scan): bleed.baseline},
            spoil if seed % 2 and spoil is not another_body else unspoiled,
            gains,
        )
        baseline, gains = classifier.baseline_or_fault([earlier]), gains + GAIN * rng.normal(size=size)
    return classifier.classify([frame(bleed.scan, spoil, gains)], baseline).verdict


def unspoiled(setup: Setup, rng: Generator) -> Reals:
    return setup.ohms


def outcomes(
    model: str, spoils: tuple[Spoil, ...], count: int, seed: int
) -> Iterator[tuple[str, Counter[Outcome]]]:
    classifier, rng = Classifier(load_bundle(model)), np.random.default_rng(seed)
    bleeds = draw_bleeds(classifier.bundle.manifest, count, rng)
    for spoil in spoils:
        yield (
            spoil.__name__.replace("_", " "),
            Counter(outcome(classifier, *each, spoil, rng) for each in bleeds),
        )


@click.command()
@click.option("--model", default="head", show_default=True)
@click.option("--cases", type=click.IntRange(8), default=300, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--known", is_flag=True, help="Leave the held-out faults alone, as when tuning.")
def command(model: str, cases: int, seed: int, known: bool) -> None:
    """Count the verdicts on bleeds under each fault. Cleared is `none` or `ischemia`."""
    click.echo(f"{'':22}{'cleared':>9}{'bleed':>9}{'inconclusive':>14}{'bad_signal':>12}")
    for name, seen in outcomes(model, (unspoiled, *KNOWN, *(() if known else HELD_OUT)), cases, seed):
        cleared = seen["none"] + seen["ischemia"]
        click.echo(f"{name:22}{cleared:9}{seen['bleed']:9}{seen['inconclusive']:14}{seen['bad_signal']:12}")


if __name__ == "__main__":
    command()
