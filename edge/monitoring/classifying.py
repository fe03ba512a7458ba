"""Judging each bin with the classifier, for a model that has no head to track, such as `tank`."""

from collections.abc import Iterator
from functools import lru_cache

from stroke_eit.edge.monitoring import technical
from stroke_eit.edge.monitoring.binning import Checked
from stroke_eit.edge.monitoring.events import Event, Finding
from stroke_eit.edge.monitoring.state import Bin, Memory, Setup, merged
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.scans.scan import Scan
from stroke_eit.edge.verdicts.classifier import Classifier

BIN_SECONDS = 1.0
PERSIST_SECONDS = 3.0
"""A verdict must hold for so long, unless it came with a sudden change."""
BASELINE_SECONDS = 60.0
ESTIMATE_SECONDS = 60.0


class Classifying:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier, self._scan = classifier, lru_cache(2)(self._check_baseline)

    def judge(self, setup: Setup, memory: Memory, checked: Checked) -> Iterator[Event]:
        """Changes `memory`, which the caller must have copied."""
        new = checked.bin
        if fresh := memory.baseline is None:
            memory.baseline, memory.announced, memory.carried = new, "none", memory.finding is not None
        assert memory.baseline is not None
        against = (
            self._scan(setup, memory.baseline) if "change" in self._classifier.bundle.manifest.modes else None
        )
        if fresh and against:
            return
        verdict = self._classifier.classify([setup.frame(new.ohms)], against)
        if verdict.verdict != memory.verdict:
            memory.verdict, memory.verdict_since = verdict.verdict, new.start
        holds = checked.sudden or new.end - memory.verdict_since >= PERSIST_SECONDS

        reason = verdict.reason if verdict.verdict in ("inconclusive", "bad_signal") else ""
        yield from technical.doubting(memory, "inconclusive", reason, new.start, new.end)
        if (
            verdict.verdict == "none"
            and new.end <= memory.baseline.start + BASELINE_SECONDS
            and not memory.finding
        ):
            memory.baseline = merged([memory.baseline, new])

        if holds and verdict.verdict in ("bleed", "ischemia") and verdict.verdict != memory.announced:
            memory.announced, memory.compared = verdict.verdict, new.end
            found = Finding(cause=verdict.verdict, since_seconds=memory.verdict_since, side=verdict.side)
            yield Event.about("alarm", new.end, found)
            if memory.finding is None or memory.finding.cause != "bleed":
                memory.finding = found
        elif verdict.verdict == "none" and new.end - memory.verdict_since >= PERSIST_SECONDS:
            memory.announced = "none"
            if memory.finding and not memory.carried:
                yield Event(event="withdrawn", cause=memory.finding.cause, seconds=new.end)
                memory.finding = None
        if memory.finding and new.end >= memory.compared + ESTIMATE_SECONDS:
            memory.compared = new.end
            yield Event.about("estimate", new.end, memory.finding)

    def _check_baseline(self, setup: Setup, baseline: Bin) -> Scan | BadSignal:
        return self._classifier.baseline_or_fault([setup.frame(baseline.ohms)])
