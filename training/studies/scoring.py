"""Labelled recordings through a model: their verdicts, or the features that its network would be given."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stroke_eit.edge.features.base import Features
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.scan import Scan
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.scanner import Observation, Refused
from stroke_eit.edge.verdicts.verdict import CLASSES, Verdict
from stroke_eit.firmware_interface.files import read
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.metrics import Scored
from stroke_eit.training.progress import track
from stroke_eit.training.studies.labelled import LabelledRecording

log = logging.getLogger(__name__)


class Observed(NamedTuple):
    examples: Examples
    cases: tuple[LabelledRecording, ...]
    """Where each row came from."""


def verdicts_of(classifier: Classifier, cases: Sequence[LabelledRecording]) -> list[Verdict]:
    """What `classify` says of each case, quality check included."""
    verdicts = [
        classifier.classify(read(case.file, case.profile), baseline)
        for case, baseline in _with_baselines(classifier, cases, "Classifying")
    ]
    pairs = zip(cases, verdicts, strict=True)
    refused = [(case, verdict.reason) for case, verdict in pairs if verdict.verdict == "bad_signal"]
    _report(refused, len(cases), "are bad_signal")
    return verdicts


def score(cases: Sequence[LabelledRecording], verdicts: Sequence[Verdict]) -> dict[Mode, Scored]:
    by_mode = defaultdict(list)
    for case, verdict in zip(cases, verdicts, strict=True):
        probabilities = [(verdict.probabilities or {}).get(name, np.nan) for name in CLASSES]
        by_mode[verdict.mode].append((case.label, case.subject, verdict.verdict, probabilities))
    scored = {}
    for mode, rows in by_mode.items():
        label, subject, outcome, p = map(np.array, zip(*rows, strict=True))
        no_features = Features(np.empty((len(rows), 0), np.float32), *np.zeros((2, len(rows))))
        scored[mode] = Scored(Examples.of(no_features, label=label, subject=subject), outcome, p)
    return scored


def observe(classifier: Classifier, cases: Sequence[LabelledRecording]) -> dict[Mode, Observed]:
    """One row for each steady stretch that passes the quality check, and that physics explains.

    The device gives no class to any other, so those must neither teach a network nor set its thresholds.
    """
    by_mode, left_out = defaultdict(list), []
    for case, baseline in _with_baselines(classifier, cases, "Reading"):
        if isinstance(baseline, BadSignal):
            left_out.append((case, f"in the baseline, {baseline}"))
            continue
        with np.errstate(all="ignore"):
            stretches = classifier.scanner.observe(read(case.file, case.profile), baseline)
            found = [(seen.mode, _row_or_reason(classifier, case, seen)) for seen in stretches]
        rows = [(mode, row) for mode, row in found if isinstance(row, Examples)]
        for mode, row in rows:
            by_mode[mode].append((row, case))
        if not rows:
            left_out.append((case, str(found[0][1])))
    _report(left_out, len(cases), "are left out")
    return {
        mode: Observed(Examples.join(row for row, _ in rows), tuple(case for _, case in rows))
        for mode, rows in by_mode.items()
    }


def _row_or_reason(
    classifier: Classifier, case: LabelledRecording, seen: Observation | Refused
) -> Examples | str:
    if isinstance(seen, Refused):
        return str(seen.error)
    if classifier.physical_check and (doubt := classifier.physical_check(seen).doubt):
        return doubt
    row = Examples.of(classifier.features(seen), label=case.label, subject=case.subject, lost=len(seen.lost))
    if not row.finite.all():
        return "no conductivity fits the data"
    if not classifier.bundle.manifest.modes[seen.mode].calibration.band(row.snr_db.item(), len(seen.lost)):
        return f"the signal is too noisy ({row.snr_db.item():.0f} dB) for this model"
    return row


def _with_baselines(
    classifier: Classifier, cases: Sequence[LabelledRecording], activity: str
) -> Iterator[tuple[LabelledRecording, Scan | BadSignal | None]]:
    profiles = {case.baseline: case.profile for case in cases}

    @lru_cache(8)  # a study's recordings often share one
    def scan(file: Path) -> Scan | BadSignal:
        return classifier.baseline_or_fault(read(file, profiles[file]))

    for case in track(cases, activity, len(cases)):
        yield case, scan(case.baseline) if case.baseline else None


def _report(faults: list[tuple[LabelledRecording, str]], total: int, fate: str) -> None:
    """With the commonest cause."""
    files = defaultdict(list)
    for case, reason in faults:
        files[reason].append(case.file)
    if files:
        reason = max(files, key=lambda each: len(files[each]))
        log.warning("%d of %d %s, such as %s: %s", len(faults), total, fate, files[reason][0], reason)
