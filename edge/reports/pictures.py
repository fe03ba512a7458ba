"""The picture of any moment of a stored exam."""

from functools import cached_property

from stroke_eit.edge.drawing import flat_picture, look, svg
from stroke_eit.edge.store.faults import faults
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.records import Exam
from stroke_eit.edge.store.replay import Replay, entry_frames
from stroke_eit.edge.verdicts.classifier import Classifier

OLDEST_SECONDS = 600.0
"""Slices that were stored earlier than this before a moment do not stand for it."""


class Pictures:
    """`loaded` is used if it is the exam's own model, which saves loading that again."""

    def __init__(self, store: Store, exam: Exam, loaded: Classifier | None = None) -> None:
        self._store, self._exam, self._loaded = store, exam, loaded
        self._folder = store.folder(exam.id)

    def at(self, seconds: float) -> str | None:
        """An SVG, or None if the moment has no picture. Raises if its frames or model cannot be read."""
        folder, entry = self._folder, self._folder.entries.at(seconds)
        if not entry:
            return None
        stored = folder.picture_before(seconds)
        if entry.kind == "monitor" and stored is not None and seconds - stored <= OLDEST_SECONDS:
            with faults(folder.path):
                return svg.slices(folder.picture(stored).read_bytes())
        classifier, baseline = self._replay.classifier, self._replay.baseline(entry.baseline)
        drawn = flat_picture(classifier, entry.verdict, entry_frames(folder, entry), baseline)
        point = folder.trend.at(seconds) if entry.kind == "monitor" else None
        calm = point and point.smallest_ml and not point.cause and baseline  # one window is mostly drift
        return svg.head(drawn, "noise" if calm else look(entry.verdict, classifier.bundle)) if drawn else None

    @cached_property
    def _replay(self) -> Replay:
        return Replay(self._store, self._exam, loaded=self._loaded)
