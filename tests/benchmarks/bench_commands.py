"""Commands on small inputs, by the wall clock, beside the imports that they cannot avoid."""

import subprocess
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import stroke_eit
from stroke_eit.edge.verdicts.bundle import SHIPPED, load_bundle
from tests.benchmarks.processes import command, python
from tests.benchmarks.timing import Result
from tests.edge.daemon.rig import process

ENGINE = "numba, onnxruntime"


def run():
    with TemporaryDirectory() as folder:
        for model in sorted(path.stem for path in SHIPPED.glob("*.bundle")):
            file = Path(folder, f"{model}.csv")
            stroke_eit.write(file, load_bundle(model).samples[0].frames)
            yield beside(f"classify one CSV, {model}", ["classify", file, "--model", model], ENGINE)
        yield beside("stroke-eit --help", ["--help"], "click")
        yield beside("inspect one CSV", ["inspect", file], "numpy")
        picture = ["plot", file, "--model", model, "--out", Path(folder, "picture.png")]
        yield beside("plot one CSV", picture, f"{ENGINE}, matplotlib.figure")
    yield beside("exams", ["exams"], "sqlite3, numpy")
    yield beside("pair", ["pair", "10.42.0.1:8080"], "click, segno")
    yield beside("doctor", ["doctor"], ENGINE)
    yield beside("models", ["models"], ENGINE)
    yield Result("emulate: start to its port", median(map(emulate, range(3))), *importing(ENGINE))
    for target in "setup", "demo":
        yield Result(f"make {target}, once installed", make(target), *importing(ENGINE))


def importing(modules):
    return f"import {modules}", median(python(f"import {modules}").wall for _ in range(3))


def beside(name, arguments, imports):
    costs = [command(*arguments) for _ in range(4)][1:]
    return Result(name, median(cost.wall for cost in costs), *importing(imports), costs[0].megabytes)


def emulate(_):
    start = perf_counter()
    with process("emulate") as child:
        assert child.stdout.readline().startswith("/dev/")
        return perf_counter() - start


def make(target):
    line = ["make", "--assume-old=.venv/device.stamp", target]
    start = perf_counter()
    subprocess.run(line, check=True, capture_output=True)
    return perf_counter() - start
