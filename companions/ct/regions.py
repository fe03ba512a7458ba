"""The squares of a scan that a network scores, and how their scores become the subject's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from stroke_eit.companions.ct.masks import Mask
from stroke_eit.companions.ct.volume import CtVolume
from stroke_eit.companions.declaration import NEGATIVE, Probabilities, Rows
from stroke_eit.errors import InputError

TOP_PATCHES, TOP_CELLS = 5, 32
SMALLEST_CM2 = 30
# In grey levels of the brain window. The scans of CT-ICH have medians of 92-141 and spreads of 16-30.
BRAIN_MEDIAN, BRAIN_SPREAD = (70, 165), (9, 60)


@dataclass(frozen=True, eq=False)
class Regions:
    rows: NDArray[Any]
    corners: NDArray[np.intp]
    """(regions, 3): the slice, top row and left column of each, in order of slice."""
    size: int
    marked: Mask | None
    """Whether each holds some of the finding, if the user has said where that is."""


def check_suitable(scan: CtVolume) -> None:
    """A network would give a confident answer for anything, so it sees only what resembles the organ."""
    if scan.largest_cm2() < SMALLEST_CM2:
        raise InputError(
            f"no slice shows {SMALLEST_CM2} cm² of {scan.organ}: check --organ, or supply a mask"
        )
    if scan.organ == "brain":
        low, median, high = np.percentile(scan.grey[scan.mask][::7], [25, 50, 75])
        if not (
            BRAIN_MEDIAN[0] <= median <= BRAIN_MEDIAN[1] and BRAIN_SPREAD[0] <= high - low <= BRAIN_SPREAD[1]
        ):
            raise InputError(
                f"its brightness ({median:.0f} of 255) or contrast ({high - low:.0f}) is not a brain's"
                " on plain CT: for pictures, state their --window"
            )


def vote(scores: Rows, classes: int) -> Probabilities:
    """The paper's rule: a patch votes for its best class, and those of the common class abstain."""
    votes = np.bincount(scores.argmax(axis=1), minlength=classes)[:classes] + 1
    return votes / votes.sum()


def top_patches(scores: Rows, classes: int) -> Probabilities:
    """Each class by the few patches that most prefer it to the common class."""
    return softmax(top_mean(scores[:, :classes].astype(float) - scores[:, classes:], TOP_PATCHES))


def top_cells(logits: Rows, classes: int) -> Probabilities:
    return softmax(top_mean(logits.astype(float), TOP_CELLS)[:classes])


def top_mean(values: NDArray[Any], count: int) -> NDArray[Any]:
    return np.sort(values, axis=0)[-count:].mean(axis=0)


def margins(scores: Rows, label: int) -> Rows:
    """By how much each region prefers this class to all the others."""
    return scores[:, label] - np.delete(scores, label, axis=1).max(axis=1)


def healthy_class(classes: Sequence[str]) -> int:
    """The class with nothing to find, known by its name; or else the index after the last."""
    return next((index for index, name in enumerate(classes) if name.casefold() in NEGATIVE), len(classes))
