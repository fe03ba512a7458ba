"""The user's own ONNX network in a bundle, behind a model's features, quality check and physical check."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
from msgspec import structs

from stroke_eit.arrays import Indices, Singles
from stroke_eit.edge.verdicts.archive import MAX_BYTES
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.edge.verdicts.manifest import Origin, Output
from stroke_eit.edge.verdicts.runtimes import open_network
from stroke_eit.edge.verdicts.verdict import CLASSES
from stroke_eit.errors import InputError
from stroke_eit.export.feature_files import FeatureFile, for_one_mode, settings_of
from stroke_eit.export.tuning import Study, calibrated
from stroke_eit.training.studies.labelled import LabelledRecording, unseen

MAX_NETWORK_BYTES = MAX_BYTES // 2
COLUMNS: tuple[Output, ...] = (*CLASSES, "distance")
TRIED_ROWS = 200
MISORDERED = 0.25
"""The columns are in the wrong order if another would raise the accuracy on the training rows by so much."""
HOW_TO_EXPORT = (
    "It must be one ONNX file with its weights inside (torch: external_data=False), take float32 of shape "
    "(1, {width}), and give a row of float32 (skl2onnx: options={{'zipmap': False}})"
)


def study_for(
    bundle: Bundle,
    trained_on: Sequence[FeatureFile],
    cases: list[LabelledRecording],
    sensitivity: float | None = None,
    seed: int = 0,
) -> Study:
    """Of the subjects that the network was not trained on, in the mode that it was trained for."""
    if {each.settings for each in trained_on} != {settings_of(bundle)}:
        raise InputError(
            f"the features are not those of this {bundle.manifest.name} model: name theirs with --model, or "
            "write them again and retrain"
        )
    if len(modes := {each.mode for each in trained_on}) > 1:
        raise InputError(f"a network takes one mode, but the features are of {' and '.join(sorted(modes))}")
    bundle, cases = for_one_mode(bundle, cases, modes.pop())
    seen = sorted({fingerprint for each in trained_on for fingerprint in each.fingerprint.tolist()})
    if not unseen(cases, seen):
        raise InputError(
            "the network was trained on all of these subjects, so they cannot calibrate it: list others, or "
            "train on the features of some of them, as `stroke-eit features --share 0.5` writes"
        )
    origin = Origin(recipe="pack", size="", seed=seed, recordings=tuple(seen))
    bundle = replace(bundle, manifest=structs.replace(bundle.manifest, origin=origin))
    return Study.of(bundle, cases, sensitivity, seed)


def packed(
    study: Study, network: Path, trained_on: Sequence[FeatureFile], name: str, outputs: Sequence[str] = ()
) -> Bundle:
    """`outputs` names the network's columns. By default they are the classes that it was trained on."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        raise InputError(f"{name!r} cannot name a model: give --name up to 64 of a-z, 0-9, _ and -")
    base, ((mode, observed),) = study.bundle, study.rows.items()
    features, labels = (
        np.concatenate([vars(each)[key] for each in trained_on]) for key in ("features", "label")
    )
    tried = np.random.default_rng(0).permutation(len(labels))[:TRIED_ROWS]
    try:
        model = _read(network)
        answers = _answers(model, np.vstack([features[tried], observed.examples.values]))
        columns = _columns(outputs, answers.shape[1], labels)
        _check_order(columns, answers[: len(tried)], labels[tried])
    except InputError as error:
        raise InputError(f"{network}: {error}") from error
    classes = answers[:, np.isin(columns, CLASSES)]
    manifest = structs.replace(
        base.manifest,
        name=name,
        outputs=columns,
        gives_probabilities=bool(classes.min() >= 0 and np.allclose(classes.sum(axis=1), 1, atol=1e-3)),
        precision="float32",
        modes={mode: structs.replace(base.manifest.modes[mode], covers_ml=None)},
    )
    files = {name: content for name, content in base.files.items() if name != f"{mode}.tflite"}
    samples = base.samples
    if mode == "change" and not any(sample.reference_ohms for sample in samples):
        samples = [structs.replace(sample, reference_ohms=samples[0].ohms) for sample in samples]
    return calibrated(study, Bundle(manifest, files | {f"{mode}.onnx": model}, samples))


def _read(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise InputError("there is no such file")
        if path.stat().st_size > MAX_NETWORK_BYTES:
            raise InputError(f"it is over {MAX_NETWORK_BYTES // 2**20} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(error.strerror) from error


def _answers(model: bytes, rows: Singles) -> Singles:
    """A row at a time, as on the device."""
    try:
        run = open_network("onnxruntime", model)
        answers, again = np.array([run(row[None]) for row in rows]), run(rows[:1])
    except Exception as error:  # onnxruntime's own errors share no narrower base
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"{cause}. {HOW_TO_EXPORT.format(width=rows.shape[1])}") from error
    if answers.shape[1:-1] != (1,):
        raise InputError(f"it gives the shape {again.shape}, and must give (1, columns)")
    if not np.isfinite(answers).all():
        raise InputError("it gives NaN or infinity for sound recordings")
    if not np.allclose(answers[0], again):
        raise InputError("it gives different answers for the same row: export it with dropout switched off")
    return answers[:, 0]


def _columns(named: Sequence[str], width: int, labels: Indices) -> tuple[Output, ...]:
    named = named or (CLASSES if width == len(CLASSES) else [CLASSES[each] for each in np.unique(labels)])
    columns = tuple(column for name in named for column in COLUMNS if column == name)
    if (
        not width == len(named) == len(set(columns))
        or len(set(columns) & set(CLASSES)) < 2
        or "bleed" not in columns
    ):
        raise InputError(
            f"it gives {width} column{'s' * (width != 1)}. It needs one for bleed and one for each other "
            f"class that it knows, and --outputs must name them all in order, from {', '.join(COLUMNS)}"
        )
    return columns


def _check_order(columns: tuple[Output, ...], answers: Singles, labels: Indices) -> None:
    """Trained on the classes' names, scikit-learn would put bleed first."""
    classes = tuple(name for name in columns if name in CLASSES)
    chosen, truth = answers[:, np.isin(columns, classes)].argmax(axis=1), np.array(CLASSES)[labels]
    right = {order: np.mean(np.array(order)[chosen] == truth) for order in permutations(classes)}
    best = max(right, key=lambda order: right[order])
    if right[best] > right[classes] + MISORDERED:
        raise InputError(
            f"with its classes in the order {','.join(classes)}, it is right on {right[classes]:.0%} of its "
            f"training rows, but as {','.join(best)} on {right[best]:.0%}: give the order with --outputs"
        )
