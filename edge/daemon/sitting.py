"""The exam in progress. All that is known of a patient lives here, so a new sitting starts clean."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from edge.bundle import find_bundle, load_bundle
from edge.classifier import Classifier, Scan
from edge.picture import Picture, picture
from edge.store.recorder import FrameSource, Recorder
from edge.store.records import Kind, Setup
from edge.trend import Trend
from edge.verdict import Side, Verdict
from firmware_interface.frame import Frame


@dataclass(frozen=True)
class Reading:
    """A verdict, with all that it came from."""

    number: int
    kind: Kind
    verdict: Verdict
    exam: int | None
    """None if it could not be stored."""
    frames: Sequence[Frame]
    baseline: Scan | None
    classifier: Classifier
    arrived: float
    done: float

    @cached_property
    def picture(self) -> Picture | None:
        if self.verdict.verdict == "bad_signal":
            return None
        return picture(self.classifier.dn_matrix(self.frames, self.baseline))


class Sitting:
    def __init__(self, classifier: Classifier, recorder: Recorder) -> None:
        self.classifier, self.recorder = classifier, recorder
        self.baseline: Scan | None = None
        self.last: Reading | None = None
        self.emulated = False
        self.trend = Trend()
        self._baseline_frames: FrameSource | None = None
        self._began = time.monotonic()

    @classmethod
    def first(
        cls, home: Path, model: str, runtime: str, subject: str, weak_side: Side | None = None
    ) -> "Sitting":
        bundle = load_bundle(model)
        classifier = Classifier(bundle, runtime, subject)
        for sample in bundle.samples[:1]:  # so that no frame waits while Numba compiles
            classifier.classify_sample(sample)
        setup = Setup(
            model=bundle.manifest.name,
            model_source=str(Path(model).resolve()) if find_bundle(model) == Path(model) else model,
            model_digest=bundle.digest,
            runtime=runtime,
            subject=subject,
            weak_side=weak_side,
        )
        return cls(classifier, Recorder(home, setup))

    def next(self, note: str, weak_side: Side | None) -> "Sitting":
        """End this exam, and begin another with the same model."""
        self.recorder.close()
        setup = replace(self.recorder.setup, weak_side=weak_side)
        return Sitting(self.classifier, Recorder(self.recorder.home, setup, note))

    def take_baseline(self, frames: FrameSource | None) -> None:
        """If the frames are unfit, this raises `BadSignal` and the old baseline stays."""
        self.baseline = self.classifier.baseline(frames()) if frames else None
        self._baseline_frames = frames

    def judge(self, kind: Kind, frames: Sequence[Frame], arrived: float) -> Reading:
        verdict = self.classifier.classify(frames, self.baseline, self.recorder.setup.weak_side)
        number, seconds = self.last.number + 1 if self.last else 1, arrived - self._began
        stored = self.recorder.add(number, seconds, kind, verdict, frames, self._baseline_frames)
        self.trend.add(seconds, verdict)
        exam, done = self.recorder.exam if stored else None, time.monotonic()
        self.last = Reading(
            number, kind, verdict, exam, frames, self.baseline, self.classifier, arrived, done
        )
        return self.last
