"""The monitor on nights of MRI heads, which are solved from their own voxels.

    python -m stroke_eit.training.monitoring.benchmark HEADS CACHE [--model cap] [--split building]

It prints the table of docs/monitor.md.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import click
import numpy as np

from stroke_eit.edge.imaging.tables import Tables, tables_of
from stroke_eit.edge.monitoring.events import Event
from stroke_eit.edge.monitoring.monitor import Monitor, chunks
from stroke_eit.edge.monitoring.state import State
from stroke_eit.edge.verdicts.bundle import Bundle, load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.firmware_interface.cap import cap_pattern
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.monitoring import figures, trials
from stroke_eit.training.monitoring.anatomy import CONDUCTIVITIES, personalised
from stroke_eit.training.monitoring.replay import models_for
from stroke_eit.training.monitoring.specimens import Specimen, Tissue
from stroke_eit.training.monitoring.trials import Calm, Course, Site, Subject, Trial
from stroke_eit.training.simulation.anatomy.benchmark import BELT, CAP, SolvedHead, solved_heads
from stroke_eit.training.simulation.anatomy.tissues import TISSUES
from stroke_eit.training.simulation.nights import Night, Sleeper
from stroke_eit.training.simulation.nights.sleeper import pairs_of

Result = TypeVar("Result", Calm, Trial)

HZ = 2000.0
BLOOD = 0.7
COURSES: dict[Course, str] = {
    "sudden": "30 mL within a minute, during a movement",
    "standing": "From 15 to 35 mL",
    "slow": "30 mL over six hours",
}


def subject_of(solved: SolvedHead, electrodes: np.ndarray) -> Subject:
    sites = []
    for deep in (True, False):
        for kind in dict.fromkeys(solved.lesion_kind.tolist()):
            rows = np.flatnonzero((solved.lesion_deep == deep) & (solved.lesion_kind == kind))
            changes = solved.lesion_change[np.ix_(rows, electrodes, electrodes)]
            sites.append(
                Site(
                    kind,
                    deep,
                    solved.lesion_centre_mm[rows[0]],
                    solved.lesion_ml[rows].tolist(),
                    list(changes),
                )
            )
    return Subject(solved.name, Sleeper.of(solved, electrodes), sites)


def specimen_of(solved: SolvedHead, electrodes: np.ndarray) -> Specimen:
    blocks = map(solved.blocks, ("grey", "white", "csf"))
    tissues = (Tissue(centres, ml, pairs_of(slopes, electrodes)) for centres, ml, slopes in blocks)
    conductivity = dict(zip(TISSUES, [*solved.conductivity, BLOOD], strict=True))
    return Specimen(Sleeper.of(solved, electrodes), conductivity, *tissues)


class Benchmark:
    """Each solved head spends `nights` healthy nights at each wander, and takes its turn at the lesions.

    Most nights are replayed from their minutes' means. `run_frames` plays some of the same ones in full.
    """

    def __init__(self, bundle: Bundle, heads: Sequence[SolvedHead], nights: int) -> None:
        self._monitor, tables = Monitor(Classifier(bundle)), tables_of(bundle)
        assert tables is not None
        self._tables, self._heads, self._nights = tables, heads, nights
        belt = not tables.setting.electrodes_mm
        self._pattern = Pattern.skip(16, 2, hz=[HZ]) if belt else cap_pattern([HZ])
        self._electrodes = np.arange(CAP.stop)[BELT if belt else CAP]
        self._anatomy = cache(self._fit_anatomy)
        self.calm: dict[str, list[Calm]] = defaultdict(list)
        self.trials: dict[str, list[Trial]] = defaultdict(list)

    def run(self, number: int) -> None:
        solved, (subject, turn, bleeds) = self._heads[number], self._subject(number)
        first = Night(subject.sleeper, self._pattern, 0.01, seed=number)
        models = models_for(self._tables, first)
        for night in range(self._nights):
            self.calm[""].append(trials.calm(models, subject, (number, 0, night)))
            self.calm[", wander doubled"].append(trials.calm(models, subject, (number, 1, night), wander=2))
        for row, site in enumerate(subject.sites):
            if (row + turn) % 2:
                self.trials["hour"].append(trials.trial(models, subject, site, "hour", (number, 2, row)))
        for row, course in enumerate(COURSES):
            site = bleeds[(row + 1) % len(bleeds)]
            self.trials[course].append(trials.trial(models, subject, site, course, (number, 3, row), False))
        if self._is_compared(number):
            own = models_for(self._anatomy(solved.name, solved.mirrored), first)
            for key, each in [("means", models), ("anatomy", own)]:
                self.trials[key].append(trials.trial(each, subject, bleeds[0], "hour", (number, 4, 0)))
            if turn % 4 == 0:
                self.calm[", with --anatomy"].append(trials.calm(own, subject, (number, 0, 0)))

    def run_frames(self, number: int) -> None:
        subject, turn, bleeds = self._subject(number)
        if self._is_compared(number):
            night = trials.lesion_night(self._pattern, subject, bleeds[0], "hour", (number, 4, 0))
            assert night.growth
            self.trials["frames"].append(trials.judged(subject, bleeds[0], night.growth, self._played(night)))
        if turn % 4 == 0:
            night = Night(subject.sleeper, self._pattern, trials.NIGHT_HOURS, seed=(number, 0, 0))
            self.calm[", frame by frame"].append(trials.counted(subject, self._played(night)))

    def _subject(self, number: int) -> tuple[Subject, int, list[Site]]:
        """A person's lesions are taken in turn, so that each kind is met equally often on each."""
        subject = subject_of(self._heads[number], self._electrodes)
        turn = [each.name for each in self._heads[:number]].count(subject.name)
        bleeds = [site for site in subject.sites if site.kind != "ischemia"]
        return subject, turn, bleeds[turn % len(bleeds) :] + bleeds[: turn % len(bleeds)]

    def _played(self, night: Night) -> Iterator[Event]:
        state = State()
        for frames in chunks(night.frames()):
            state, events = self._monitor.step(state, frames)
            yield from events

    def _sources(self, name: str, mirrored: bool) -> list[SolvedHead]:
        """The draws that stand for a head's volume. The others' conductivities stay unknown."""
        same = [each for each in self._heads if (each.name, each.mirrored) == (name, mirrored)]
        return same[: min(len(CONDUCTIVITIES), len(same) - 1)]

    def _is_compared(self, number: int) -> bool:
        solved = self._heads[number]
        return solved not in self._sources(solved.name, solved.mirrored)

    def _fit_anatomy(self, name: str, mirrored: bool) -> Tables:
        scalp = self._electrodes[: self._tables.electrodes]
        specimens = [specimen_of(each, scalp) for each in self._sources(name, mirrored)]
        return personalised(self._tables, specimens, np.empty((0, 3)))

    def figures(self, name: str | None = None) -> dict[str, str]:
        """Of one person, or of all."""
        calm, found = _of(name, self.calm), _of(name, self.trials)
        table: dict[str, str] = {}
        for label, nights in calm.items():
            table |= figures.calm_figures(nights, label) if nights else {}
        table |= figures.hour_figures(found["hour"] + found["means"])
        for course, label in COURSES.items():
            table |= figures.found_figures(found[course], label)
        for key, label in [
            ("means", "from means"),
            ("frames", "frame by frame"),
            ("anatomy", "with --anatomy"),
        ]:
            table |= figures.compared_figures(found[key], f"The same bleeds, {label}")
        return table


