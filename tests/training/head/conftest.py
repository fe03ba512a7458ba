import numpy as np
import pytest

from stroke_eit.training.simulation.head.splits import SPLITS, simulate


@pytest.fixture(scope="package")
def heads():
    """Four-layer heads that no split holds."""
    return simulate(SPLITS["unseen"], 16, 24, np.random.default_rng(2024))
