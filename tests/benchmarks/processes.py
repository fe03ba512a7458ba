"""Programs timed from start to exit, with their peak memory."""

import resource
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile
from time import perf_counter
from typing import NamedTuple

# VmHWM, since a child's ru_maxrss starts from that of the large process that made it.
REPORT_PEAK = (
    "import atexit; atexit.register(lambda: open({!r}, 'w').write(open('/proc/self/status').read()))\n"
)
COMMAND = "from stroke_eit.cli import main; main()"


class Cost(NamedTuple):
    wall: float
    seconds: float
    """Processor time, that of worker processes included."""
    megabytes: float


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def python(code, *arguments, **options):
    with NamedTemporaryFile() as status:
        line = [sys.executable, "-c", REPORT_PEAK.format(status.name) + code, *map(str, arguments)]
        start, before = perf_counter(), children_seconds()
        child = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)
        wall, seconds = perf_counter() - start, children_seconds() - before
        assert child.returncode == 0, child.stderr
        kilobytes = float(Path(status.name).read_text().split("VmHWM:")[1].split()[0])
    return Cost(wall, seconds, kilobytes * 1024 / 1e6)


def command(*arguments, **options):
    return python(COMMAND, *arguments, **options)


def middle(job, *arguments, runs=3):
    """The cost of the median run, which is not the one that filled the caches."""
    return sorted((job(*arguments) for _ in range(runs)), key=lambda cost: cost.seconds)[runs // 2]
