"""Putting a recording's electrodes in the order of a model's own."""

from functools import lru_cache

import numpy as np

from stroke_eit.arrays import Indices, Reals
from stroke_eit.edge.scans.disc import electrode_angles
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.pattern import Pattern

MAX_ANGLE = (
    0.25  # radians, seen from the brain's centre; neighbours of the 10-20 system are twice as far apart
)
MAX_RING_LATITUDE = 0.5


@lru_cache(16)
def placed(recorded: Pattern, layout: Layout | None) -> Pattern:
    """The same channels, with the model's electrode p at position p, and any reference last.

    Data that state no layout take the model's. `layout` is None for a ring.
    """
    own, count = recorded.layout, recorded.electrodes
    if own is None:
        if layout is None or count not in (layout.electrodes, layout.electrodes + 1):
            return recorded
        return recorded.with_layout(_with_reference(layout) if count > layout.electrodes else layout)
    places = own.array_mm[own.scalp]
    order = own.scalp[_round_ring(places) if layout is None else _nearest(places, layout)].tolist()
    if own.reference is not None:
        order, layout = [*order, own.reference], layout and _with_reference(layout)
    return recorded.placed([recorded.numbers[each] for each in order]).with_layout(layout)


def _with_reference(layout: Layout) -> Layout:
    return Layout(
        (*layout.places_mm, (0, 0, 0)), layout.names and (*layout.names, "reference"), layout.electrodes
    )


def _nearest(places: Reals, layout: Layout) -> Indices:
    cosines = _directions(layout.array_mm) @ _directions(places).T
    nearest, far = cosines.argmax(axis=1), cosines.max(axis=1) < np.cos(MAX_ANGLE)
    if far.any() or len(set(nearest)) < max(len(places), len(nearest)):
        lacking = (
            f"no electrode is near its {layout.name(int(far.argmax()))}" if far.any() else "the places differ"
        )
        raise BadSignal(
            f"the layout is not the model's: {lacking}. Train for this one with make train PROFILE="
        )
    return nearest


def _round_ring(places: Reals) -> Indices:
    x, y, z = _directions(places).T
    turns = np.exp(1j * (np.arctan2(y, x) - electrode_angles(len(places))[:, None]))
    nearest = turns.real.argmax(axis=1)
    if len(set(nearest)) < len(places) or np.abs(np.arcsin(z)).max() > MAX_RING_LATITUDE:
        raise BadSignal(
            "the model is for a ring, and these electrodes do not form one: choose the cap model, or train "
            "for this layout with make train PROFILE="
        )
    return nearest


def _directions(places: Reals) -> Reals:
    return places / np.linalg.norm(places, axis=1, keepdims=True)
