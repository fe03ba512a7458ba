"""A trained model as a bundle. Nothing is written unless the exported networks answer as torch does."""

from dataclasses import replace

import msgspec
import numpy as np

from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.edge.verdicts.classifier import Classifier, self_test
from stroke_eit.edge.verdicts.runtimes import file_kind, open_network
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.edge.verdicts.verdict import BLEED
from stroke_eit.errors import StrokeEitError
from stroke_eit.export.convert import to_onnx, to_tflite
from stroke_eit.export.int8 import quantised
from stroke_eit.training.learning.metrics import Scored
from stroke_eit.training.learning.trained import Trained

RUNTIMES = ("onnxruntime", "litert")
MAX_PROBABILITY_ERROR = 1e-4
MAX_CHANGED_VERDICTS = 0.01
EMULATOR_NOISE = 1e-4


class ExportError(StrokeEitError):
    """An exported network does not answer as the trained one does."""


def make_bundle(trained: Trained, int8: bool = False) -> Bundle:
    manifest, files = trained.manifest, converted(trained)
    if int8:
        manifest = msgspec.structs.replace(manifest, precision="int8")
        files = {name: quantised(name, model) for name, model in files.items()}
    bundle = Bundle(manifest, files, [])
    check_parity(bundle, trained)
    bundle = replace(bundle, samples=_samples(Classifier(bundle), trained.candidates))
    for runtime in RUNTIMES:
        self_test(bundle, runtime)
    return bundle


def converted(trained: Trained) -> dict[str, bytes]:
    return {
        f"{mode}.{kind}": convert(network, trained.held_out[mode].values[:1])
        for mode, network in trained.networks.items()
        for kind, convert in [("onnx", to_onnx), ("tflite", to_tflite)]
    }


def check_parity(bundle: Bundle, trained: Trained) -> None:
    for mode, network in trained.networks.items():
        rows, calibration = trained.held_out[mode], bundle.manifest.modes[mode].calibration
        truth = Scored.of(network.outputs(rows.values), rows, calibration)
        for runtime in RUNTIMES:
            run = open_network(runtime, bundle.files[f"{mode}.{file_kind(runtime)}"])
            outputs = np.concatenate([run(row[None]) for row in rows.values])
            ours = Scored.of(outputs, rows, calibration)
            error = np.abs(
                np.nan_to_num(ours.probabilities, nan=-1) - np.nan_to_num(truth.probabilities, nan=-1)
            ).max()
            changed = np.mean(ours.outcome != truth.outcome)
            newly_missed = np.sum((rows.label == BLEED) & rows.covered & ours.cleared & ~truth.cleared)
            if bundle.manifest.precision == "float32" and error > MAX_PROBABILITY_ERROR:
                raise ExportError(f"{mode}: {runtime} differs from torch by {error:.1e} in probability")
            if changed > MAX_CHANGED_VERDICTS or newly_missed:
                raise ExportError(
                    f"{mode}: {runtime} changes {changed:.1%} of verdicts, and clears {newly_missed} bleeds "
                    f"that torch does not; the limits are {MAX_CHANGED_VERDICTS:.0%} and none"
                )


def _samples(classifier: Classifier, candidates: list[Sample]) -> list[Sample]:
    """Of each name, the first candidate that gets its expected verdict, also under the emulator's noise."""
    rng = np.random.default_rng(0)

    def noisy(ohms: list[float]) -> list[float]:
        return (ohms + EMULATOR_NOISE * rms(np.array(ohms)) * rng.normal(size=len(ohms))).tolist()

    def streamed(sample: Sample) -> Sample:
        before = sample.reference_ohms
        return msgspec.structs.replace(
            sample, ohms=noisy(sample.ohms), reference_ohms=before and noisy(before)
        )

    chosen: dict[str, Sample] = {}
    for sample in candidates:
        if sample.name in chosen:
            continue
        verdicts = [classifier.classify_sample(each) for each in (sample, *map(streamed, [sample] * 8))]
        if all(verdict.verdict == sample.expected for verdict in verdicts):
            chosen[sample.name] = msgspec.structs.replace(sample, probabilities=verdicts[0].probabilities)
    return [chosen[name] for name in dict.fromkeys(sample.name for sample in candidates) if name in chosen]
