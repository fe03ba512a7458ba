"""Shards seen through a simulated device, in worker processes that stay a little ahead of training."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from threadpoolctl import threadpool_limits
from torch.utils.data import DataLoader, Dataset

from stroke_eit.edge.features import FeatureSettings
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.recipe import Recipe
from stroke_eit.training.simulation.shards import Shards, cores, generator

SUBJECTS_PER_SHARD = 2**32


@dataclass
class Observations(Dataset[Examples]):
    """Item i depends on the seed and on i alone, so the number of workers changes nothing."""

    shards: Shards[Recipe]
    features: FeatureSettings
    mode: Mode
    split: str
    condition: str
    epochs: int = 1

    def __len__(self) -> int:
        return self.epochs * self.shards.recipe.shards[self.split]

    def __getitem__(self, item: int) -> Examples:
        recipe, seed = self.shards.recipe, self.shards.seed
        epoch, place = divmod(item, recipe.shards[self.split])
        index = int(generator(seed, "order", epoch).permutation(recipe.shards[self.split])[place])
        rng = generator(seed, "observe", self.mode, self.condition, item)
        with np.errstate(all="ignore"):
            seen = recipe.observe(
                self.shards.load(self.split, index), self.features, self.mode, self.condition, rng
            )
        return replace(seen, subject=seen.subject + index * SUBJECTS_PER_SHARD)

    def stream(self) -> Iterator[Examples]:
        return iter(
            DataLoader(self, None, num_workers=cores(), prefetch_factor=4, worker_init_fn=_one_thread)
        )

    def pools(self, size: int) -> Iterator[Examples]:
        stream = self.stream()
        while parts := list(islice(stream, size)):
            yield Examples.join(parts)


def _one_thread(worker: int) -> None:
    threadpool_limits(1)
