"""Classify an exam's stored frames again."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, islice
from math import isclose

from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.records import Entry, Exam
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier, Scan
from stroke_eit.edge.verdicts.verdict import Verdict
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.frame import Frame


class Replay:
    """With the exam's own model and runtime, unless others are named."""

    def __init__(
        self, store: Store, exam: Exam, model: str | None = None, runtime: str | None = None
    ) -> None:
        setup = exam.setup
        bundle = load_bundle(model or setup.model_source)
        self.store, self.exam = store, exam
        self.classifier = Classifier(bundle, runtime or setup.runtime, setup.subject)
        self.same_model = bundle.digest == setup.model_digest
        self.baseline = lru_cache(1)(self._baseline)

    def verdicts(self) -> Iterator[tuple[Entry, Verdict]]:
        """Each stored entry, with the verdict that its frames give now."""
        for recording, entries in groupby(self.store.entries(self.exam.id), lambda entry: entry.recording):
            frames = self._read(recording)
            for entry in entries:
                window, baseline = self._window(frames, entry), self.baseline(entry.baseline)
                yield entry, self.classifier.classify(window, baseline, self.exam.setup.weak_side)

    def frames(self, entry: Entry) -> list[Frame]:
        return self._window(islice(self._read(entry.recording), entry.first_frame, None), entry)

    def _baseline(self, recording: int | None) -> Scan | None:
        return None if recording is None else self.classifier.baseline(self._read(recording))

    def _read(self, recording: int) -> Iterator[Frame]:
        return read(self.store.recording(self.exam.id, recording))

    def _window(self, frames: Iterator[Frame], entry: Entry) -> list[Frame]:
        window = list(islice(frames, entry.frames))
        if len(window) < entry.frames:
            path = self.store.recording(self.exam.id, entry.recording)
            raise InputError(f"{path} has been cut short: it lacks the frames of verdict {entry.number}")
        return window


def agree(stored: Verdict, replayed: Verdict) -> bool:
    """The same decision, with probabilities as close as two runtimes or processors must be."""
    old, new = stored.probabilities or {}, replayed.probabilities or {}
    return (
        (stored.verdict, stored.bleed_excluded) == (replayed.verdict, replayed.bleed_excluded)
        and old.keys() == new.keys()
        and all(isclose(old[name], new[name], abs_tol=1e-3) for name in old)
    )
