"""Commands that do little but start, in processor time, beside the imports that they cannot avoid."""

import os
from tempfile import TemporaryDirectory

from tests.benchmarks.processes import command, middle, python
from tests.benchmarks.timing import Result

ENGINE = "numba, onnxruntime"
JOBS = {
    "--help": "click",
    "exams": "sqlite3, numpy",
    "pair 10.42.0.1:8080": "click, segno",
    "models": ENGINE,
    "doctor": ENGINE,
    "demo": ENGINE,
}


def run():
    for job, imports in JOBS.items():
        ours, floor = middle(command, *job.split()), middle(python, f"import {imports}")
        yield Result(
            f"stroke-eit {job.removesuffix(' 10.42.0.1:8080')}",
            ours.seconds,
            f"import {imports}",
            floor.seconds,
            ours.megabytes,
        )
    with TemporaryDirectory() as cache:
        cold = os.environ | {"NUMBA_CACHE_DIR": cache}
        for job in "demo", "simulate {}.seit --bleed 30@20,10,5":
            first, second = (command(*job.format(f"{cache}/{run}").split(), env=cold) for run in "12")
            name = f"stroke-eit {job.split()[0]}, the first time"
            yield Result(
                name, first.seconds, "the second time", second.seconds, first.megabytes, second.megabytes
            )
