"""The tissues that a head's labels name, and their conductivities."""

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from stroke_eit.arrays import Singles
from stroke_eit.errors import InputError

TISSUES = "scalp", "skull", "csf", "grey", "white", "blood"
AIR, SCALP, SKULL, CSF, GREY, WHITE, BLOOD = range(7)
CONDUCTIVITY = {"scalp": 0.4, "skull": 0.012, "csf": 1.7, "grey": 0.28, "white": 0.15, "blood": 0.7}
PLAUSIBLE = 1e-4, 10.0

Labels = NDArray[np.uint8]
Numbering = Mapping[str, int | Sequence[int]]


def label_of(tissue: str) -> int:
    if tissue not in TISSUES:
        raise InputError(f"there is no tissue {tissue!r}: choose from {', '.join(TISSUES)}")
    return TISSUES.index(tissue) + 1


def by_label(conductivity: Mapping[str, float] | None) -> Singles:
    """The S/m of each label, air's included. A tissue that is left out has its usual value."""
    table = np.zeros(len(TISSUES) + 1, np.float32)
    if not isinstance(conductivity, Mapping | None):
        raise InputError(f"give the conductivity by tissue, such as {CONDUCTIVITY}")
    for tissue, value in {**CONDUCTIVITY, **(conductivity or {})}.items():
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
    whole = numbers if numbers.dtype.kind in "iu" else np.rint(np.nan_to_num(numbers.astype(np.float32)))
    if (
        whole.min() < 0
        or whole.max() > 65_535
        or (whole is not numbers and np.any(abs(whole - numbers) > 1e-3))
    ):
        raise InputError(
            "its values are not labels: give a segmentation, with a whole number for each tissue"
        )
    unnamed = len(TISSUES) + 1
    table = np.full(65_536, unnamed, np.uint8)
    table[0] = AIR
    for tissue, own in (numbering or dict(zip(TISSUES, range(1, unnamed), strict=True))).items():
        label, own = AIR if tissue == "air" else label_of(tissue), np.atleast_1d(own)
        if own.dtype.kind not in "iu" or own.min() < 0 or own.max() >= len(table):
            raise InputError(f"the labels of {tissue} must be whole numbers from 0 to {len(table) - 1}")
        table[own] = label
    labels = table[whole if whole is numbers else whole.astype(np.uint16)]
    if labels.max() == unnamed:
        strays = np.unique(whole[labels == unnamed])
        listed = ", ".join(f"{number:g}" for number in strays[:8]) + ", ..." * (len(strays) > 8)
        raise InputError(
            f"no tissue is named for the label {listed}: 1 to 6 are {', '.join(TISSUES)}, "
            "unless you name another numbering"
        )
    return labels
