"""Where each electrode sits on the head."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike

import msgspec
import numpy as np
from msgspec.structs import force_setattr
from numpy.typing import ArrayLike

from stroke_eit.arrays import Indices, Reals
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.montage import UNKNOWN_PLACE_MM, standard_place_mm

MAX_NAME_BYTES = 31
NEAREST_MM, FARTHEST_MM = 20.0, 300.0
"""No scalp is nearer to the brain's centre than this, nor farther from it."""


def electrode_index(names: Sequence[str], name: str) -> int:
    """Where a name stands among `names`, whatever its case."""
    try:
        return [each.strip().casefold() for each in names].index(name.strip().casefold())
    except ValueError:
        raise InputError(f"there is no electrode {name[:40]!r} among the positions") from None


class Layout(msgspec.Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """The place of each electrode in the head frame. Equal layouts hash alike.

    The head frame is in millimetres from the brain's centre of volume, with x right, y front and z up.

    Parameters
    ----------
    places_mm
        (electrodes, 3), as any array. They are kept to 0.1 mm, so that a layout is the same after any format.
    names
        One for each electrode, or none.
    reference
        The index of an electrode that only serves to measure the others against. Its place means nothing.

    Examples
    --------
    >>> layout = Layout.from_names(["Fpz", "T7", "Oz", "T8", "Cz"], reference=4)
    >>> layout.scalp.tolist(), layout.name(1)
    ([0, 1, 2, 3], 'T7')
    """

    places_mm: tuple[tuple[float, float, float], ...]
    names: tuple[str, ...] = ()
    reference: int | None = None

    def __post_init__(self) -> None:
        places = np.asarray(self.places_mm, float)
        if places.shape[1:] != (3,) or len(places) < 4 or not np.isfinite(places).all():
            raise InputError("a layout needs three finite coordinates for each of at least 4 electrodes")
        force_setattr(self, "places_mm", tuple(map(tuple, (places.round(1) + 0.0).tolist())))
        force_setattr(self, "names", tuple(map(str, self.names)))
        if self.reference is not None:
            force_setattr(self, "reference", int(self.reference))
            if not 0 <= self.reference < len(places):
                raise InputError(f"the reference electrode must be one of the {len(places)} electrodes")
        self._check_names()
        self._check_places(places)

    @classmethod
    def from_names(cls, names: Sequence[str], reference: int | str | None = None) -> Layout:
        """Electrodes at their 10-05 places on an average adult. The reference may have any name."""
        reference = electrode_index(names, reference) if isinstance(reference, str) else reference
        places = [
            UNKNOWN_PLACE_MM if index == reference else standard_place_mm(name)
            for index, name in enumerate(names)
        ]
        return cls.with_any_reference(places, [name.strip() for name in names], reference)

    @classmethod
    def from_bids(cls, path: str | PathLike[str], reference: int | str | None = None) -> Layout:
        """The rows of a BIDS `electrodes.tsv`, in the head frame. `reference` is an index or a name."""
        from stroke_eit.firmware_interface.bids import read_layout

        return read_layout(path, reference)

    @classmethod
    def with_any_reference(cls, places_mm: ArrayLike, names: Sequence[str], reference: int | None) -> Layout:
        """As `Layout`, but the reference may also be the electrode after the last, which is then added."""
        places = list(np.asarray(places_mm))
        if reference == len(places):
            places, names = [*places, UNKNOWN_PLACE_MM], names and [*names, "reference"]
        return cls(tuple(places), tuple(names), reference)

    @property
    def electrodes(self) -> int:
        return len(self.places_mm)

    @property
    def array_mm(self) -> Reals:
        """(electrodes, 3): `places_mm` as an array."""
        return np.array(self.places_mm)

    @property
    def scalp(self) -> Indices:
        """The indices of the electrodes whose places matter: all but the reference."""
        return np.array([index for index in range(self.electrodes) if index != self.reference])

    def name(self, index: int) -> str:
        """What the user calls this electrode: its name, or else its number."""
        return self.names[index] if self.names else str(index + 1)

    def select(self, indices: Sequence[int] | Indices) -> Layout:
        """The layout of those electrodes, in that order."""
        kept = [int(index) for index in indices]
        return Layout(
            tuple(self.places_mm[index] for index in kept),
            self.names and tuple(self.names[index] for index in kept),
            kept.index(self.reference) if self.reference in kept else None,
        )

    def _check_names(self) -> None:
        if self.names and len(self.names) != self.electrodes:
            raise InputError(f"there are {len(self.names)} names for {self.electrodes} electrodes")
        seen = set()
        for name in self.names:
            if not name.isprintable() or not 1 <= len(name.encode()) <= MAX_NAME_BYTES:
                raise InputError(f"an electrode's name is 1 to {MAX_NAME_BYTES} letters, not {name[:40]!r}")
            if name.casefold() in seen:
                raise InputError(f"two electrodes are named {name}")
            seen.add(name.casefold())

    def _check_places(self, places: Reals) -> None:
        scalp = self.scalp
        with np.errstate(over="ignore"):
            radii = np.linalg.norm(places, axis=1)
        if (largest := radii[scalp].max()) < NEAREST_MM:
            unit = "metres" if largest < 1 else "centimetres"
            raise InputError(f"the electrodes' places seem to be in {unit}: give them in millimetres")
        first_at: dict[tuple[float, float, float], int] = {}
        for index, radius in enumerate(radii):
            if index == self.reference:
                continue
            if not NEAREST_MM <= radius <= FARTHEST_MM:
                raise InputError(
                    f"electrode {self.name(index)} is {radius:.0f} mm from the brain's centre, "
                    "so not on the scalp: check its place and the units"
                )
            if (first := first_at.setdefault(self.places_mm[index], index)) != index:
                raise InputError(f"electrodes {self.name(first)} and {self.name(index)} are at one place")
