"""Classify an exam's stored frames again."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, islice
from math import isclose

from stroke_eit.edge.store.folder import Folder
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.records import Entry, Exam
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier, Scan
from stroke_eit.edge.verdicts.verdict import Verdict
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.frame import Frame


class Replay:
    """With the exam's own model and runtime, unless others are named. `loaded` is used if it is the same."""

    def __init__(
        self,
        store: Store,
        exam: Exam,
        model: str | None = None,
        runtime: str | None = None,
        loaded: Classifier | None = None,
    ) -> None:
        setup = exam.setup
        if not (model or setup.model_source):
            raise InputError(f"the model of exam {exam.id} is not known: name one with --model")
        self.folder = store.folder(exam.id)
        own = setup.model_digest, setup.runtime, setup.subject
        if loaded and (loaded.bundle.digest, loaded.runtime, loaded.subject) == own:
            self.classifier = loaded
        else:
            bundle = load_bundle(model or setup.model_source)
            self.classifier = Classifier(bundle, runtime or setup.runtime or "onnxruntime", setup.subject)
        self.same_model = self.classifier.bundle.digest == setup.model_digest
        self.baseline = lru_cache(1)(self._baseline)

    def verdicts(self) -> Iterator[tuple[Entry, Verdict]]:
        """Each stored entry, with the verdict that its frames give now."""
        for recording, entries in groupby(self.folder.entries, lambda entry: entry.recording):
            frames, position = read(self.folder.recording(recording)), 0
            for entry in entries:
                window = _window(self.folder, islice(frames, entry.first_frame - position, None), entry)
                position = entry.first_frame + entry.frames
                yield entry, self.classifier.classify(window, self.baseline(entry.baseline), entry.weak_side)

    def _baseline(self, recording: int | None) -> Scan | None:
        return None if recording is None else self.classifier.baseline(read(self.folder.recording(recording)))


def entry_frames(folder: Folder, entry: Entry) -> list[Frame]:
    return _window(folder, islice(read(folder.recording(entry.recording)), entry.first_frame, None), entry)


def _window(folder: Folder, frames: Iterator[Frame], entry: Entry) -> list[Frame]:
    window = list(islice(frames, entry.frames))
    if len(window) < entry.frames:
        path = folder.recording(entry.recording)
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
