"""Runs papers' jobs on every core. Each job's results are stored as it ends, so a run can resume."""

import zlib
from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from stroke_eit import atomic, edge, training
from stroke_eit.errors import InputError
from stroke_eit.training.learning.trained import Trained
from stroke_eit.training.progress import track
from stroke_eit.training.simulation.shards import Shard, Shards, side_by_side
from stroke_eit.training.studies.paper import Model, Paper, Plot
from stroke_eit.training.studies.report import Findings, write_report
from stroke_eit.training.studies.row import Row

Exporter = Callable[[Model | Trained, Path], list[Path]]
"""Writes a checked model to a folder, and names the files."""


def reproduce(papers: Sequence[Paper], folder: Path, export: Exporter) -> list[Row]:
    """Writes results.json and report.md to `folder`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    runs = [Run(paper, folder) for paper in papers]
    for run in runs:
        run.shards.simulate()
    wanted = [(run, name) for run in runs for name in run.paper.jobs()]
    missing = [(run, name) for run, name in wanted if not run.path(name).exists()]
    with side_by_side({(run, name): partial(run.do, name, export) for run, name in missing}) as finished:
        for (run, name), found in track(finished, "Studies", len(wanted), len(wanted) - len(missing)):
            run.store(name, found)
    findings = {run.paper: run.findings() for run in runs}
    rows = [row for each in findings.values() for row in each.rows]
    (folder / "results.json").write_bytes(msgspec.json.format(msgspec.json.encode(rows)))
    write_report(findings, folder)
    return rows


class Run:
    """One paper at one size, with this version of the code."""

    def __init__(self, paper: Paper, root: Path) -> None:
        self.paper, self.root = paper, root
        self.shards = Shards(paper, 0, root / paper.name / "shards")
        self.folder = root / paper.name / f"{paper.size}-{_version()}"

    def path(self, job: str) -> Path:
        return self.folder / f"{job}.json"

    def load(self, split: str) -> Shard:
        parts = [self.shards.load(split, index) for index in range(self.paper.shards[split])]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def do(self, job: str, export: Exporter) -> Findings:
        self.folder.mkdir(parents=True, exist_ok=True)
        torch.set_num_threads(1)
        torch.manual_seed(zlib.crc32(job.encode()))
        found = Findings()
        with threadpool_limits(1):
            for item in self.paper.jobs()[job](self.load):
                if isinstance(item, Row):
                    found.rows.append(item)
                elif isinstance(item, str):
                    found.notes.append(item)
                elif isinstance(item, Plot):
                    item.figure.savefig(picture := self.folder / f"{item.name}.png", dpi=80)
                    found.plots[picture.relative_to(self.root).as_posix()] = item.caption
                else:
                    found.models += [
                        each.relative_to(self.root).as_posix() for each in export(item, self.folder)
                    ]
        return found

    def store(self, job: str, found: Findings) -> None:
        atomic.write(self.path(job), msgspec.json.encode(found))

    def findings(self) -> Findings:
        parts = [msgspec.json.decode(self.path(job).read_bytes(), type=Findings) for job in self.paper.jobs()]
        return Findings(
            rows=[row for part in parts for row in part.rows],
            notes=[note for part in parts for note in part.notes],
            plots={path: caption for part in parts for path, caption in part.plots.items()},
            models=[path for part in parts for path in part.models],
        )


def _version() -> str:
    """Results are not reused once any code that they could depend on has changed."""
    sources = (sorted(Path(package.__path__[0]).rglob("*.py")) for package in (edge, training))
    return sha256(b"".join(path.read_bytes() for paths in sources for path in paths)).hexdigest()[:8]
