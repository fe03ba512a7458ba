"""The places of the 10-05 system in the head frame, from MNE's montage on the Colin 27 head."""

from difflib import get_close_matches
from functools import cache

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.errors import InputError

Place = tuple[float, float, float]

# Fitted to the mean 10-05 places on seven heads segmented from MRI. Colin's head is a large one.
MNI_CENTRE_MM = np.array([0.0, -22.0, 10.8])
PITCH = np.radians(1.7)
SCALE = 0.915

LANDMARKS = ("nas", "lpa", "rpa")
ALIASES = {"o9": "i1", "o10": "i2", "nz": "nas", "nasion": "nas"}
UNKNOWN_PLACE_MM: Place = (0.0, 0.0, 0.0)


def from_mni(places_mm: Reals) -> Reals:
    """(..., 3): MNI coordinates in the head frame."""
    cos, sin = np.cos(PITCH), np.sin(PITCH)
    return (places_mm - MNI_CENTRE_MM) @ np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])


@cache
def standard_places_mm() -> dict[str, Place]:
    """Every 10-05 place and the three landmarks, by lower-case name."""
    from mne.channels import get_builtin_montages, make_standard_montage

    # MNE 1.13 renamed it, and cannot be installed beside tflite-runtime.
    name = "colin27_1005" if "colin27_1005" in get_builtin_montages() else "standard_1005"
    montage = make_standard_montage(name).get_positions()
    metres = {name.lower(): place for name, place in montage["ch_pos"].items()}
    metres |= dict(zip(LANDMARKS, (montage["nasion"], montage["lpa"], montage["rpa"]), strict=True))
    metres["nfpz"] = (metres["nas"] + metres["fpz"]) / 2
    places = SCALE * from_mni(1e3 * np.array(list(metres.values()), float))
    return {name: (x, y, z) for name, (x, y, z) in zip(metres, places.tolist(), strict=True)}


def standard_name(name: str) -> str | None:
    """The key of `standard_places_mm` for a name in any case, or for two names of one place, as in I1/O9."""
    keys = (ALIASES.get(part.strip(), part.strip()) for part in name.lower().split("/"))
    return next((key for key in keys if key in standard_places_mm()), None)


def standard_place_mm(name: str) -> Place:
    if key := standard_name(name):
        return standard_places_mm()[key]
    near = get_close_matches(name.lower()[:40], standard_places_mm())
    hint = f"the nearest names are {', '.join(near).upper()}" if near else "they look like Fp1, Cz and PO4"
    raise InputError(f"{name[:40]!r} is not an electrode of the 10-05 system; {hint}")
