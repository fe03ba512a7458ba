"""A trained companion is a zip file of data: a manifest, ONNX, and TFLite for a network."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from stroke_eit.companions.declaration import Companion, Probabilities, Rows, about, overall
from stroke_eit.edge.verdicts.archive import MANIFEST, MAX_BYTES, open_archive, write_archive
from stroke_eit.edge.verdicts.runtimes import Network, file_kind, open_network
from stroke_eit.errors import InputError

FORMAT = 1


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    companion: str
    method: str
    classes: tuple[str, ...]
    positive: int | None
    """The index of the class that must not be missed."""
    sensitivity: float
    threshold: float | None
    conditions: str
    shape: Annotated[tuple[Annotated[int, msgspec.Meta(gt=0)], ...], msgspec.Meta(min_length=2)]
    """Of the input, starting with the rows that are taken at once."""
    seed: int
    metrics: dict[str, Any]

    def __post_init__(self) -> None:
        if self.positive not in (None, *range(len(self.classes))) or math.prod(self.shape) > MAX_BYTES:
            raise ValueError("its positive class or its shape is out of range")


def excludes(probabilities: Probabilities, positive: int, threshold: float | None) -> bool:
    """Nothing is ruled out without a threshold, or when it is the likeliest class."""
    return bool(threshold and probabilities[positive] < threshold and probabilities.argmax() != positive)


@dataclass(frozen=True, eq=False)
class Model:
    companion: Companion
    manifest: Manifest
    files: Mapping[str, bytes]
    """By kind: onnx and tflite."""
    runtime: str = "onnxruntime"

    @cached_property
    def network(self) -> Network:
        if (kind := file_kind(self.runtime)) not in self.files:
            raise InputError(f"it has no {kind} file; only onnxruntime runs a model that is not a network")
        return open_network(self.runtime, self.files[kind])

    def outputs(self, rows: Rows) -> Rows:
        batch, *shape = self.manifest.shape
        if list(rows.shape[1:]) != shape:
            raise InputError(f"it gives inputs of shape {rows.shape[1:]}, and the model takes {tuple(shape)}")
        parts = (rows[start : start + batch] for start in range(0, len(rows), batch))
        full = (np.resize(part, self.manifest.shape).astype(np.float32, copy=False) for part in parts)
        network = self.network
        try:
            return np.concatenate([network(part) for part in full])[: len(rows)]
        except Exception as error:  # the runtimes' own errors share no narrower base
            raise InputError(f"the model is damaged: {error}") from error

    def probabilities(self, item: Any) -> Probabilities:
        self.check_conditions(item)
        method = self.companion.methods[self.manifest.method]
        probabilities = method.pool(self.outputs(method.inputs(item)), len(self.manifest.classes))
        if probabilities.shape[-1] != len(self.manifest.classes):
            raise InputError("the model is damaged: its outputs do not match its classes")
        if not np.isfinite(probabilities).all():
            raise InputError("the model gives no finite answer for it")
        return overall(probabilities, self.manifest.positive)

    def check_conditions(self, item: Any) -> None:
        if (conditions := self.companion.conditions(item)) != self.manifest.conditions:
            raise InputError(f"it is {conditions}, but the model's cases were {self.manifest.conditions}")

    def answer(self, probabilities: Probabilities, doubt: str = "") -> dict[str, Any]:
        classes, positive, threshold = self.manifest.classes, self.manifest.positive, self.manifest.threshold
        return {
            "label": classes[probabilities.argmax()],
            "probabilities": dict(zip(classes, probabilities.astype(float).round(4).tolist(), strict=True)),
            "positive": None if positive is None else classes[positive],
            "positive_excluded": positive is not None
            and not doubt
            and excludes(probabilities, positive, threshold),
            "reason": doubt,
            "threshold": threshold,
            "model": self.manifest.method,
        }

    def save(self, path: Path) -> None:
        files = {f"model.{kind}": content for kind, content in self.files.items()}
        files[MANIFEST] = msgspec.json.format(msgspec.json.encode(self.manifest))
        write_archive(path, files, compress=False)  # weights hardly shrink, and are slow to inflate


def in_words(answer: Mapping[str, Any]) -> str:
    odds = ", ".join(f"{name} {p:.1%}" for name, p in answer["probabilities"].items())
    parts = [f"{answer['label']} ({odds})", answer["reason"]]
    if answer["positive"] not in (None, answer["label"]):
        parts.insert(1, f"{answer['positive']} is {'' if answer['positive_excluded'] else 'not '}ruled out")
    return "; ".join(filter(None, parts))


def load_model(companion: Companion, path: Path, runtime: str = "onnxruntime") -> Model:
    with about(path):
        with open_archive(path, "model", FORMAT) as archive:
            manifest, kind = msgspec.json.decode(archive.read(MANIFEST), type=Manifest), file_kind(runtime)
            files = {kind: archive.read(f"model.{kind}")} if f"model.{kind}" in archive.namelist() else {}
        if manifest.companion != companion.name or manifest.method not in companion.methods:
            raise InputError(
                f"it is the {manifest.companion} model {manifest.method}, not one for {companion.name}"
            )
        model = Model(companion, manifest, files, runtime)
        _ = model.network  # so that a fault is the model's, not a case's
    return model
