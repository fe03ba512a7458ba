"""The 32-electrode cap of the UCLH stroke study (Goren et al., Sci. Data 5, 180112, 2018; CC BY 4.0)."""

from collections.abc import Sequence
from functools import cache

from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.pattern import Pattern

# fmt: off
CAP_NAMES = (
    "Fp2", "Fp1", "F8", "F4", "Fz", "F3", "F7", "FC6", "FC2", "FC1", "FC5", "T8", "C4", "Cz", "C3", "T7",
    "TP10", "CP6", "CP2", "CP1", "CP5", "TP9", "P4", "Pz", "P3", "P8", "PO4", "PO3", "P7", "I2", "I1", "Oz",
)
"""Electrodes 1 to 32. The 33rd is only a reference."""
CAP_INJECTIONS = (
    (5, 32), (2, 32), (1, 32), (6, 32), (4, 32), (5, 31), (5, 30), (2, 27), (1, 28), (1, 25), (6, 26),
    (4, 29), (2, 23), (10, 30), (9, 31), (3, 32), (7, 32), (1, 24), (3, 21), (7, 18), (4, 22), (6, 17),
    (8, 31), (11, 30), (1, 20), (13, 31), (15, 30), (2, 19), (14, 31), (16, 18), (12, 21),
)
"""(source, sink), counted from 1 as in a profile."""
# fmt: on


@cache
def cap_layout(*, reference: bool = True) -> Layout:
    """The cap at its 10-05 places, with or without the 33rd electrode."""
    return Layout.from_names((*CAP_NAMES, "NFpz"), 32) if reference else Layout.from_names(CAP_NAMES)


def cap_pattern(hz: Sequence[float] = (0.0,)) -> Pattern:
    """The study's 930 channels at each frequency, in its order: each undriven electrode against the 33rd."""
    pairs = [(source - 1, sink - 1) for source, sink in CAP_INJECTIONS]
    return Pattern.from_injections(33, pairs, reference=32, hz=hz).with_layout(cap_layout())
