"""A bundle fitted to the user's own labelled recordings. Subjects are split, never recordings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.edge.verdicts.classifier import Classifier, self_test
from stroke_eit.edge.verdicts.manifest import OUTPUTS, Calibration
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.edge.verdicts.verdict import BLEED
from stroke_eit.errors import InputError
from stroke_eit.export.upgrading import with_physical_check
from stroke_eit.training.learning.metrics import summary
from stroke_eit.training.studies.labelled import LabelledRecording, split, unseen
from stroke_eit.training.studies.scoring import Observed, observe, score, verdicts_of
from stroke_eit.training.studies.thresholds import Support, recalibrate

HELD_OUT = 0.2
NOTHING_PASSES = "passes the quality check and the physical check: `stroke-eit evaluate` says why"


@dataclass(frozen=True, eq=False)
class Study:
    """Recordings dealt into parts, and what those for calibration can support. Nothing is fitted yet."""

    bundle: Bundle
    training: list[LabelledRecording]
    calibration: list[LabelledRecording]
    test: list[LabelledRecording]
    rows: dict[Mode, Observed]
    """Those of `calibration`, for each mode in which they hold a bleed."""
    support: dict[Mode, Support]
    subject: str
    """The profile's word for what was measured."""

    @classmethod
    def of(
        cls,
        bundle: Bundle,
        cases: list[LabelledRecording],
        sensitivity: float | None = None,
        seed: int = 0,
        training: float = 0.0,
    ) -> "Study":
        """`training` is the share of the subjects that is set aside to train on."""
        bundle = replace(bundle, manifest=with_physical_check(bundle.manifest))
        if not (fresh := unseen(cases, bundle.manifest.origin.recordings)):
            raise InputError(
                "this model was already fitted to all of these subjects: start from the original one"
            )
        parts = split(fresh, [training, 1 - training - HELD_OUT, HELD_OUT], np.random.default_rng(seed))
        if not (observed := observe(Classifier(bundle), parts[1])):
            raise InputError(f"no recording for calibration {NOTHING_PASSES}")
        if not (rows := {mode: each for mode, each in observed.items() if BLEED in each.examples.label}):
            raise InputError("no sound recording for calibration is of a bleed, so no threshold can be set")
        subject = profile.subject if (profile := fresh[0].profile) else "unstated"
        support = {
            mode: Support.of(
                each.examples, bundle.manifest.modes[mode].calibration, sensitivity, subject == "person"
            )
            for mode, each in rows.items()
        }
        return cls(bundle, parts[0], parts[1], parts[2], rows, support, subject)


def calibrated(study: Study, changed: Bundle | None = None) -> Bundle:
    """New thresholds for each mode that the study has rows of. The others keep their own.

    `changed` is the study's bundle with other networks in it.
    """
    bundle = changed or study.bundle
    manifest, modes = bundle.manifest, dict(bundle.manifest.modes)
    for mode in study.rows:
        modes[mode] = structs.replace(modes[mode], calibration=_calibration(study, bundle, mode), metrics={})
    fitted = sorted({case.fingerprint for case in study.training + study.calibration})
    origin = structs.replace(manifest.origin, recordings=(*manifest.origin.recordings, *fitted))
    bundle = replace(bundle, manifest=structs.replace(manifest, modes=modes, origin=origin))

    verdicts = verdicts_of(Classifier(bundle, subject=study.subject), study.test)
    for mode, scored in score(study.test, verdicts).items():
        if mode in study.rows:
            modes[mode] = structs.replace(modes[mode], metrics={"tests": {"held out": summary(scored)}})
    samples = list(_answered(Classifier(bundle), bundle.samples))
    bundle = Bundle(structs.replace(bundle.manifest, modes=modes), bundle.files, samples)
    self_test(bundle)
    return bundle


def _calibration(study: Study, bundle: Bundle, mode: Mode) -> Calibration:
    (examples, cases), network, file = study.rows[mode], bundle.network(mode), f"{mode}.onnx"
    named = (bundle.manifest.named(network(row[None])[0].tolist()) for row in examples.values)
    outputs = np.array([[each.get(name, 0.0) for name in OUTPUTS] for each in named])
    old, same_network = (
        bundle.manifest.modes[mode].calibration,
        bundle.files[file] == study.bundle.files[file],
    )
    return structs.replace(
        recalibrate(outputs, examples, old, study.support[mode], same_network),
        source="simulated" if all(case.emulated for case in cases) else "measured",
        on_people=study.subject == "person" and not any(case.emulated for case in cases),
    )


def _answered(classifier: Classifier, samples: Iterable[Sample]) -> Iterator[Sample]:
    """Those that reach the network, with what it now says of them."""
    for sample in samples:
        if (verdict := classifier.classify_sample(sample)).probabilities:
            yield structs.replace(sample, expected=verdict.verdict, probabilities=verdict.probabilities)
