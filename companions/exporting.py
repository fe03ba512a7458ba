"""Training on all the cases, and export. Nothing is kept unless it answers as the original does."""

import warnings
from dataclasses import replace

import numpy as np

from stroke_eit.companions.dataset import BEST, Dataset
from stroke_eit.companions.declaration import FOLDS, SENSITIVITY, Method, Rows
from stroke_eit.companions.fitting import Fitted
from stroke_eit.companions.model import Manifest, Model
from stroke_eit.companions.scoring import summary, threshold
from stroke_eit.companions.validation import Folds, cross_validate
from stroke_eit.edge.verdicts.runtimes import RUNTIMES
from stroke_eit.errors import StrokeEitError

TOLERANCE = 1e-3
TREE_FLIPS = 0.02  # the share of rows that single precision may send down a tree's other branch


def train(data: Dataset, folds: int = FOLDS, seed: int = 0, sensitivity: float = SENSITIVITY) -> Model:
    """The data set's one model. Its threshold and its figures come from cross-validation."""
    companion, (model,) = data.companion, data.models
    split = Folds(data, folds, seed)
    runs = cross_validate(model, [split])
    name = split.choice() if model == BEST else model
    method = companion.methods[name]
    (own_run,) = cross_validate(name, [split]) if model == BEST else runs
    fitted = Fitted.of(method, data.training_set(method, np.full(len(data.labels), True), seed))
    fitted = fitted.behind(method.front) if method.front else fitted
    rows = _spread(data, method)
    batch = np.resize(rows, (method.batch, *rows.shape[1:]))
    manifest = Manifest(
        companion=companion.name,
        method=name,
        classes=data.classes,
        positive=data.positive,
        sensitivity=sensitivity,
        threshold=threshold(data, own_run, sensitivity),
        conditions=data.conditions,
        shape=batch.shape,
        seed=seed,
        metrics=summary(data, runs, sensitivity),
    )
    exported = Model(companion, manifest, _converted(fitted, batch))
    check_parity(exported, fitted, rows)
    return exported


def check_parity(model: Model, fitted: Fitted, rows: Rows) -> None:
    truth = fitted.outputs(rows)
    for runtime in ("onnxruntime", "litert"):
        if RUNTIMES[runtime][1] in model.files:
            outputs = replace(model, runtime=runtime).outputs(rows)
            close = np.isclose(outputs, truth, TOLERANCE, TOLERANCE).reshape(len(rows), -1).all(axis=1)
            if np.mean(~close) > (0 if fitted.is_network else TREE_FLIPS):
                raise StrokeEitError(
                    f"in {runtime}, {model.manifest.method} differs from the original by up to "
                    f"{np.abs(outputs - truth).max():.1e}, on {np.mean(~close):.0%} of the rows"
                )


def _spread(data: Dataset, method: Method) -> Rows:
    """Some rows from all over the data; fewer where each must pass through a large network."""
    rng = np.random.default_rng(0)
    indices = rng.integers(len(data.cases), size=8 if method.front else 200)
    cases = (data.raw_inputs(method, index) for index in indices)
    return np.array([rows[rng.integers(len(rows))] for rows in cases], np.float32)


def _converted(fitted: Fitted, batch: Rows) -> dict[str, bytes]:
    if fitted.is_network:
        from stroke_eit.export.convert import to_onnx, to_tflite

        return {"onnx": to_onnx(fitted.original, batch), "tflite": to_tflite(fitted.original, batch)}
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType, Int64TensorType

    warnings.filterwarnings("ignore", category=FutureWarning, module="sklearn")  # about skl2onnx's calls
    graph = convert_sklearn(
        fitted.original,
        name="companion",
        initial_types=[("features", FloatTensorType([None, batch.shape[1]]))],
        final_types=[("label", Int64TensorType([None])), ("outputs", FloatTensorType([None, None]))],
        options={"zipmap": False},
    )
    return {"onnx": graph.SerializeToString()}
