"""A bundle's networks, trained further on the user's own recordings."""

from dataclasses import replace

import onnx
import torch

from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.errors import InputError
from stroke_eit.export.bundling import check_exported, converted
from stroke_eit.export.tuning import HELD_OUT, NOTHING_PASSES, Study, calibrated
from stroke_eit.training.learning.loop import Schedule, fit_rows
from stroke_eit.training.learning.network import Network
from stroke_eit.training.learning.objective import Objective, columns
from stroke_eit.training.learning.recipe import RECIPES
from stroke_eit.training.learning.trained import Trained, untrained_networks
from stroke_eit.training.studies.scoring import observe

TRAINING = (1 - HELD_OUT) / 2
FINETUNING = Schedule(epochs=40, batch=32, rate=2e-4, weight_decay=0.0)


def check_trainable(bundle: Bundle) -> None:
    if bundle.manifest.precision != "float32":
        raise InputError("an int8 bundle cannot be trained further: use the float32 one")
    if bundle.manifest.origin.recipe not in RECIPES:
        raise InputError(
            f"the {bundle.manifest.name} model was not made by `stroke-eit train`, so it cannot be trained "
            "further here: train its network yourself, and `pack` it"
        )


def finetuned(study: Study, seed: int = 0) -> Bundle:
    bundle = study.bundle
    if not (rows := observe(Classifier(bundle), study.training)):
        raise InputError(f"no recording for training {NOTHING_PASSES}")
    # A network that changes loses its thresholds, so it changes only where new ones can be set.
    networks = {mode: _network(bundle, mode) for mode in rows if mode in study.rows}
    if not networks:
        raise InputError("no mode has subjects both to train and to calibrate on: more are needed")
    torch.manual_seed(seed)
    for mode, network in networks.items():
        fit_rows(network, columns(rows[mode].examples), FINETUNING, Objective())
    trained = Trained(bundle.manifest, networks, {mode: study.rows[mode].examples for mode in networks}, [])
    bundle = replace(bundle, files=bundle.files | converted(trained))
    check_exported(bundle, trained)
    return calibrated(study, bundle)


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
