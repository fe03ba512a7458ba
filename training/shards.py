"""Simulated shards on disk. Each has its own seed, so where and when it is made changes nothing."""

import os
import sys
import zlib
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from hashlib import sha256
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from firmware_interface.errors import InputError
from training.progress import track
from training.recipe import Recipe, Shard


def generator(seed: int, *names: object) -> np.random.Generator:
    """An independent stream for each combination of names."""
    return np.random.default_rng([seed, *(zlib.crc32(str(name).encode()) for name in names)])


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Shards:
    def __init__(self, recipe: Recipe, seed: int, folder: Path) -> None:
        self.recipe, self.seed = recipe, seed
        sources = [
            Path(module.__file__ or "").read_text() if (module := sys.modules.get(item)) else item
            for item in recipe.simulation
        ]
        self.folder = folder / sha256(repr((seed, sources)).encode()).hexdigest()[:12]

    def path(self, split: str, index: int) -> Path:
        return self.folder / f"{split}-{index:05}.npz"

    def load(self, split: str, index: int) -> Shard:
        with np.load(self.path(split, index)) as arrays:
            return dict(arrays)

    def simulate(self, scheduler: str | None = None) -> None:
        """Make the shards that are missing, on every core or on a Dask cluster."""
        wanted = [(split, index) for split, count in self.recipe.shards.items() for index in range(count)]
        missing = [key for key in wanted if not self.path(*key).exists()]
        if not missing:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        with _executor(scheduler) as executor:
            jobs = {executor.submit(_simulate, self.recipe, self.seed, *key): key for key in missing}
            try:
                for job in track(as_completed(jobs), "Simulating", len(wanted), len(wanted) - len(missing)):
                    self._store(self.path(*jobs.pop(job)), job.result())
            finally:
                for job in jobs:
                    job.cancel()

    @staticmethod
    def _store(path: Path, shard: Shard) -> None:
        partial = path.with_suffix(".partial")
        with partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **shard)
        partial.replace(path)


def _simulate(recipe: Recipe, seed: int, split: str, index: int) -> Shard:
    with threadpool_limits(1):  # sums then run in one order, whatever the machine's cores
        return recipe.simulate(split, generator(seed, "simulate", split, index))


@contextmanager
def _executor(scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        with ProcessPoolExecutor(cores(), get_context("spawn")) as pool:
            yield pool
        return
    from distributed import Client

    try:
        client = Client(scheduler, timeout=20)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield client.get_executor()
