"""Each electrode's contact, and its place on the page's diagram."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from stroke_eit.edge.daemon.status import Electrode
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.layout import Layout

REFERENCE = 1.12, 0.98, "reference"
"""Its place does not matter, so it is drawn beside the head."""
SPACING = 0.25
"""The least distance between two electrodes at which both numbers can be read."""


def electrodes(classifier: Classifier, frames: Sequence[Frame]) -> list[Electrode]:
    pattern, layout = frames[-1].pattern, frames[-1].pattern.layout or classifier.bundle.manifest.layout
    places = diagram(pattern.electrodes, pattern.reference, layout)
    return [
        Electrode(each.number, each.position, each.state, *places[each.position])
        for each in classifier.contacts(list(frames))
    ]


@lru_cache(4)
def diagram(count: int, reference: int | None, layout: Layout | None) -> list[tuple[float, float, str]]:
    """The x, y and name of each position. Distance from the centre stands for the angle from the crown."""
    scalp = count - (reference is not None)
    if layout and len(layout.scalp) == scalp:
        x, y, z = layout.array_mm[list(layout.scalp)].T
        angle = np.arctan2(np.hypot(x, y), z)
        spots = _spread(angle / angle.max() * np.exp(1j * np.arctan2(y, x)))
        names = [layout.names[index] if layout.names else "" for index in layout.scalp]
    else:
        spots, names = 1j * np.exp(2j * np.pi * np.arange(scalp) / scalp), [""] * scalp
    places = [
        (round(z.real, 3), round(z.imag, 3), name) for z, name in zip(spots.tolist(), names, strict=True)
    ]
    if reference is not None:
        places.insert(reference, REFERENCE)
    return places


def _spread(spots: np.ndarray) -> np.ndarray:
    """Neighbours that would cover each other are eased apart."""
    spacing = min(SPACING, 1.5 / np.sqrt(len(spots)))
    for _ in range(30):
        apart = spots[:, None] - spots
        overlap = np.maximum(spacing - np.abs(apart), 0)
        spots = spots + 0.3 * (overlap * apart / np.maximum(np.abs(apart), 1e-9)).sum(axis=1)
        spots /= np.maximum(np.abs(spots), 1)
    return spots
