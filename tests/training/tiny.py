"""The tank recipe, shrunk to train in seconds."""

import time
from dataclasses import replace
from functools import partial

from stroke_eit.training.learning.loop import Schedule
from stroke_eit.training.recipes.tank import TankRecipe
from stroke_eit.training.simulation.tank import population


class TinyTanks(TankRecipe):
    def __init__(self, size="full", profile=None, shards=4, tanks=60, pause=0.0):
        super().__init__(size, profile)
        self.simulate = partial(simulate, tanks, pause)
        self.shards = {"train": shards, "calibration": 1, "test": 1}
        schedule = Schedule(epochs=2, pool=4, passes=8, batch=64)
        self.modes = {mode: replace(plan, schedule=schedule) for mode, plan in self.modes.items()}


def simulate(tanks, pause, split, rng):
    time.sleep(pause)
    return population.simulate(rng, 16, tanks)
