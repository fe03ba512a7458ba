"""The user's own labelled recordings, listed in a CSV of file, label, subject and reference."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import islice
from pathlib import Path

import numpy as np

from stroke_eit.edge.features.base import Features
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.quality.check import Scan
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.scanner import Observation
from stroke_eit.edge.verdicts.verdict import BLEED, CLASSES, ISCHEMIA, NONE
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.files.text import named_rows
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.metrics import Scored
from stroke_eit.training.progress import track

log = logging.getLogger(__name__)

REQUIRED = ("file", "label", "subject")
LABELS = {
    **dict.fromkeys(["none", "healthy", "normal"], NONE),
    **dict.fromkeys(["ischemia", "ischaemia"], ISCHEMIA),
    **dict.fromkeys(["bleed", "hemorrhage", "haemorrhage"], BLEED),
}


@dataclass(frozen=True)
class LabelledRecording:
    file: Path
    label: int
    subject: int
    reference: Path | None
    profile: Profile | None

    @cached_property
    def fingerprint(self) -> str:
        """Knows the recording again under another name, and says nothing about its subject."""
        opening = [
            np.sort(np.abs(frame.ohms)).astype(np.float32)
            for frame in islice(read(self.file, self.profile), 1)
        ]
        return sha256(b"".join(values.tobytes() for values in opening)).hexdigest()[:16]

    def baseline(self, classifier: Classifier) -> Scan | BadSignal | None:
        return classifier.baseline_or_fault(read(self.reference, self.profile)) if self.reference else None


def read_cases(path: Path, profile: Profile | None = None) -> list[LabelledRecording]:
    """Files are found from the folder of the list."""
    subjects: dict[str, int] = {}
    cases = []
    if (rows := named_rows(path, set(REQUIRED).issubset)) is None:
        raise InputError(f"{path}: it has no header row with the columns {', '.join(REQUIRED)}")
    for line, row in rows:
        if empty := [name for name in REQUIRED if not row.get(name)]:
            raise InputError(f"{path}: line {line}: the {empty[0]} is missing")
        if row["label"].lower() not in LABELS:
            raise InputError(
                f"{path}: line {line}: the label is {row['label']!r}, not one of {', '.join(CLASSES)}"
            )
        subject = subjects.setdefault(row["subject"].casefold(), len(subjects))
        file, reference = (
            path.parent / row.get(name, "").replace("\\", "/") for name in ("file", "reference")
        )
        cases.append(
            LabelledRecording(
                file,
                LABELS[row["label"].lower()],
                subject,
                reference if row.get("reference") else None,
                profile,
            )
        )
    if not cases:
        raise InputError(f"{path}: it lists no recording")
    owners: dict[str, LabelledRecording] = {}
    for case in cases:
        if (first := owners.setdefault(case.fingerprint, case)).subject != case.subject:
            raise InputError(
                f"{path}: {first.file} and {case.file} hold the same data, but name different subjects"
            )
    return cases


def unseen(cases: list[LabelledRecording], fingerprints: Sequence[str]) -> list[LabelledRecording]:
    """The cases of subjects from whom a model has had no recording."""
    known = set(fingerprints)
    seen = {case.subject for case in cases if case.fingerprint in known}
    return [case for case in cases if case.subject not in seen]


def split(
    cases: list[LabelledRecording], shares: Sequence[float], rng: np.random.Generator
) -> list[list[LabelledRecording]]:
    """Deal whole subjects into parts, each with about its share of every class."""
    gravest = {case.subject: case.label for case in sorted(cases, key=lambda case: case.label)}
    part: dict[int, int] = {}
    for label in range(len(CLASSES)):
        subjects = rng.permutation([subject for subject in gravest if gravest[subject] == label])
        places = (np.arange(len(subjects)) + 0.5) / max(len(subjects), 1)
        part |= zip(subjects.tolist(), np.searchsorted(np.cumsum(shares), places).tolist(), strict=True)
    return [[case for case in cases if part[case.subject] == index] for index in range(len(shares))]


def score(classifier: Classifier, cases: list[LabelledRecording]) -> dict[Mode, Scored]:
    """The verdict that `classify` gives each case, quality check included."""
    by_mode, refused = defaultdict(list), defaultdict(list)
    for case in track(cases, "Classifying", len(cases)):
        verdict = classifier.classify(read(case.file, case.profile), case.baseline(classifier))
        probabilities = [(verdict.probabilities or {}).get(name, np.nan) for name in CLASSES]
        by_mode[verdict.mode].append((case.label, case.subject, verdict.verdict, probabilities))
        if verdict.verdict == "bad_signal":
            refused[verdict.reason].append(case.file)
    if refused:
        reason, count = max(refused, key=lambda each: len(refused[each])), sum(map(len, refused.values()))
        log.warning("%d of %d are bad_signal, such as %s: %s", count, len(cases), refused[reason][0], reason)
    scored = {}
    for mode, rows in by_mode.items():
        label, subject, outcome, p = map(np.array, zip(*rows, strict=True))
        no_features = Features(np.empty((len(rows), 0), np.float32), *np.zeros((2, len(rows))))
        scored[mode] = Scored(Examples.of(no_features, label=label, subject=subject), outcome, p)
    return scored


def observe(classifier: Classifier, cases: list[LabelledRecording]) -> dict[Mode, Examples]:
    """One row for each steady stretch that passes the quality check."""
    by_mode: dict[Mode, list[Examples]] = defaultdict(list)
    for case in track(cases, "Reading", len(cases)):
        if isinstance(reference := case.baseline(classifier), BadSignal):
            continue
        with np.errstate(all="ignore"):
            for seen in classifier.scanner.observe(read(case.file, case.profile), reference):
                if isinstance(seen, Observation):
                    row = Examples.of(
                        classifier.features(seen), label=case.label, subject=case.subject, lost=len(seen.lost)
                    )
                    by_mode[seen.mode] += [row] if row.finite.all() else []
    return {mode: Examples.join(rows) for mode, rows in by_mode.items() if rows}
