"""Measured tanks, which stand in for the paper's head phantom. docs/data.md says whose they are."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.features.raw import onto_skip_2
from stroke_eit.edge.scans.channels import usable
from stroke_eit.firmware_interface.files import read
from stroke_eit.training.studies.paper import Load

DATA = "STROKE_EIT_DATA"


@dataclass(frozen=True)
class Recording:
    file: str
    first: int = 1
    last: int = 1
    """Frames, counted from 1."""

    def ohms(self) -> Reals:
        frames = list(read(Path(os.environ[DATA], self.file)))[self.first - 1 : self.last]
        channels = usable(frames[0].pattern, frames[0].pattern.frequencies[-1])
        return channels.take(np.array([frame.ohms for frame in frames])) @ onto_skip_2(channels.pattern).T


@dataclass(frozen=True)
class Measured:
    """That many frames, made by adding noise to these."""

    count: int
    healthy: tuple[Recording, ...]
    bleeds: tuple[Recording, ...]

    def clean(self, load: Load) -> tuple[Reals, Reals]:
        healthy, bleeds = (
            np.concatenate([each.ohms() for each in part]) for part in (self.healthy, self.bleeds)
        )
        return healthy[None], bleeds[None]


def kit4(*cases: str) -> tuple[Recording, ...]:
    return tuple(Recording(f"kit4/datamat_{case}.mat") for case in cases)


def ktc(name: str) -> tuple[Recording]:
    return (Recording(f"ktc2023/{name}.mat"),)


def sciospec(first: int, last: int) -> tuple[Recording]:
    return (Recording("sciospec_tank/setup.h5", first, last),)
