import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure

from stroke_eit.export import studies
from stroke_eit.export.bundling import ExportError
from stroke_eit.export.studies import export_model
from stroke_eit.training.simulation import shards
from stroke_eit.training.studies.paper import Model, Paper, Plot
from stroke_eit.training.studies.row import Published, Row
from stroke_eit.training.studies.runner import reproduce

NAMES = {"paper": "coins", "model": "guess", "input": "none", "test_set": "fair", "noise": "none"}


def toss(split, rng):
    return {"bleed": np.arange(10) % 2 == 0}


class Coins(Paper):
    """Its second job fails while the file `broken` exists, and each job leaves a mark when it runs."""

    name, title, about = "coins", "Coins", "Tossed."

    def __init__(self, folder):
        super().__init__("small")
        self.folder, self.shards, self.simulate = folder, {"test": 2}, partial(toss)

    def jobs(self):
        return {"first": self.first, "second": self.second}

    def first(self, load):
        (self.folder / "first ran").touch(exist_ok=False)
        bleed = load("test")["bleed"]
        yield Row.of(bleed, bleed, Published(0.9), study="One toss", **NAMES)
        yield from ("A note.", Plot("toss", "A caption.", Figure()))

    def second(self, load):
        if (self.folder / "broken").exists():
            raise InterruptedError
        yield Model("coin", None, None)


def touch_model(model, folder):
    (path := folder / f"{model.name}.onnx").touch()
    return [path]


def test_a_run_resumes_after_an_interruption_and_reports_everything(tmp_path, monkeypatch):
    monkeypatch.setattr(
        shards, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1)
    )  # spares four imports
    (tmp_path / "broken").touch()
    with pytest.raises(InterruptedError):
        reproduce([Coins(tmp_path)], tmp_path, touch_model)
    assert not (tmp_path / "results.json").exists()

    (tmp_path / "broken").unlink()
    reproduce([Coins(tmp_path)], tmp_path, touch_model)
    (row,) = json.loads((tmp_path / "results.json").read_text())
    figures = {"published": 0.9, "accuracy": 1, "sensitivity": 1, "specificity": 1, "cases": 20}
    assert row.items() >= (NAMES | figures).items()
    report = (tmp_path / "report.md").read_text()
    assert all(text in report for text in ("### One toss", "| 0.9000 |", "A note.", "A caption."))
    links = re.findall(r"\]\((.+?)\)", report)
    assert [Path(link).name for link in links] == ["one-toss.png", "toss.png", "coin.onnx"]
    assert all((tmp_path / link).exists() for link in links)


def test_a_row_averages_repeats_without_counting_them_as_new_subjects():
    bleed = np.arange(100) < 50
    half = bleed & (np.arange(100) < 25)
    row = Row.of(bleed, [bleed, half], study="", **NAMES)
    assert (row.accuracy, row.sensitivity, row.specificity) == (0.875, 0.75, 1)
    assert row.deviation == pytest.approx(0.25 / 2**0.5, abs=1e-4)
    assert Row.of(bleed, [bleed, half] * 5, study="", **NAMES).interval == row.interval


def test_a_network_is_written_only_if_both_runtimes_agree_with_torch(tmp_path, monkeypatch):
    torch.manual_seed(0)
    network, inputs = torch.nn.Linear(4, 1), np.eye(4, dtype=np.float32)
    files = {
        "to_onnx": studies.to_onnx(network, inputs[:1]),
        "to_tflite": studies.to_tflite(network, inputs[:1]),
    }
    for name, content in files.items():
        monkeypatch.setattr(studies, name, lambda *_, content=content: content)
    with pytest.raises(ExportError, match="other: onnxruntime differs"):
        export_model(Model("other", torch.nn.Linear(4, 1), inputs), tmp_path)
    written = export_model(Model("own", network, inputs), tmp_path)
    assert written == sorted(tmp_path.iterdir()) == [tmp_path / "own.onnx", tmp_path / "own.tflite"]
