"""Labelled cases, each read once, as the rows that the chosen methods take."""

import logging
from collections.abc import Callable, Mapping, Sequence
from hashlib import file_digest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from stroke_eit.companions.declaration import (
    NEGATIVE,
    Case,
    Companion,
    CompanionMethod,
    Rows,
    TrainingSet,
    about,
    as_options,
)
from stroke_eit.companions.fitting import frozen
from stroke_eit.errors import InputError
from stroke_eit.training.progress import track

BEST = "best"
MIN_GROUPS = 3  # of each class: one to test on, one to choose on and one to learn from

log = logging.getLogger(__name__)


class LabelledSet:
    """A study, read once and ready for `evaluate` or `train`.

    `cases` come from `labelled_cases`. `models` names the methods to prepare for, `best` among them; the
    default is all. `merged` gives the labels of each class, and leaves out the others. `positive` is the
    class that must not be missed. `options` are for the companion's `read`, such as `rate` in hertz.
    Raises `InputError` if a case cannot be read, or a class has under three groups. Example:

        data = LabelledSet(COMPANION, labelled_cases(COMPANION, Path("study")), ["svm"], rate=256, unit="uV")
    """

    def __init__(
        self,
        companion: Companion,
        cases: Sequence[Case],
        models: Sequence[str] = (),
        merged: Mapping[str, Sequence[str]] | None = None,
        positive: str | None = None,
        **options: Any,
    ) -> None:
        self.companion, self.models = companion, list(dict.fromkeys(models or [*companion.methods, BEST]))
        labels = {case.label.casefold(): case.label for case in reversed(cases)}
        public = next((each for each in companion.public_sets if each.classes.keys() == labels.keys()), None)
        class_of = _merged(labels, merged) if merged else public.classes if public else labels
        known = public.reading if public else {}
        self.assumed = {name: value for name, value in known.items() if options.get(name) is None}
        if public and self.assumed:
            log.warning("These are the labels of %s, so taking %s.", public.name, as_options(self.assumed))
        self.cases = [case for case in cases if case.label.casefold() in class_of]
        self.classes = tuple(sorted(set(class_of.values())))
        self.labels = np.array([self.classes.index(class_of[case.label.casefold()]) for case in self.cases])
        self.positive = _positive(companion, self.classes, positive)
        self.groups = _groups(companion, self.cases)
        self.fewest_groups = self._fewest_groups()
        self.candidates = [name for name, method in companion.methods.items() if method.candidate]
        names = (name for model in self.models for name in (self.candidates if model == BEST else [model]))
        methods = [companion.methods[name] for name in names]
        self._prepared: dict[tuple[Callable[[Any], Any], str | None], list[Any]] = {
            (prepare, method.front): []
            for method in methods
            for prepare in (method.inputs, method.examples or method.inputs)
        }
        self._options = options | self.assumed
        self.descriptors: list[Rows] = []
        self.doubted = np.zeros(len(self.cases), bool)
        self.conditions = self._read()

    def inputs(self, method: CompanionMethod) -> list[Rows]:
        """Each case's, after the method's front."""
        return self._prepared[method.inputs, method.front]

    def raw_inputs(self, method: CompanionMethod, index: int) -> Rows:
        if not method.front:
            return self.inputs(method)[index]
        return method.inputs(self.companion.read(self.cases[index], **self._options))

    def training_set(self, method: CompanionMethod, chosen: NDArray[np.bool_], seed: int) -> TrainingSet:
        if len(np.unique(self.labels[chosen])) < len(self.classes):
            raise InputError("a class has too few groups to be in every fold's training cases")
        examples = self._prepared[method.examples or method.inputs, method.front]
        return TrainingSet(
            [examples[index] for index in np.flatnonzero(chosen)],
            self.labels[chosen],
            self.groups[chosen],
            self.classes,
            self.positive,
            seed,
        )

    def _fewest_groups(self) -> int:
        if len(self.classes) < 2:
            raise InputError(f"every case is of the class {self.classes[0]!r}; two classes are needed")
        count, name = min(
            (len(np.unique(self.groups[self.labels == label])), name)
            for label, name in enumerate(self.classes)
        )
        if count < MIN_GROUPS:
            raise InputError(f"each class needs {MIN_GROUPS} subjects or groups, and {name!r} has {count}")
        return count

    def _read(self) -> str:
        first: dict[str, Case] = {}
        for index, case in enumerate(track(self.cases, "Reading", len(self.cases))):
            with about(case.path):
                item = self.companion.read(case, **self._options)
                first.setdefault(self.companion.conditions(item), case)
                self.doubted[index] = bool(self.companion.doubt(item))
                self.descriptors.append(self.companion.describe(item))
                for (prepare, front), results in self._prepared.items():
                    results.append(frozen(front).outputs(prepare(item)) if front else prepare(item))
            if len(first) > 1:
                raise InputError(", but ".join(f"{each.path} is {words}" for words, each in first.items()))
        return next(iter(first))


def _merged(labels: Mapping[str, str], merged: Mapping[str, Sequence[str]]) -> Mapping[str, str]:
    """The class of each label, in lower case."""
    class_of: dict[str, str] = {}
    for name, members in merged.items():
        for label in members:
            if label.casefold() not in labels:
                raise InputError(f"no case has the label {label!r}; there are {', '.join(sorted(labels))}")
            if class_of.setdefault(label.casefold(), name) != name:
                raise InputError(f"the label {label!r} is put in two classes")
    return class_of


def _positive(companion: Companion, classes: Sequence[str], named: str | None) -> int | None:
    names = [name.casefold() for name in classes]
    if named and named.casefold() not in names:
        raise InputError(f"there is no class {named!r}; choose from {', '.join(classes)}")
    others = [name for name in names if name not in NEGATIVE]
    wanted = [named.casefold()] if named else [*companion.positive, *(others if len(others) == 1 else [])]
    return next((names.index(name) for name in wanted if name in names), None)


def _groups(companion: Companion, cases: Sequence[Case]) -> NDArray[np.intp]:
    """Cases are joined by their group, their exam and their content: a copy must stay in one fold."""
    first: dict[str | bytes, int] = {}
    links = []
    for index, case in enumerate(cases):
        with about(case.path):
            content = b"".join(map(_digest, case.files))
            keys = case.group, companion.exam(case.files[0]), content
        links += [(index, first.setdefault(key, index)) for key in keys if key]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(cases), len(cases)))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return file_digest(file, "sha256").digest()
