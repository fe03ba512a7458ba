"""A bundle fitted to the user's own labelled recordings. Subjects are split, never recordings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import onnx
import torch
from msgspec import structs

from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.errors import InputError
from stroke_eit.export.bundling import check_exported, converted
from stroke_eit.training.learning.calibration import calibrate
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.loop import Schedule, fit_rows
from stroke_eit.training.learning.metrics import summary
from stroke_eit.training.learning.network import Network
from stroke_eit.training.learning.objective import Objective, columns
from stroke_eit.training.learning.trained import Trained, untrained_networks
from stroke_eit.training.studies.labelled import LabelledRecording, observe, score, split, unseen

HELD_OUT = 0.2
FINETUNING = Schedule(epochs=40, batch=32, rate=2e-4, weight_decay=0.0)


def recalibrated(bundle: Bundle, cases: list[LabelledRecording], sensitivity: float, seed: int = 0) -> Bundle:
    """New thresholds for each mode that the cases use. The others keep their own."""
    calibration, test = split(_unseen(bundle, cases), [1 - HELD_OUT, HELD_OUT], np.random.default_rng(seed))
    return _calibrated(bundle, _observed(bundle, calibration, "calibration"), calibration, test, sensitivity)


def finetuned(bundle: Bundle, cases: list[LabelledRecording], sensitivity: float, seed: int = 0) -> Bundle:
    if bundle.manifest.precision != "float32":
        raise InputError("an int8 bundle cannot be trained further: use the float32 one")
    shares = [(1 - HELD_OUT) / 2, (1 - HELD_OUT) / 2, HELD_OUT]
    training, calibration, test = split(_unseen(bundle, cases), shares, np.random.default_rng(seed))
    rows, calibration_rows = (
        _observed(bundle, training, "training"),
        _observed(bundle, calibration, "calibration"),
    )
    # A network that changes loses its thresholds, so it changes only where new ones can be set.
    networks = {mode: _network(bundle, mode) for mode in rows if mode in calibration_rows}
    if not networks:
        raise InputError("no mode has subjects both to train and to calibrate on: more are needed")
    torch.manual_seed(seed)
    for mode, network in networks.items():
        fit_rows(network, columns(rows[mode]), FINETUNING, Objective())
    trained = Trained(bundle.manifest, networks, calibration_rows, [])
    bundle = replace(bundle, files=bundle.files | converted(trained))
    check_exported(bundle, trained)
    return _calibrated(bundle, calibration_rows, training + calibration, test, sensitivity)


def _unseen(bundle: Bundle, cases: list[LabelledRecording]) -> list[LabelledRecording]:
    if not (fresh := unseen(cases, bundle.manifest.origin.recordings)):
        raise InputError(
            "this model was already fitted to all of these subjects: start from the original one"
        )
    return fresh


def _observed(bundle: Bundle, cases: list[LabelledRecording], purpose: str) -> dict[Mode, Examples]:
    if not (rows := observe(Classifier(bundle), cases)):
        raise InputError(
            f"no recording for {purpose} passes the quality check: `stroke-eit classify` says why"
        )
    return rows


def _network(bundle: Bundle, mode: Mode) -> Network:
    network = untrained_networks(bundle.manifest)[mode]
    stored = onnx.load_from_string(bundle.files[f"{mode}.onnx"]).graph.initializer
    weights = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in stored}
    try:
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise InputError(
            f"the bundle's {mode} network is not the one that this version's recipe builds"
        ) from error
    return network


def _calibrated(
    bundle: Bundle,
    rows: dict[Mode, Examples],
    used: Sequence[LabelledRecording],
    test: list[LabelledRecording],
    sensitivity: float,
) -> Bundle:
    manifest, networks = bundle.manifest, Classifier(bundle).networks
    modes = dict(manifest.modes)
    for mode, examples in rows.items():
        old = modes[mode].calibration
        outputs = np.concatenate([networks[mode](row[None]) for row in examples.values])
        bands = sorted({band.min_snr_db for band in old.bands})
        new = calibrate(outputs, examples, bands, sensitivity, "measured")
        # A few large lesions must not teach it to overlook small ones.
        new = structs.replace(new, min_change=min(new.min_change, old.min_change))
        modes[mode] = structs.replace(modes[mode], calibration=new, metrics={})
    recordings = (*manifest.origin.recordings, *sorted({case.fingerprint for case in used}))
    origin = structs.replace(manifest.origin, recordings=recordings)
    classifier = Classifier(replace(bundle, manifest=structs.replace(manifest, modes=modes, origin=origin)))

    for mode, scored in score(classifier, test).items():
        if mode in rows:
            modes[mode] = structs.replace(modes[mode], metrics={"tests": {"held out": summary(scored)}})
    samples = []
    for sample in bundle.samples:
        verdict = classifier.classify_sample(sample)
        samples.append(structs.replace(sample, expected=verdict.verdict, probabilities=verdict.probabilities))
    return Bundle(structs.replace(manifest, modes=modes, origin=origin), bundle.files, samples)
