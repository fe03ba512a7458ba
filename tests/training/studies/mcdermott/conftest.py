import pytest

from stroke_eit.training.simulation.shards import generator
from stroke_eit.training.studies.mcdermott import heads


@pytest.fixture(scope="package")
def load():
    """A few random heads in each split, and the paper's base head beside three others."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(heads, "HEADS_PER_SHARD", 24)
        patch.setattr(heads, "SCALINGS", heads.SCALINGS[:2])
        patch.setattr(heads, "MESHES", dict.fromkeys(heads.MESHES, (0,)))
        splits = {split: heads.simulate(split, generator(0, split)) for split in ["paper", *heads.MESHES]}
    return splits.__getitem__
