"""The benchmarks are too slow for every run, but a name that they use must not vanish unnoticed."""

from importlib import import_module
from inspect import isgeneratorfunction

import pytest

from tests.benchmarks.timing import JOBS


@pytest.mark.parametrize("name", JOBS)
def test_each_benchmark_loads(name):
    assert isgeneratorfunction(import_module(f"tests.benchmarks.bench_{name}").run)
