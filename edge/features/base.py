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
    """(batch,): the size of the difference from the reference, as a share of the rms."""


Extractor = Callable[[Reals, Reals | None], Features]
"""Takes (batch, channels) ohms, and those of the reference or of the lower frequency if the mode has one.

Channels are in the standard order of `channels.usable`, those of lost electrodes included.
"""
