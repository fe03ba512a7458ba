"""Distributions that NumPy's generator lacks."""

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Reals


def log_uniform(rng: Generator, low: float, high: float, size: tuple[int, ...] = ()) -> Reals:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))
