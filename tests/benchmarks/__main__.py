"""`make bench`: every `bench_*.py` here has a `run()` that yields results. Name some to run only those."""

import compileall
import json
import os
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from rich.console import Console
from rich.table import Table
from threadpoolctl import threadpool_limits

import stroke_eit
from tests.benchmarks.timing import JOBS, duration

REPORT = Path("build/bench.json")
THREADS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"


def table(rows):
    shown = Table("Job", "Ours", "Baseline", "Its time", "Ratio", "MB", "Its MB")
    for row in rows:
        ours, theirs = row["seconds"], row["baseline_seconds"]
        sizes = (f"{row[key]:.0f}" if row[key] else "" for key in ("megabytes", "baseline_megabytes"))
        shown.add_row(
            row["name"], duration(ours), row["baseline"], duration(theirs), f"{theirs / ours:.3g}", *sizes
        )
    return shown


def main(names):
    if unknown := set(names) - set(JOBS):
        sys.exit(f"there is no benchmark {', '.join(sorted(unknown))}: choose from {', '.join(JOBS)}")
    for path in Path(stroke_eit.__file__).parent.iterdir():  # as an install does, and has for the baselines
        (compileall.compile_dir if path.is_dir() else compileall.compile_file)(path, quiet=1)
    REPORT.parent.mkdir(exist_ok=True)
    console, rows, failed = Console(width=170), [], []
    for name in names:
        start = perf_counter()
        with TemporaryDirectory() as home:
            os.environ |= dict.fromkeys(THREADS, "1") | {
                "STROKE_EIT_HOME": home
            }  # never the user's own exams
            try:
                module = import_module(f"tests.benchmarks.bench_{name}")
                with threadpool_limits(1):
                    rows += (asdict(result) | {"group": name} for result in module.run())
            except Exception:
                console.print_exception()
                failed.append(name)
        REPORT.write_text(json.dumps(rows, indent=1))
        console.print(f"timed {name} in {perf_counter() - start:.0f} s", style="dim")
    console.print(table(rows))
    if failed:
        sys.exit(f"these benchmarks failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:] or JOBS)
