"""The exam in progress. All that is known of a patient lives here, so a new exam starts clean."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from stroke_eit.edge.imaging.picture import Picture, picture
from stroke_eit.edge.monitoring.trend import Trend
from stroke_eit.edge.store.recorder import FrameSource, Recorder
from stroke_eit.edge.store.records import Kind, Setup
from stroke_eit.edge.verdicts.bundle import find_bundle, load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier, Scan
from stroke_eit.edge.verdicts.verdict import Side, Verdict
from stroke_eit.firmware_interface.frame import Frame


@dataclass(frozen=True)
class Result:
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


class OpenExam:
    def __init__(self, classifier: Classifier, recorder: Recorder) -> None:
        self.classifier, self.recorder = classifier, recorder
        self.baseline: Scan | None = None
        self.last: Result | None = None
        self.emulated = False
        self.trend = Trend()
        self._baseline_frames: FrameSource | None = None
        self._began = time.monotonic()

    @classmethod
    def first(
        cls, home: Path, model: str, runtime: str, subject: str, weak_side: Side | None = None
    ) -> "OpenExam":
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

    def next(self, note: str, weak_side: Side | None) -> "OpenExam":
        """End this exam, and begin another with the same model."""
        self.recorder.close()
        setup = replace(self.recorder.setup, weak_side=weak_side)
        return OpenExam(self.classifier, Recorder(self.recorder.home, setup, note))

    def take_baseline(self, frames: FrameSource | None) -> None:
        """If the frames are unfit, this raises `BadSignal` and the old baseline stays."""
        self.baseline = self.classifier.baseline(frames()) if frames else None
        self._baseline_frames = frames

    def judge(self, kind: Kind, frames: Sequence[Frame], arrived: float) -> Result:
        verdict = self.classifier.classify(frames, self.baseline, self.recorder.setup.weak_side)
        number, seconds = self.last.number + 1 if self.last else 1, arrived - self._began
        stored = self.recorder.add(number, seconds, kind, verdict, frames, self._baseline_frames)
        self.trend.add(seconds, verdict)
        exam, done = self.recorder.exam if stored else None, time.monotonic()
        self.last = Result(number, kind, verdict, exam, frames, self.baseline, self.classifier, arrived, done)
        return self.last
