"""Training on all the cases, and export. Nothing is kept unless it answers as the original does."""

import warnings

import numpy as np

from stroke_eit.companions.dataset import BEST, LabelledSet
from stroke_eit.companions.declaration import FOLDS, SENSITIVITY, CompanionMethod, Rows
from stroke_eit.companions.fitting import Fitted
from stroke_eit.companions.model import CompanionManifest, CompanionModel
from stroke_eit.companions.novelty import NoveltyCheck, clouds
from stroke_eit.companions.scoring import novelty_limit, summary, threshold
from stroke_eit.companions.validation import Folds, cross_validate
from stroke_eit.export.parity import check_parity

TOLERANCE = 1e-3
TREE_FLIPS = 0.02  # the share of rows that single precision may send down a tree's other branch


def train(
    data: LabelledSet, folds: int = FOLDS, seed: int = 0, sensitivity: float = SENSITIVITY
) -> CompanionModel:
    """Train the set's one model on all its cases, and export it.

    Its figures, its limit of novelty and the threshold that keeps `sensitivity` of the positive cases come
    from cross-validation in `folds` folds. Raises `StrokeEitError` if an export differs. Example:

        train(LabelledSet(COMPANION, cases, ["best"]), sensitivity=0.9).save(Path("eeg.model"))
    """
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
    manifest = CompanionManifest(
        companion=companion.name,
        method=name,
        classes=data.classes,
        positive=data.positive,
        sensitivity=sensitivity,
        threshold=threshold(data, own_run, sensitivity),
        conditions=data.conditions,
        assumed=data.assumed,
        shape=batch.shape,
        seed=seed,
        metrics=summary(data, runs, sensitivity),
    )
    novelty = NoveltyCheck(clouds(data.descriptors, data.labels), novelty_limit(data, own_run))
    files, strays = _converted(fitted, batch), 0 if fitted.is_network else TREE_FLIPS
    check_parity(
        name,
        files,
        rows,
        fitted.outputs(rows),
        batch=method.batch,
        tolerance=TOLERANCE,
        relative=TOLERANCE,
        strays=strays,
    )
    return CompanionModel(companion, manifest, files, novelty)


def _spread(data: LabelledSet, method: CompanionMethod) -> Rows:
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
