"""Making the tables from the population's heads, and setting the threshold on the nights of others."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from stroke_eit.arrays import Reals
from stroke_eit.edge.imaging.model import ISCHEMIA_ML
from stroke_eit.edge.imaging.tables import FILE, Setting, Tables
from stroke_eit.edge.monitoring.evidence import Models
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.training.monitoring.fitting import fit_tables
from stroke_eit.training.monitoring.replay import models_for, replay
from stroke_eit.training.monitoring.specimens import Specimen, electrodes_on
from stroke_eit.training.monitoring.trials import NIGHT_HOURS, Site, Subject, trial
from stroke_eit.training.simulation.anatomy.benchmark import DEEP_MM, LOBAR_MM, misplaced
from stroke_eit.training.simulation.head.population import draw_head
from stroke_eit.training.simulation.nights import Night
from stroke_eit.training.simulation.nights.demo import sample_pattern
from stroke_eit.training.simulation.nights.sleeper import matrix_of

SEED = 16_000
HEADS, NIGHTS = 64, 48
FALSE_ALARMS_A_DAY = 1 / 7
WANDERS = 1.0, 1.0, 1.5, 2.0
"""Times the usual, night by night: real patients may drift more than the simulator's."""
TAIL_HOURS = 20
"""The threshold is extrapolated from this many of the most alarming hours."""
UNCALIBRATED = 6.0
"""About what calibration gives, for tables that are only to draw with."""
REFERENCE_MM = (0.0, 100.0, -20.0)
CREDIT = (
    "Fitted to heads drawn round seven anatomies of scatterBrains (Wu, Horstmeyer and Carp, "
    "J. Biomed. Opt. 28(10) 100501, 2023), under the licence in anatomies-licence.txt."
)


def attach(bundle: Bundle, layout: Layout | None = None, heads: int = HEADS, nights: int = NIGHTS) -> Bundle:
    """The bundle with the monitor's tables, calibrated on the pattern of its first sample.

    Parameters
    ----------
    bundle
        A head model.
    layout
        Its electrodes. None is a belt.
    heads, nights
        How many heads the tables are fitted to, and how many others spend a healthy night setting the
        threshold. The defaults take a minute or two. With no nights, the threshold is a usual one.
    """
    pattern = sample_pattern(bundle)
    tables = population_tables(layout, pattern.electrodes - (pattern.reference is not None), heads)
    if nights:
        subjects = list(_subjects(tables, pattern.electrodes, nights))
        sleepless = _with(tables, threshold=math.inf)
        models = [models_for(sleepless, Night(each.sleeper, pattern, 0.01)) for each in subjects]
        threshold = _threshold(
            np.concatenate([_hourly_peaks(*each) for each in zip(models, subjects, strict=True)])
        )
        tables = _with(tables, threshold=threshold, false_alarms_a_day=FALSE_ALARMS_A_DAY)
        for each in models:
            each.tables = tables
        tables = _with(tables, healthy_hours=nights * NIGHT_HOURS, alarm_ml=_alarm_ml(models, subjects))
    return replace(bundle, files={**bundle.files, FILE: tables.encode()})


def card_lines(bundle: Bundle) -> list[str]:
    """A section of the model's card, in Markdown. It is empty if the bundle has no calibrated tables."""
    setting = Tables.decode(bundle.files[FILE]).setting if FILE in bundle.files else None
    if setting is None or setting.false_alarms_a_day is None:
        return []
    return [
        "## Monitoring",
        "",
        f"The threshold is set for **{setting.false_alarms_a_day:.2f} false findings a day**, "
        f"extrapolated from {setting.healthy_hours:.0f} simulated healthy hours of the population's heads, "
        "at 45 dB and one frame a second, with up to twice the usual wander. "
        "[Monitoring](../monitor.md) gives the figures on MRI heads.",
        "",
        "| A lesion that grows for an hour | Median mL at the alarm |",
        "|---|---|",
        *(f"| {kind} | {ml:.1f} |" for kind, ml in setting.alarm_ml.items()),
        "",
        setting.credit,
    ]


def population_tables(layout: Layout | None, electrodes: int, heads: int = HEADS) -> Tables:
    """For the scalp electrodes of a layout, or else for a belt of so many."""
    places = layout.select(layout.scalp).places_mm if layout else ()
    specimens = [_specimen(places, electrodes, electrodes, (SEED, 0, each)) for each in range(heads)]
    return fit_tables(specimens, Setting(threshold=UNCALIBRATED, electrodes_mm=places, credit=CREDIT))


def _specimen(
    layout_mm: Sequence[Sequence[float]], scalp: int, electrodes: int, seed: Sequence[int]
) -> Specimen:
    rng = np.random.default_rng(seed)
    head = draw_head(rng)
    meant = np.vstack([electrodes_on(head, layout_mm, scalp), head.on_skin([REFERENCE_MM])])[:electrodes]
    conductivity = head.conductivity()
    return Specimen.of(head.solve(misplaced(head, meant, rng), conductivity), conductivity)


def _subjects(tables: Tables, electrodes: int, count: int) -> Iterator[Subject]:
    """Each has one lesion, of the kinds in turn."""
    for number in range(count):
        specimen = _specimen(tables.setting.electrodes_mm, tables.electrodes, electrodes, (SEED, 1, number))
        deep, kind = number % 2 == 0, ("bleed", "displacing", "ischemia")[number % 3]
        centre = np.array([DEEP_MM if deep else LOBAR_MM[number // 6 % len(LOBAR_MM)]], float)
        ml, change = 30.0, specimen.bleeds(centre) + (kind == "displacing") * specimen.drained(centre)
        if kind == "ischemia":
            ml, change = 60.0, -change / ISCHEMIA_ML
        yield Subject(
            str(number), specimen.sleeper, [Site(kind, deep, centre[0], [ml], [matrix_of(ml * change[0])])]
        )


def _hourly_peaks(models: Models, subject: Subject) -> Reals:
    log_odds: list[float] = []
    number, pattern = int(subject.name), models.setup.pattern
    wander = WANDERS[number % len(WANDERS)]
    night = Night(subject.sleeper, pattern, NIGHT_HOURS, seed=(SEED, 2, number), wander=wander)
    list(replay(models, night, log_odds))
    return np.array([hour.max() for hour in np.array_split(log_odds, round(NIGHT_HOURS))])


def _threshold(peaks: Reals) -> float:
    """Odds have a tail no lighter than 1 / odds, so that of their logarithm is taken as exponential."""
    tail = np.sort(peaks)[-min(TAIL_HOURS, len(peaks) // 2) - 1 :]
    scale = max(float(np.mean(tail[1:] - tail[0])), 1.0)
    return round(float(tail[0]) + scale * math.log((len(tail) - 1) / len(peaks) * 24 / FALSE_ALARMS_A_DAY), 2)


def _alarm_ml(models: Sequence[Models], subjects: Sequence[Subject]) -> dict[str, float]:
    volumes: dict[str, list[float]] = {}
    for each, subject in zip(models, subjects, strict=True):
        site = subject.sites[0]
        name = "Ischemia" if site.kind == "ischemia" else "Deep bleed" if site.deep else "Lobar bleed"
        found = trial(each, subject, site, "hour", (SEED, 3, int(subject.name)), to_full_size=False)
        volumes.setdefault(name, []).append(min(found.alarm_ml, found.added_ml))
    return {name: round(float(np.median(each)), 1) for name, each in sorted(volumes.items())}


def _with(tables: Tables, **setting: object) -> Tables:
    return replace(tables, setting=structs.replace(tables.setting, **setting))