def _of(name: str | None, results: dict[str, list[Result]]) -> dict[str, list[Result]]:
    return {key: [each for each in rows if name in (None, each.subject)] for key, rows in results.items()}


@click.command()
@click.argument("heads", type=click.Path(exists=True, path_type=Path))
@click.argument("kept", metavar="CACHE", type=click.Path(path_type=Path))
@click.option("--model", default="head", show_default=True, help="head, cap, or a bundle of either's layout.")
@click.option("--split", type=click.Choice(["building", "test"]), default="test", show_default=True)
@click.option("--nights", type=click.IntRange(1), default=2, show_default=True, help="For each solved head.")
def main(heads: Path, kept: Path, model: str, split: str, nights: int) -> None:
    """Score the monitor on the MRI heads in HEADS. Their solutions are kept in CACHE."""
    solved = list(solved_heads(heads, kept, split))
    benchmark = Benchmark(load_bundle(model), solved, nights)
    with click.progressbar(range(len(solved)), file=sys.stderr) as numbers:
        for number in numbers:
            benchmark.run(number)
            benchmark.run_frames(number)
    names = sorted({each.name for each in solved})
    columns = [benchmark.figures(name) for name in (None, *names)]
    click.echo(f"| | All | {' | '.join(names)} |\n|{'---|' * (len(columns) + 1)}")
    for label in columns[0]:
        click.echo(f"| {label} | {' | '.join(column.get(label, '-') for column in columns)} |")


if __name__ == "__main__":
    main()
