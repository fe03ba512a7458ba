import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

from stroke_eit.errors import InputError
from stroke_eit.training.learning.recipe import RECIPES, find_recipe
from stroke_eit.training.simulation.shards import Shards
from stroke_eit.training.simulation.sources import sources
from tests.training.tiny import TinyTanks


def contents(shards):
    return {path.name: dict(np.load(path)) for path in shards.folder.glob("*.npz")}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    shards = Shards(TinyTanks(shards=10, tanks=2), 0, tmp_path_factory.mktemp("local"))
    shards.simulate()
    return shards


def test_no_two_shards_share_a_tank(local):
    assert len({shard["baseline"].tobytes() for shard in contents(local).values()}) == 12


def test_an_interrupted_run_makes_only_what_is_missing(local):
    before, kept = contents(local), local.path("train", 0).stat().st_mtime_ns
    local.path("train", 3).rename(local.path("train", 3).with_suffix(".partial"))
    local.simulate()
    np.testing.assert_equal(contents(local), before)
    assert local.path("train", 0).stat().st_mtime_ns == kept


def test_another_seed_or_setting_does_not_reuse_them(local):
    other = TinyTanks(shards=10, tanks=3)
    folders = {Shards(*each, local.folder.parent).folder for each in [(local.recipe, 1), (other, 0)]}
    assert len(folders | {local.folder}) == 3


@pytest.mark.parametrize("name", RECIPES)
def test_the_key_holds_the_solver_of_every_recipe_but_no_network(name):
    code = b"".join(sources(find_recipe(name)().simulate.func.__module__))
    assert b"cholesky" in code.lower()
    assert b"import torch" not in code


def test_a_cluster_gives_the_same_shards_though_a_worker_is_killed(local, tmp_path):
    shards = Shards(TinyTanks(shards=10, tanks=2, pause=0.3), 0, tmp_path)
    with ExitStack() as stack:
        cluster = stack.enter_context(LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None))
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [
            stack.enter_context(subprocess.Popen(command, cwd=Path(__file__).parents[2])) for _ in range(2)
        ]
        for worker in workers:
            stack.callback(worker.kill)
        with Client(cluster) as client:
            client.wait_for_workers(2, timeout=120)
        run = stack.enter_context(ThreadPoolExecutor()).submit(shards.simulate, cluster.scheduler_address)
        while not run.done() and len(list(shards.folder.glob("*.npz"))) < 2:
            time.sleep(0.02)
        assert not run.done()
        workers[0].kill()
        run.result(timeout=180)
    np.testing.assert_equal(contents(shards), contents(local))


def test_a_wrong_scheduler_address_is_named(tmp_path):
    with pytest.raises(InputError, match="nonsense://"):
        Shards(TinyTanks(), 0, tmp_path).simulate("nonsense://127.0.0.1:1")
