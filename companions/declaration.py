"""What a companion states about itself. Each is `COMPANION` in its package, which must not import torch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
from numpy.typing import NDArray

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.columns import Column

if TYPE_CHECKING:
    from matplotlib.figure import Figure


FOLDS = 5
SENSITIVITY = 0.95
NEGATIVE = {"0", "false", "no", "negative", "none", "normal", "healthy", "control", "rest"}

Rows = NDArray[np.float32]
Probabilities = NDArray[np.floating]


@dataclass(frozen=True)
class Case:
    """What gets one answer: a recording, a picture, or the slices of a scan."""

    path: Path
    """The file, or the folder of the slices."""
    files: tuple[Path, ...]
    columns: tuple[Mapping[str, str], ...]
    """Each file's row in the user's list, by our name or else its own in lower case; empty without a list."""
    label: str = ""
    group: str = ""


def as_options(values: Mapping[str, object]) -> str:
    return " ".join(f"--{name} {value}" for name, value in values.items())


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Let a fault name its file, once."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror or error}") from error
    except InputError as error:
        if str(path) in str(error).partition(": ")[0]:
            raise
        raise InputError(f"{path}: {error}") from error


@dataclass(frozen=True)
class TrainingSet:
    """What a method may learn from, with one entry for each case."""

    examples: Sequence[Any]
    labels: NDArray[np.intp]
    groups: NDArray[np.intp]
    classes: tuple[str, ...]
    positive: int | None
    seed: int

    def stacked(self, limit: int | None = None) -> tuple[Rows, NDArray[np.intp]]:
        """The examples' rows, each with its case's label. Over the limit, long cases are thinned."""
        examples = self.examples
        if limit and sum(map(len, examples)) > limit:
            rng, each = np.random.default_rng(self.seed), max(limit // len(examples), 1)
            examples = [rows[rng.permutation(len(rows))[:each]] for rows in examples]
        return np.concatenate(examples), np.repeat(self.labels, [len(rows) for rows in examples])


def overall(probabilities: Probabilities, positive: int | None) -> Probabilities:
    """Of a case that is judged in parts, one row each. One positive part is enough, however long the rest."""
    parts = np.atleast_2d(probabilities).astype(float)
    mean = parts.mean(axis=0)
    if positive is None or len(parts) == 1:
        return mean
    highest = parts[:, positive].max()
    mean[positive] = 0
    mean *= (1 - highest) / (mean.sum() or 1)
    mean[positive] = highest
    return mean


def mean_probability(outputs: Rows, classes: int) -> Probabilities:
    return outputs.mean(axis=0)


def mean_softmax(outputs: Rows, classes: int) -> Probabilities:
    odds = np.exp(outputs - outputs.max(axis=1, keepdims=True))
    return (odds / odds.sum(axis=1, keepdims=True)).mean(axis=0)


@dataclass(frozen=True, kw_only=True)
class CompanionMethod:
    """One way to classify. Methods that differ only in `pool` share one training.

    Example: a scikit-learn classifier on one row of features for each case.

        CompanionMethod(inputs=features, fit="my_package.classifiers:forest", candidate=True)
    """

    inputs: Callable[[Any], Rows]
    """From what `read` gave to the rows that the model takes: (windows, patches or 1, ...)."""
    fit: str
    """`module:function`, from a `TrainingSet` to a torch module or a scikit-learn classifier."""
    pool: Callable[[Rows, int], Probabilities] = mean_probability
    """From the outputs of a case's rows, and the number of classes, to a probability for each class;
    or to a row of them for each part of the case."""
    examples: Callable[[Any], Any] | None = None
    """What `fit` gets for a case, where that is not `inputs`: augmented rows, say."""
    front: str | None = None
    """`module:function` giving a frozen torch module. Inputs and examples pass through it once, outside
    the folds, and it is exported in front of the network."""
    seeds: int = 3
    """How often cross-validation is repeated, unless the user says."""
    batch: int = 1
    """How many rows an exported network takes at once."""
    paper: bool = False
    candidate: bool = False
    """Whether `best` may choose it. The choice trains each candidate twice as often again."""


@dataclass(frozen=True)
class PublicSet:
    """A published data set, known by its labels, whose files leave out what its paper states."""

    name: str
    classes: Mapping[str, str]
    """The class of each lower-case label."""
    reading: Mapping[str, float | str] = field(default_factory=dict)
    """Options for `read`, where the user gives none."""


@dataclass(frozen=True, kw_only=True)
class Companion:
    """One kind of data: how it is found, read, measured and drawn, and the methods that classify it.

    The commands, cross-validation and the model file are the same for every companion. Example:

        from stroke_eit.companions.eeg import COMPANION

        recording = COMPANION.read(*cases_at(COMPANION, Path("night.edf")))
        COMPANION.measure(recording)["delta_alpha_ratio"]
    """

    name: str
    takes: Callable[[Path], bool]
    """Whether a file that is found in a folder is data, and not a mask or a note."""
    read: Callable[..., Any]
    """(case, **options). Its errors need not name the case."""
    methods: Mapping[str, CompanionMethod]
    describe: Callable[[Any], Rows]
    """From what `read` gave to a row for each of its parts, by which unfamiliar cases are recognised."""
    plot: Callable[..., "Figure"]
    """(what `read` gave, a `CompanionModel` or None, **plot_options)."""
    measure: Callable[..., dict[str, Any]] | None = None
    """(what `read` gave, **measure_options) to figures that need no model."""
    options: Sequence[click.Option] = ()
    plot_options: Sequence[click.Option] = ()
    measure_options: Sequence[click.Option] = ()
    is_slice: Callable[[Path], bool] = lambda path: False
    """Slices of one group in one folder form one case."""
    conditions: Callable[[Any], str] = lambda item: ""
    """What must be the same for all of a model's cases, in words that follow "it is"."""
    advice: Callable[[str], str] = lambda conditions: ""
    """What the trainer of a model should know about those conditions."""
    exam: Callable[[Path], str] = lambda path: ""
    """What a file itself says of its exam. Files that say the same are never put in different folds."""
    doubt: Callable[[Any], str] = lambda item: ""
    """Why nothing may be excluded for what `read` gave, if there is a reason."""
    label_columns: Sequence[str] = ()
    """Other names for a list's column `label`."""
    columns: Sequence[Column] = ()
    """The columns of a list that `read` uses."""
    positive: Sequence[str] = ()
    """Names of the class that must not be missed; the first that the data has is taken."""
    public_sets: Sequence[PublicSet] = ()
