"""A trained model as a bundle. Nothing is written unless the exported networks answer as torch does."""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from stroke_eit.arrays import Floats
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.edge.verdicts.classifier import Classifier, self_test
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.edge.verdicts.verdict import BLEED
from stroke_eit.export.convert import to_onnx, to_tflite
from stroke_eit.export.int8 import quantised
from stroke_eit.export.parity import RUNTIMES, ExportError, check_parity, exported_outputs
from stroke_eit.export.upgrading import with_physical_check
from stroke_eit.training import monitoring
from stroke_eit.training.learning.card import write_card_text
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.metrics import Scored
from stroke_eit.training.learning.trained import Trained

MAX_CHANGED_VERDICTS = 0.01
EMULATOR_NOISE = 1e-4
QUICK_MONITOR = {"heads": 16, "nights": 0}
"""A small model is for trying things out, so its monitor takes a usual threshold."""


def make_bundle(trained: Trained, int8: bool = False) -> Bundle:
    manifest, files = with_physical_check(trained.manifest), converted(trained)
    if int8:
        manifest = msgspec.structs.replace(manifest, precision="int8")
        files = {name: quantised(name, model) for name, model in files.items()}
    bundle = Bundle(manifest, files, [])
    check_exported(bundle, trained)
    bundle = replace(bundle, samples=_samples(Classifier(bundle), trained.candidates))
    for runtime in RUNTIMES:
        self_test(bundle, runtime)
    if manifest.purpose == "head":
        effort = QUICK_MONITOR if manifest.origin.size == "small" else {}
        bundle = monitoring.attach(bundle, manifest.layout, **effort)
    return bundle


def complete_card(bundle: Bundle, folder: Path) -> None:
    """Writes the card in a trained model's `folder` again, with what only export knows."""
    about = (folder / f"{bundle.manifest.name}.md").read_text().split("\n\n")[1]
    write_card_text(bundle.manifest, about, folder, monitoring.card_lines(bundle))


def converted(trained: Trained) -> dict[str, bytes]:
    return {
        f"{mode}.{kind}": convert(network, trained.held_out[mode].values[:1])
        for mode, network in trained.networks.items()
        for kind, convert in [("onnx", to_onnx), ("tflite", to_tflite)]
    }


def check_exported(bundle: Bundle, trained: Trained) -> None:
    for mode, network in trained.networks.items():
        _check_mode(bundle, mode, network.outputs(trained.held_out[mode].values), trained.held_out[mode])


def _check_mode(bundle: Bundle, mode: Mode, outputs: Floats, rows: Examples) -> None:
    files, calibration = (
        {kind: bundle.files[f"{mode}.{kind}"] for kind in ("onnx", "tflite")},
        bundle.manifest.modes[mode].calibration,
    )
    if bundle.manifest.precision == "float32":
        check_parity(
            mode,
            files,
            rows.values,
            outputs,
            answer=lambda each: Scored.of(each, rows, calibration).probabilities,
        )
    truth = Scored.of(outputs, rows, calibration)
    for runtime, exported in exported_outputs(files, rows.values):
        ours = Scored.of(exported, rows, calibration)
        changed = np.mean(ours.outcome != truth.outcome)
        newly_missed = np.sum((rows.label == BLEED) & rows.covered & ours.cleared & ~truth.cleared)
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
