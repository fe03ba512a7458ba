"""Each job on a usual input and on ten times as much, in processor time and peak memory."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpx
import psutil

import stroke_eit
from stroke_eit.edge.daemon.intake import WINDOW
from stroke_eit.firmware_interface.emulators import Emulator
from tests.benchmarks.bench_commands import write_study
from tests.benchmarks.processes import Cost, command, python
from tests.benchmarks.timing import grown
from tests.edge.daemon.rig import page_url, serve
from tests.edge.store.exams import judge, open_exam
from tests.tanks import METAL, tank

TANK = "--model", "tank"


def run():
    usual, large = dict(costs(1)), dict(costs(10))
    for name, cost in usual.items():
        yield grown(", ".join(name), cost[1:], large[name][1:])


def costs(times):
    with TemporaryDirectory() as name, patch.dict(os.environ, STROKE_EIT_HOME=name):
        for kind in recordings, exams, lists:
            yield from kind(Path(name), times)


def frames(count):
    return (frame for seed in range(count // 100) for frame in tank(METAL, 100, seed=seed))


def recordings(folder, times):
    long, table = folder / "long.seit", folder / "short.seit"
    stroke_eit.write(long, frames(10_000 * times))
    stroke_eit.write(table, frames(300 * times))
    size = "10,000 frames"
    yield ("classify", size), command("classify", long, *TANK)
    yield ("classify --every 8", size), command("classify", long, *TANK, "--every", WINDOW, "--json")
    yield (
        ("stroke_eit.classify", size),
        python(f"import stroke_eit; stroke_eit.classify({str(long)!r}, 'tank')"),
    )
    yield ("inspect", size), command("inspect", long)
    yield ("plot", size), command("plot", long, *TANK, "--out", folder / "picture.png")
    with Emulator(tank(METAL), rate=1e6) as emulator:
        arguments = folder / "recorded.seit", "--port", emulator.port, "--frames", 10_000 * times
        yield ("record", size), command("record", *arguments)
    size = "300 frames"
    yield ("convert to CSV", size), command("convert", table, folder / "again.csv")


def exams(folder, times):
    exam, stream, size = open_exam(), frames(1000 * WINDOW * times), "1,000 verdicts"
    for window in zip(*[stream] * WINDOW, strict=True):
        judge(exam, "monitor", window)
    exam.recorder.close(finished=True)
    yield ("exams show", size), command("exams", "show", 1)
    yield ("exams replay", size), command("exams", "replay", 1)
    for kind in "csv", "html":
        yield (f"exams export, {kind}", size), command("exams", "export", 1, folder / f"exam.{kind}")
    with serve(folder / "no port", "--http", "0", "--idle") as child:
        daemon = psutil.Process(child.pid)
        with httpx.Client(base_url=f"{page_url(child)}/api/exams/1", timeout=600) as client:
            for method, path in [("GET", "export.csv"), ("GET", "export.json"), ("POST", "replay")]:
                wall = client.request(method, path).raise_for_status().elapsed.total_seconds()
                yield (f"{method} {path}", size), Cost(wall, wall, daemon.memory_info().rss / 1e6)


def lists(folder, times):
    labels = write_study(folder, 60 * times)
    for job in "calibrate", "finetune":
        yield (job, "60 recordings"), command(job, labels, *TANK, "--out", folder / f"{job}.bundle")
