"""Whole commands by the wall clock, start-up included, beside the imports that they cannot avoid."""

import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import stroke_eit
from edge.bundle import load_bundle
from tests.benchmarks.timing import Result


def seconds(*arguments):
    start = perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return perf_counter() - start


def beside(name, arguments, imports):
    rounds = [(seconds("-m", "stroke_eit", *arguments), seconds("-c", f"import {imports}")) for _ in range(6)]
    ours, theirs = map(median, zip(*rounds[1:], strict=True))
    return Result(name, ours, f"import {imports}", theirs)


def run():
    yield beside("stroke-eit --help", ["--help"], "click")
    with TemporaryDirectory() as folder:
        for model in ("tank", "head"):
            file = Path(folder, f"{model}.csv")
            stroke_eit.write(file, load_bundle(model).samples[0].frames)
            yield beside(
                f"classify one CSV, {model}", ["classify", file, "--model", model], "numba, onnxruntime"
            )
