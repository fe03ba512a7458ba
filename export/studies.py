"""The papers' models as files. Nothing is written unless the exported networks answer as torch does."""

from pathlib import Path

import numpy as np
from scipy.special import softmax

from stroke_eit import atomic
from stroke_eit.edge.verdicts.bundle import SUFFIX
from stroke_eit.export.bundling import make_bundle
from stroke_eit.export.convert import to_onnx, to_tflite
from stroke_eit.export.parity import check_parity
from stroke_eit.training.learning.loop import predict
from stroke_eit.training.learning.trained import Trained
from stroke_eit.training.studies.paper import Model


def export_model(model: Model | Trained, folder: Path) -> list[Path]:
    if isinstance(model, Trained):
        make_bundle(model).save(path := folder / (model.manifest.name + SUFFIX))
        return [path]
    name, network, inputs = model
    files = {"onnx": to_onnx(network, inputs[:1]), "tflite": to_tflite(network, inputs[:1])}
    check_parity(name, files, inputs, predict(network, inputs), answer=_probabilities)
    paths = [folder / f"{name}.{kind}" for kind in files]
    for path, content in zip(paths, files.values(), strict=True):
        atomic.write(path, content)
    return paths


def _probabilities(logits: np.ndarray) -> np.ndarray:
    """A lone logit is weighed against zero, as by a sigmoid."""
    return softmax(np.pad(logits, [(0, 0), (int(logits.shape[1] == 1), 0)]), axis=1)
