"""Simulated shards on disk. Each has its own seed, so where and when it is made changes nothing."""

import os
import signal
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from stroke_eit.atomic import whole_file
from stroke_eit.errors import InputError
from stroke_eit.training.progress import track
from stroke_eit.training.simulation.sources import sources

Shard = dict[str, NDArray[Any]]
Simulator = partial[Shard]
"""A function with its settings bound, which then takes a split's name and a random generator.

Stored shards are reused while the settings, the function's module and all that it imports are unchanged.
"""


class Population(Protocol):
    """A `Recipe` or a `Paper`."""

    shards: dict[str, int]
    simulate: Simulator


K = TypeVar("K")
T = TypeVar("T")
P = TypeVar("P", bound=Population)


def generator(seed: int, *names: object) -> np.random.Generator:
    """An independent stream for each combination of names."""
    return np.random.default_rng([seed, *(zlib.crc32(str(name).encode()) for name in names)])


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Shards(Generic[P]):
    def __init__(self, recipe: P, seed: int, folder: Path) -> None:
        self.recipe, self.seed = recipe, seed
        simulate = recipe.simulate
        key = (
            seed,
            simulate.func.__name__,
            simulate.args,
            simulate.keywords,
            sources(simulate.func.__module__),
        )
        self.folder = folder / sha256(repr(key).encode()).hexdigest()[:12]

    def path(self, split: str, index: int) -> Path:
        return self.folder / f"{split}-{index:05}.npz"

    def load(self, split: str, index: int) -> Shard:
        with np.load(self.path(split, index)) as arrays:
            return dict(arrays)

    def each(self, split: str) -> Iterator[Shard]:
        return (self.load(split, index) for index in range(self.recipe.shards[split]))

    def simulate(self, scheduler: str | None = None) -> None:
        """Make the shards that are missing, on every core or on a Dask cluster."""
        wanted = [(split, index) for split, count in self.recipe.shards.items() for index in range(count)]
        missing = [key for key in wanted if not self.path(*key).exists()]
        if not missing:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        calls = {key: partial(_simulate, self.recipe.simulate, self.seed, *key) for key in missing}
        with side_by_side(calls, scheduler) as finished:
            for key, shard in track(finished, "Simulating", len(wanted), len(wanted) - len(missing)):
                with whole_file(self.path(*key)) as file:
                    np.savez(file, allow_pickle=False, **shard)


def _simulate(simulate: Simulator, seed: int, split: str, index: int) -> Shard:
    with threadpool_limits(1):  # sums then run in one order, whatever the machine's cores
        return simulate(split, generator(seed, "simulate", split, index))


@contextmanager
def side_by_side(
    calls: Mapping[K, Callable[[], T]], scheduler: str | None = None
) -> Iterator[Iterator[tuple[K, T]]]:
    """Each call's result as it ends. On leaving early, the others are given up."""
    with _executor(scheduler) as executor:
        jobs = {executor.submit(call): key for key, call in calls.items()}
        yield ((jobs.pop(job), job.result()) for job in as_completed(jobs))


def _end_with(lifeline: Connection) -> None:
    """A worker ends once the parent lets go or dies, or Ctrl-C would wait for jobs that may take an hour."""

    def watch() -> None:
        lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


@contextmanager
def _executor(scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        lifeline, held = Pipe(duplex=False)
        with ProcessPoolExecutor(cores(), get_context("spawn"), _end_with, (lifeline,)) as pool, held:
            yield pool
            pool.shutdown()  # before letting go, so that workers can clean up
        return
    from distributed import Client

    try:
        client = Client(scheduler, timeout=20)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield client.get_executor()
