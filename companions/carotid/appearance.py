"""How a picture looks as a whole, by which one from another scanner or of something else is recognised."""

import numpy as np

from stroke_eit.arrays import Floats
from stroke_eit.companions.carotid.sonogram import Sonogram, resized
from stroke_eit.companions.declaration import Rows

SIDE, OCTAVES = 256, 5
TINY = 1e-3


def appearance(sonogram: Sonogram) -> Rows:
    """Its tones, how they fade with depth, and the size and shape of its grain at each octave, both ways."""
    grey: Floats = resized(sonogram.scaled, SIDE, SIDE)
    values = [*np.quantile(grey[::4, ::4], [0.02, 0.25, 0.5, 0.75, 0.98]), *grey.reshape(4, -1).mean(axis=1)]
    for _ in range(OCTAVES):
        for view in grey, grey.T:
            bend = view[2:] - 2 * view[1:-1] + view[:-2]
            typical, square = np.abs(bend).mean() + TINY, bend * bend
            spread = np.sqrt(square.mean()) + TINY
            values += [np.log(spread), np.log(spread / typical), (square * bend).mean() / spread**3]
        grey = (grey[::2, ::2] + grey[1::2, ::2] + grey[::2, 1::2] + grey[1::2, 1::2]) / 4
    return np.array([values], np.float32)
