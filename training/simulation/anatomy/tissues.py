"""The tissues that a head's labels name, and their conductivities."""

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from stroke_eit.arrays import Singles
from stroke_eit.errors import InputError
from stroke_eit.training.simulation.head.spectra import HIGH_HZ, load_spectra

TISSUES = "scalp", "skull", "csf", "grey", "white", "blood"
AIR, SCALP, SKULL, CSF, GREY, WHITE, BLOOD = range(7)
MAX_LABEL = 65_535
PLAUSIBLE = 1e-4, 10.0

Labels = NDArray[np.uint8]
Numbering = Mapping[str, int | Sequence[int]]


def label_of(tissue: str) -> int:
    if tissue not in TISSUES:
        raise InputError(f"there is no tissue {tissue!r}: choose from {', '.join(TISSUES)}")
    return TISSUES.index(tissue) + 1


def usual(hz: float = HIGH_HZ) -> dict[str, float]:
    return {tissue: load_spectra().at(hz)[tissue] for tissue in TISSUES}


def by_label(conductivity: Mapping[str, float] | None) -> Singles:
    """The S/m of each label, air's included. A tissue that is left out has its usual value."""
    table = np.zeros(len(TISSUES) + 1, np.float32)
    if not isinstance(conductivity, Mapping | None):
        raise InputError("give the conductivity by tissue, such as {'skull': 0.01}")
    for tissue, value in {**usual(), **(conductivity or {})}.items():
        label = label_of(tissue)
        if not isinstance(value, Real) or not PLAUSIBLE[0] <= float(value) <= PLAUSIBLE[1]:
            raise InputError(
                f"the conductivity of {tissue} is {value}: "
                f"give it in S/m, from {PLAUSIBLE[0]:g} to {PLAUSIBLE[1]:g}"
            )
        table[label] = value
    return table


def renumbered(numbers: NDArray[np.generic], numbering: Numbering | None) -> Labels:
    """Our labels for a file's numbers. 0 is air unless the numbering gives it to a tissue."""
    whole = _whole_numbers(numbers)
    unnamed = len(TISSUES) + 1
    table = np.full(MAX_LABEL + 1, unnamed, np.uint8)
    table[0] = AIR
    for tissue, given in (numbering or dict(zip(TISSUES, range(1, unnamed), strict=True))).items():
        label, own = AIR if tissue == "air" else label_of(tissue), np.atleast_1d(given)
        if own.dtype.kind not in "iu" or own.min() < 0 or own.max() > MAX_LABEL:
            raise InputError(f"the labels of {tissue} must be whole numbers from 0 to {MAX_LABEL}")
        table[own] = label
    labels = table[whole]
    if labels.max() == unnamed:
        strays = np.unique(whole[labels == unnamed])
        listed = ", ".join(map(str, strays[:8])) + ", ..." * (len(strays) > 8)
        raise InputError(
            f"no tissue is named for the label {listed}: 1 to 6 are {', '.join(TISSUES)}, "
            "unless you name another numbering"
        )
    return labels


def _whole_numbers(values: np.ndarray) -> np.ndarray:
    """Labels are often stored as floats, with NaN outside the head."""
    if values.size and values.dtype.kind in "iuf":
        whole = np.rint(np.nan_to_num(values)) if values.dtype.kind == "f" else values
        exact = whole is values or not np.any(abs(whole - values) > 1e-3)
        if exact and 0 <= whole.min() <= whole.max() <= MAX_LABEL:
            return whole.astype(np.uint16)
    raise InputError("its values are not labels: give a segmentation, with a whole number for each tissue")
