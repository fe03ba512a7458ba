"""Simulated tank frames, and ways to damage them."""

from dataclasses import replace
from functools import cache

import numpy as np

from stroke_eit.edge.scans.disc import electrode_angles, measure
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.planar.solver import ElectrodeArcs
from stroke_eit.training.simulation.tank.objects import Inclusion, Outline
from stroke_eit.training.simulation.tank.population import Tank, impedance

METAL, PLASTIC = 100.0, 0.01


@cache
def tank_impedance(sigma=None, centre=0.3 + 0.3j, electrodes=16, radius=0.2):
    belt = ElectrodeArcs(
        electrode_angles(electrodes), np.full(electrodes, 3 / electrodes), np.full(electrodes, 0.05)
    )
    objects = (Inclusion(Outline(centre, radius, np.zeros(3)), sigma),) if sigma else ()
    return impedance(Tank(belt, objects=objects))


def frame_of(z, pattern=None):
    pattern = pattern or Pattern.skip(len(z))
    return Frame(pattern, 1e-3 * measure(pattern, z), 1e-3)


def noisy(frame, count=1, snr_db=70, seed=0):
    noise = np.random.default_rng(seed).normal(size=(count, frame.pattern.channels))
    size = 10 ** (-snr_db / 20) * np.sqrt(np.mean(np.abs(frame.volts[~frame.pattern.senses_driven]) ** 2))
    return [replace(frame, volts=frame.volts + size * row) for row in noise]


def tank(sigma=None, count=1, pattern=None, seed=0):
    electrodes = pattern.electrodes if pattern else 16
    return noisy(frame_of(tank_impedance(sigma, electrodes=electrodes), pattern), count, seed=seed)


def touching(pattern, *numbers):
    positions = [pattern.numbers.index(number) for number in numbers]
    return (np.abs(pattern.currents) + np.abs(pattern.sensing))[:, positions].any(axis=1)


def dead(frame, *numbers):
    return replace(frame, volts=np.where(touching(frame.pattern, *numbers), 0, frame.volts))


def loose(frame, *numbers, seed=0):
    garbage = np.abs(frame.volts[~frame.pattern.senses_driven]).max() * np.random.default_rng(seed).normal(
        size=frame.pattern.channels
    )
    return replace(frame, volts=np.where(touching(frame.pattern, *numbers), garbage, frame.volts))


def floating(frame, *numbers, seed=0):
    """No current passes through those electrodes, and their inputs drift far beyond any sound reading."""
    pattern, random = frame.pattern, np.random.default_rng(seed)
    positions = [pattern.numbers.index(number) for number in numbers]
    far = 5 * np.abs(frame.volts[~pattern.senses_driven]).max()
    drift = pattern.sensing[:, positions] * far * random.uniform(0.5, 1, (pattern.channels, len(numbers)))
    volts = np.where(pattern.currents[:, positions].any(axis=1), 0, frame.volts)
    return replace(frame, volts=volts + drift.sum(axis=1))


def swapped(frame, a, b):
    order = [{a: b, b: a}.get(number, number) for number in frame.pattern.numbers]
    return replace(frame, pattern=replace(frame.pattern.placed(order), numbers=frame.pattern.numbers))


def selected(frame, channels):
    amperes = np.broadcast_to(frame.amperes, frame.volts.shape)
    return Frame(frame.pattern.select(channels), frame.volts[channels], amperes[channels])
