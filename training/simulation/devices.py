"""A device on a head: where its electrodes land, and what its channels read."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from stroke_eit.arrays import Floats, Reals
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.cap import CAP_INJECTIONS, CAP_NAMES
from stroke_eit.firmware_interface.montage import standard_place_mm
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.simulation.anatomy.head import Head
from stroke_eit.training.simulation.head.layered import LayeredHead
from stroke_eit.training.simulation.head.spectra import HIGH_HZ
from stroke_eit.training.simulation.head.wearing import MISPLACEMENT_MM, TURN

AnyHead = Head | LayeredHead

REFERENCE = "NFpz"
DEVICES = {
    "head": Profile(electrodes=16, skip=2, amperes_rms=1e-4),
    "cap": Profile(
        positions=(*CAP_NAMES, REFERENCE), reference_electrode=33, injections=CAP_INJECTIONS, amperes_rms=1e-4
    ),
}
"""The devices that the shipped head models are for."""


def pattern_of(profile: Profile) -> Pattern:
    """The profile's channels, at 2 kHz if it states no frequency."""
    return replace(profile, hz=profile.hz or (HIGH_HZ,)).pattern()


def places_on(head: AnyHead, pattern: Pattern) -> Reals:
    """(electrodes, 3): the pattern's layout on the skin, or else a belt. A reference goes above the nose."""
    scalp = np.arange(pattern.electrodes) != pattern.reference
    places = np.tile(standard_place_mm(REFERENCE), (pattern.electrodes, 1))
    places[scalp] = pattern.layout.array_mm[scalp] if pattern.layout else head.belt(int(scalp.sum()))
    return head.on_skin(places)


def misplaced(head: AnyHead, places_mm: Reals, rng: Generator) -> Reals:
    """Where electrodes really land: all turned a little, and each a little off."""
    turned = Rotation.from_rotvec(rng.normal(0, TURN, 3)).apply(places_mm)
    return head.on_skin(turned + rng.normal(0, MISPLACEMENT_MM, turned.shape))


def readings(pattern: Pattern, resistances: Mapping[float, Floats]) -> Reals:
    """From (..., electrodes, electrodes) at each of the pattern's frequencies to (..., channels)."""
    matrices = np.stack([resistances[hz] for hz in pattern.frequencies], axis=-3)
    volts, band = pattern.drives @ matrices, np.searchsorted(pattern.frequencies, pattern.hz)
    return (
        volts[..., band, pattern.injection, pattern.plus] - volts[..., band, pattern.injection, pattern.minus]
    )


def check_snr(snr_db: float) -> None:
    if not 0 <= snr_db <= 300:
        raise InputError(f"the signal-to-noise ratio is from 0 to 300 dB, not {snr_db:g}")
