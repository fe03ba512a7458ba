"""The tank recipe, shrunk to train in seconds."""

import time
from dataclasses import replace

from training.loop import Schedule
from training.tank import population
from training.tank.recipe import TankRecipe


class TinyTanks(TankRecipe):
    def __init__(self, size="small", profile=None, shards=4, tanks=60, pause=0.0):
        super().__init__(size, profile)
        self.tanks, self.pause = tanks, pause
        self.shards = {"train": shards, "calibration": 1, "test": 1}
        schedule = Schedule(epochs=2, pool=4, passes=8, batch=64)
        self.modes = {mode: replace(plan, schedule=schedule) for mode, plan in self.modes.items()}

    def simulate(self, split, rng):
        time.sleep(self.pause)
        return population.simulate(rng, 16, self.tanks)
