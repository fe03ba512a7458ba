"""Time our code and a baseline in turn, so that both meet the same machine."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import process_time

JOBS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))


@dataclass
class Result:
    name: str
    seconds: float
    baseline: str
    baseline_seconds: float
    megabytes: float | None = None
    baseline_megabytes: float | None = None


def grown(name, usual, large):
    """From the (seconds, megabytes) of a usual input and of ten times as much."""
    return Result(f"{name}, times ten", large[0], "a tenth as much", usual[0], large[1], usual[1])


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def compare(name, ours, baseline_name, baseline, inputs, rounds=10):
    """The median processor seconds a call. `inputs()` gives a fresh argument for each, outside the timing.

    A round runs each side for about 20 ms, and at least once. On a busy machine the wall clock would
    count other programs' turns against the slower side.
    """
    sides = {ours: [], baseline: []}
    for job in sides:
        job(inputs())
    for _ in range(rounds):
        for job, times in sides.items():
            until = process_time() + 0.02
            while True:
                argument = inputs()
                start = process_time()
                job(argument)
                times.append(process_time() - start)
                if process_time() > until:
                    break
    return Result(name, median(sides[ours]), baseline_name, median(sides[baseline]))
