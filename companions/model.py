"""A trained companion is a zip file of data: a manifest, a novelty check, ONNX, and TFLite for a network."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from stroke_eit.companions.declaration import Case, Companion, Probabilities, Rows, about, as_options, overall
from stroke_eit.companions.novelty import NoveltyCheck
from stroke_eit.edge.verdicts.archive import MANIFEST, MAX_BYTES, open_archive, write_archive
from stroke_eit.edge.verdicts.runtimes import Network, file_kind, open_network
from stroke_eit.errors import InputError

FORMAT = 2  # format 1 has no novelty check
NOVELTY = "novelty.json"
NO_CHECK = "the model is too old to know whether a case is like its training cases: train it again"

log = logging.getLogger(__name__)


class CompanionManifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    companion: str
    method: str
    classes: tuple[str, ...]
    positive: int | None
    """The index of the class that must not be missed."""
    sensitivity: float
    threshold: float | None
    conditions: str
    assumed: dict[str, float | str] = {}
    """The options with which a public set's files were read, since they state too little."""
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
class CompanionModel:
    """A trained classifier, from `load_model` or `train`. It runs without torch."""

    companion: Companion
    manifest: CompanionManifest
    files: Mapping[str, bytes]
    """By kind: onnx and tflite."""
    novelty: NoveltyCheck | None = None
    runtime: str = "onnxruntime"

    def read(self, case: Case, **options: Any) -> Any:
        """The companion's `read`. A file that states too little is read as the model's own cases were."""
        item = self.companion.read(case, **options)
        assumed = {name: value for name, value in self.manifest.assumed.items() if options.get(name) is None}
        if assumed and self.companion.conditions(item) != self.manifest.conditions:
            log.warning("%s: taking %s, as for the model's own cases.", case.path, as_options(assumed))
            return self.companion.read(case, **options | assumed)
        return item

    def predict(self, item: Any) -> dict[str, Any]:
        """The answer for what `read` gave, with the fields of `predict --json`.

        `positive_excluded` is the only field that rules anything out; where the case itself prevents
        that, `reason` says why. Raises `InputError` for a case that the model cannot take. Example:

            model.predict(model.read(case))["positive_excluded"]
        """
        probabilities = self.probabilities(item)
        return self.answer(probabilities, self.companion.describe(item), self.companion.doubt(item))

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

    def answer(self, probabilities: Probabilities, descriptors: Rows, doubt: str = "") -> dict[str, Any]:
        classes, positive, threshold = self.manifest.classes, self.manifest.positive, self.manifest.threshold
        doubt = "; ".join(filter(None, [doubt, self._novelty(descriptors, int(probabilities.argmax()))]))
        return {
            "label": classes[probabilities.argmax()],
            "probabilities": self.by_class(probabilities),
            "positive": None if positive is None else classes[positive],
            "positive_excluded": positive is not None
            and not doubt
            and excludes(probabilities, positive, threshold),
            "reason": doubt,
            "threshold": threshold,
            "model": self.manifest.method,
        }

    def by_class(self, probabilities: Probabilities) -> dict[str, float]:
        return dict(zip(self.manifest.classes, probabilities.astype(float).round(4).tolist(), strict=True))

    def _novelty(self, descriptors: Rows, label: int) -> str:
        """To be cleared, a case must resemble those that were not positive."""
        if not self.novelty:
            return NO_CHECK if self.manifest.threshold else ""
        positive = self.manifest.positive
        try:
            return self.novelty.doubt(descriptors, without=None if label == positive else positive)
        except ValueError as error:
            raise InputError("the model is damaged: its novelty check does not fit its inputs") from error

    def save(self, path: Path) -> None:
        """Write the model's file, whole or not at all. Raises `OutputError` if it cannot be written."""
        files = {f"model.{kind}": content for kind, content in self.files.items()}
        files[MANIFEST] = msgspec.json.format(msgspec.json.encode(self.manifest))
        if self.novelty:
            files[NOVELTY] = msgspec.json.encode(self.novelty)
        write_archive(path, files, compress=False)  # weights hardly shrink, and are slow to inflate


def in_words(answer: Mapping[str, Any]) -> str:
    odds = ", ".join(f"{name} {p:.1%}" for name, p in answer["probabilities"].items())
    parts = [f"{answer['label']} ({odds})", answer["reason"]]
    if answer["positive"] not in (None, answer["label"]):
        parts.insert(1, f"{answer['positive']} is {'' if answer['positive_excluded'] else 'not '}ruled out")
    return "; ".join(filter(None, parts))


def load_model(companion: Companion, path: Path, runtime: str = "onnxruntime") -> CompanionModel:
    """Open a file that `train` wrote for this companion, in any release.

    `runtime` is `onnxruntime` or, for a network, `litert`. Raises `InputError` if the file is missing,
    damaged or another companion's. Example:

        model = load_model(COMPANION, Path("eeg.model"))
    """
    if not path.exists():
        raise InputError(
            f"{path}: there is no such model, and none is shipped. Name yours with --model, or train one on "
            f"labelled cases:  stroke-eit companion train {companion.name} FOLDER"
        )
    with about(path):
        with open_archive(path, "model", FORMAT) as archive:
            manifest, kind = (
                msgspec.json.decode(archive.read(MANIFEST), type=CompanionManifest),
                file_kind(runtime),
            )
            files = {kind: archive.read(f"model.{kind}")} if f"model.{kind}" in archive.namelist() else {}
            checked = NOVELTY in archive.namelist()
            novelty = msgspec.json.decode(archive.read(NOVELTY), type=NoveltyCheck) if checked else None
        if manifest.companion != companion.name or manifest.method not in companion.methods:
            raise InputError(
                f"it is the {manifest.companion} model {manifest.method}, not one for {companion.name}"
            )
        model = CompanionModel(companion, manifest, files, novelty, runtime)
        _ = model.network  # so that a fault is the model's, not a case's
    return model
