"""How each tissue's conductivity varies with frequency. `spectra.toml` has the defaults and sources."""

import os
from functools import cache
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from stroke_eit.errors import InputError

TISSUES = ("scalp", "skull", "csf", "grey", "white")
ENTRIES = (*TISSUES, "blood", "ischemia")
HIGH_HZ, LOW_HZ = 2000.0, 25.0
VARIABLE = "STROKE_EIT_SPECTRA"

Positives = Annotated[tuple[Annotated[float, msgspec.Meta(gt=0, lt=1e9)], ...], msgspec.Meta(min_length=1)]


class Spectra(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """For each of `ENTRIES`, its S/m at each of `hz`. Ischemia's is a share of the brain's."""

    hz: Positives
    tissues: dict[str, Positives]

    def __post_init__(self) -> None:
        if set(self.tissues) != set(ENTRIES):
            raise ValueError(f"the tissues must be {', '.join(ENTRIES)}")
        if np.any(np.diff(self.hz) <= 0):
            raise ValueError("the frequencies must rise")
        for name, values in self.tissues.items():
            if len(values) != len(self.hz):
                raise ValueError(f"{name} has {len(values)} values for {len(self.hz)} frequencies")

    def at(self, hz: float) -> dict[str, float]:
        """Each entry at that frequency. An unstated one, 0, counts as `HIGH_HZ`."""
        where, known = np.log(hz or HIGH_HZ), np.log(self.hz)
        return {name: float(np.exp(np.interp(where, known, np.log(self.tissues[name])))) for name in ENTRIES}


def load_spectra(path: Path | None = None) -> Spectra:
    """Those in `path`, or else in the file that STROKE_EIT_SPECTRA names, or else the defaults."""
    return _read(path or Path(os.environ.get(VARIABLE) or Path(__file__).with_name("spectra.toml")))


@cache
def _read(path: Path) -> Spectra:
    try:
        return msgspec.toml.decode(path.expanduser().read_text("utf-8-sig"), type=Spectra)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{path} does not hold tissue spectra: {error}") from error
