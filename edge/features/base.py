"""What every feature extractor takes and gives. Training and the device call the same one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stroke_eit.arrays import Reals


class Features(NamedTuple):
    values: NDArray[np.float32]
    """(batch, features): the network's input."""
    snr_db: Reals
    """(batch,): measured from the data, and NaN where they cannot show it. It selects the thresholds."""
    change: Reals
    """(batch,): the size of the difference from the baseline, as a share of the rms."""


Extractor = Callable[..., Features]
"""Takes (batch, channels) ohms, and those of the baseline or of the lower frequency if the mode has one.

Settings whose class says `spectral` take every frequency instead: (batch, frequencies, channels) ohms, those
of the baseline or None, and the rising frequencies.

Channels are in the standard order of `channels.usable`, those of lost electrodes included.
"""
