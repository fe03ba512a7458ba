"""The user's own labelled recordings: a CSV of file, label, subject and baseline, or a folder of classes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import islice
from pathlib import Path
from unicodedata import normalize

import numpy as np

from stroke_eit.edge.verdicts.verdict import BLEED, CLASSES, ISCHEMIA, NONE
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.files.columns import Column
from stroke_eit.firmware_interface.files.text import GAP, named_rows
from stroke_eit.firmware_interface.profile import Profile

REQUIRED = ("file", "label", "subject")
COLUMNS = (
    Column("file", "file_name"),
    Column("label", "class"),
    Column("subject", "subject_id"),
    Column("baseline", "baseline_file reference reference_file ref"),
)
LABELS = {
    **dict.fromkeys(["none", "healthy", "normal"], NONE),
    **dict.fromkeys(["ischemia", "ischaemia", "ischemic", "ischaemic"], ISCHEMIA),
    **dict.fromkeys(["bleed", "hemorrhage", "haemorrhage", "hemorrhagic", "haemorrhagic"], BLEED),
}
NO_RECORDING = re.compile(r"[._~].*|readme.*|.*\.(toml|md|pdf|png|jpe?g|svg|ini|db|setup)", re.IGNORECASE)
NO_VALUE = re.compile(rf"{GAP.pattern}|#[a-z/0]+[!?]", re.IGNORECASE)  # such as NaN, or a spreadsheet's #REF!

Entry = tuple[Path, int, str, Path | None]
"""A recording, its label, the name of its subject, and its baseline."""


@dataclass(frozen=True)
class LabelledRecording:
    file: Path
    label: int
    subject: int
    baseline: Path | None
    profile: Profile | None

    @cached_property
    def fingerprint(self) -> str:
        """Knows the recording again under another name, and says nothing about its subject."""
        opening = [
            np.sort(np.abs(frame.ohms)).astype(np.float32)
            for frame in islice(read(self.file, self.profile), 1)
        ]
        return sha256(b"".join(values.tobytes() for values in opening)).hexdigest()[:16]

    @cached_property
    def emulated(self) -> bool:
        """Whether any frame of it, or of its baseline, was simulated or replayed."""
        files = filter(None, (self.file, self.baseline))
        return any(frame.emulated for file in files for frame in read(file, self.profile))


def read_cases(
    path: Path, profile: Profile | None = None, baseline: Path | None = None
) -> list[LabelledRecording]:
    """`path` is a list, or a folder of classes. `baseline` serves each recording that names none."""
    subjects: dict[str, int] = {}
    cases = [
        LabelledRecording(
            file, label, subjects.setdefault(_identity(subject), len(subjects)), own or baseline, profile
        )
        for file, label, subject, own in (_in_folders if path.is_dir() else _listed)(path)
    ]
    if not cases:
        raise InputError(f"{path}: it has no recording")
    owners: dict[str, LabelledRecording] = {}
    for case in cases:
        if (first := owners.setdefault(case.fingerprint, case)).subject != case.subject:
            raise InputError(
                f"{path}: {first.file} and {case.file} hold the same data, but name different subjects"
            )
    return cases


def _identity(subject: str) -> str:
    """One subject in two spellings, such as 017 and 17.0, could both train a model and test it."""
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", normalize("NFKC", subject).casefold())


def _listed(path: Path) -> Iterator[Entry]:
    def found(name: str) -> Path:
        return path.parent / name.replace("\\", "/")

    if (rows := named_rows(path, set(REQUIRED).issubset, COLUMNS)) is None:
        raise InputError(f"{path}: it has no header row with the columns {', '.join(REQUIRED)}")
    for line, row in rows:
        if empty := [name for name in REQUIRED if NO_VALUE.fullmatch(row[name])]:
            raise InputError(f"{path}: line {line}: the {empty[0]} is missing")
        if (label := LABELS.get(row["label"].lower())) is None:
            raise InputError(
                f"{path}: line {line}: the label is {row['label']!r}, not one of {', '.join(CLASSES)}"
            )
        baseline = found(row["baseline"]) if row.get("baseline") else None
        yield found(row["file"]), label, row["subject"], baseline


def _in_folders(path: Path) -> Iterator[Entry]:
    """In CLASS/FILE each recording is a subject. In CLASS/SUBJECT/FILE a name is one subject in any class."""
    if not (folders := [each for each in _contents(path) if each.is_dir()]):
        raise InputError(
            f"{path}: put its recordings in folders named {', '.join(CLASSES)}, or give a list of them"
        )
    for folder in folders:
        if (label := LABELS.get(folder.name.lower())) is None:
            raise InputError(
                f"{folder}: it is no class: name it one of {', '.join(CLASSES)}, or begin its name with _ "
                "to have it passed over"
            )
        for entry in _contents(folder):
            if entry.is_dir():
                yield from ((file, label, entry.name, None) for file in _recordings_of_subject(entry))
            else:
                yield entry, label, f"{folder.name}/{entry.name}", None


def _recordings_of_subject(folder: Path) -> list[Path]:
    """A Sciospec writes a file for each frame, so a folder of those is one recording."""
    contents = _contents(folder)
    return [folder] if any(re.search(r"_\d{5}\.eit$", each.name) for each in contents) else contents


def _contents(folder: Path) -> list[Path]:
    try:
        return sorted(each for each in folder.iterdir() if not NO_RECORDING.fullmatch(each.name))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error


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
