"""The input of McDermott et al. (2018): a frame's 208 channels of skip 2, as they are or sorted by value."""

import msgspec
import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.features.base import Extractor, Features
from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.reciprocity import design, reciprocity, rms
from stroke_eit.firmware_interface.pattern import Pattern

SKIP_2 = Pattern.skip(16, 2)


class RawFeatures(msgspec.Struct, frozen=True, kw_only=True, tag="raw"):
    """For one scan with every electrode sound."""

    sort: bool

    def extractor(self, pattern: Pattern, lost: frozenset[int], mode: Mode) -> Extractor:
        matrix, fit = onto_skip_2(pattern), reciprocity(pattern)
        noise_gain = np.linalg.norm(matrix) / SKIP_2.channels**0.5

        def extract(ohms: Reals, baseline: Reals | None) -> Features:
            frames = ohms @ matrix.T
            snr_db = -20 * np.log10(noise_gain * fit.errors(ohms)[1] / rms(frames) + 1e-9)
            values = np.sort(frames) if self.sort else frames
            return Features(values.astype(np.float32), snr_db, change=np.ones(len(ohms)))

        return extract


def onto_skip_2(pattern: Pattern) -> Reals:
    """(208, channels), from a pattern in standard order. Of 32 electrodes, every other one is used.

    Skip 2 itself is only put back in order. Any other pattern gives what its fit to reciprocity predicts.
    """
    standard = usable(SKIP_2)
    if pattern == standard.pattern:
        return standard.take(np.eye(SKIP_2.channels))
    quadruples = SKIP_2.currents.argmax(axis=1), SKIP_2.currents.argmin(axis=1), SKIP_2.plus, SKIP_2.minus
    spread = pattern.electrodes // SKIP_2.electrodes * np.array(quadruples)
    return reciprocity(pattern).predictor(design(Pattern.from_quadruples(pattern.electrodes, *spread)))
