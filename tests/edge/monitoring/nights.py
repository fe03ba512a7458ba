"""Short nights on the head model's own mean head. They test the monitor's behaviour, not its accuracy."""

from dataclasses import replace
from functools import cache

import numpy as np

from stroke_eit.edge.monitoring.events import FINDINGS
from stroke_eit.edge.monitoring.monitor import Monitor, chunks
from stroke_eit.edge.monitoring.state import State
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.nights import Night
from stroke_eit.training.simulation.nights.demo import mean_bleed, mean_sleeper

HEAD_MODELS = ["head", "cap"]
BELT = Pattern.skip(16, 2, hz=[2000])


@cache
def head_monitor():
    return Monitor(Classifier(load_bundle("head")))


def night(minutes, bleed=None, **options):
    """`bleed` is the start and the length of its growth in minutes, then perhaps its mL and its place."""
    tables = head_monitor().tables
    growth = bleed and mean_bleed(tables, BELT, 60 * bleed[0], 60 * bleed[1], *bleed[2:])
    return Night(mean_sleeper(tables, BELT), BELT, minutes / 60, growth=growth, **options)


def frames(minutes, bleed=None, **options):
    return list(night(minutes, bleed, **options).frames())


def changed(frames, change, start, end=np.inf):
    """With `change(volts)` in place of the volts between those seconds."""
    return [
        replace(each, volts=change(each.volts)) if start <= each.seconds < end else each for each in frames
    ]


def together(first, second, healthy):
    """One night with the lesions of two."""
    nights = zip(first, second, healthy, strict=True)
    return [a.with_volts(a.volts + b.volts - c.volts, a.seconds) for a, b, c in nights]


def touching(*positions, pattern=BELT):
    return (np.abs(pattern.currents) + np.abs(pattern.sensing))[:, positions].any(axis=1)


def run(frames, state=None, size=128, monitor=None):
    state, events = state or State(), []
    for some in chunks(frames, size):
        state, new = (monitor or head_monitor()).step(state, some)
        events += new
    return state, events


def of_kind(events, kind):
    return [each for each in events if each.event == kind]


def findings(events):
    return [each for each in of_kind(events, "alarm") if each.cause in FINDINGS]


def technical(events):
    return [each.cause for each in of_kind(events, "alarm") if each.cause not in FINDINGS]
