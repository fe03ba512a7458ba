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
from tests.tanks import tank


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
        yield long_recording(Path(folder))


# VmHWM, since a child's ru_maxrss starts from that of this large process.
PEAK = """
import sys, time, stroke_eit
stroke_eit.classify(next(stroke_eit.read(sys.argv[1])), "tank")
start = time.process_time()
assert stroke_eit.classify(sys.argv[1], "tank").verdict == "none"
print(time.process_time() - start, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def long_recording(folder):
    figures = []
    for thousands in (10, 100):
        file = folder / f"{thousands}.seit"
        stroke_eit.write(file, (frame for seed in range(thousands) for frame in tank(count=1000, seed=seed)))
        taken, kilobytes = map(float, subprocess.check_output([sys.executable, "-c", PEAK, file]).split())
        figures.append((taken, kilobytes * 1024 / 1e6))
    (short, short_megabytes), (long, megabytes) = figures
    name = "classify a recording of 100,000 frames"
    return Result(name, long, "one of 10,000, times ten", 10 * short, megabytes, short_megabytes)
