from functools import cache

import numpy as np
import pytest

from stroke_eit.training.recipes.head.recipe import CapRecipe, HeadRecipe
from stroke_eit.training.simulation.head.splits import SPLITS, simulate

HARDWARE = {"head": HeadRecipe.usual_hardware, "cap": CapRecipe.usual_hardware}


@cache
def heads_for(model):
    """Heads of the usual population that no split holds."""
    return simulate(SPLITS["unseen"], HARDWARE[model]().headgear, 12, np.random.default_rng(2024))


@pytest.fixture(scope="package", params=["head", "cap"])
def model(request):
    return request.param


@pytest.fixture(scope="package")
def heads(model):
    return heads_for(model)


@pytest.fixture(scope="package")
def hardware(model):
    return HARDWARE[model]()
