"""`stroke-eit serve` in its own process, fed by the emulator, with storage on."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import httpx
import psutil

from stroke_eit.edge.daemon.intake import WINDOW
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.firmware_interface.emulators import Emulator
from stroke_eit.firmware_interface.pattern import Pattern
from tests.benchmarks.timing import Result
from tests.edge.daemon.rig import next_line, page_url, serve
from tests.tanks import METAL, tank

RATE, SECONDS = 100, 10


def run():
    yield from map(warm_start, ["tank", "head"])
    yield keeping_up(page=False)
    yield keeping_up(page=True)


@contextmanager
def daemon(emulator, *arguments):
    """Its store is under build/, on a real disk: in /tmp an fsync may cost nothing."""
    Path("build").mkdir(exist_ok=True)
    with (
        TemporaryDirectory(dir="build") as home,
        serve(emulator.port, *arguments, env=os.environ | {"STROKE_EIT_HOME": home}) as child,
    ):
        yield child


def resident_megabytes(child):
    return psutil.Process(child.pid).memory_info().rss / 1e6


def warm_start(model):
    """By the wall clock, with the first window's 0.4 s at 20 frames/s included."""
    ours, imports = [], []
    with Emulator(load_bundle(model).samples[0].frames, rate=20) as emulator:
        for _ in range(4):
            start = perf_counter()
            with daemon(emulator, "--model", model) as child:
                next_line(child)
                ours.append(perf_counter() - start)
                megabytes = resident_megabytes(child)
            start = perf_counter()
            subprocess.run([sys.executable, "-c", "import numba, onnxruntime"], check=True)
            imports.append(perf_counter() - start)
    name = f"serve --model {model}: start to first verdict"
    return Result(name, median(ours[1:]), "importing numba and onnxruntime", median(imports[1:]), megabytes)


def keeping_up(page):
    frames = tank(METAL, pattern=Pattern.skip(32))
    with Emulator(frames, rate=RATE) as emulator, daemon(emulator, *["--http", "0"] * page) as child:
        first, process = next_line(child), psutil.Process(child.pid)
        before, windows = sum(process.cpu_times()[:2]), SECONDS * RATE // WINDOW
        lines = [next_line(child) for _ in range(windows)]
        used = sum(process.cpu_times()[:2]) - before
        assert {(line["verdict"], line["exam"]) for line in [first, *lines]} == {("bleed", 1)}
        if page:
            with httpx.Client(base_url=page_url(child), timeout=60) as client:
                counters = client.get("/api/status").json()["counters"]
                assert counters["dropped_frames"] == counters["lost_frames"] == 0
                client.get("/api/picture.svg")
        name = f"serve{' --http' * page}: processor time for 1 s of {RATE} frames/s, 32 electrodes"
        return Result(name, used / SECONDS, "one core", 1.0, resident_megabytes(child))
