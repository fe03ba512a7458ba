"""The input of the VHED paper's dense network, from a ring of electrodes: the profiles at z = 1 and -1."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from stroke_eit.arrays import Reals
from stroke_eit.edge.features.base import Extractor, Features
from stroke_eit.edge.features.dn import COLUMNS, ORDERS, DnPrior, dn_fit, dn_matrices
from stroke_eit.edge.scans.channels import usable, without
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.reciprocity import design, reciprocity, rms
from stroke_eit.edge.vhed import PSEUDO_TIMES, vhed_profiles
from stroke_eit.firmware_interface.pattern import Pattern


def profile_rows(dn: Reals, boundary_points: int) -> NDArray[np.float32]:
    """(batch, 32, 32) to (batch, 2 boundary_points, 256): real parts, then imaginary ones. NaN stays NaN."""
    rows = np.full((len(dn), 2, boundary_points, len(PSEUDO_TIMES)), np.nan, np.float32)
    for each in np.flatnonzero(np.isfinite(dn.sum(axis=(1, 2)))):
        profiles = vhed_profiles(dn[each], boundary_points)
        rows[each, 0], rows[each, 1] = profiles.real, profiles.imag
    return rows.reshape(len(dn), 2 * boundary_points, -1)


class PublishedFeatures(msgspec.Struct, frozen=True, kw_only=True, tag="published"):
    boundary_points: int = 2
    deep_modes: int = 4
    """Those that show a lesion."""
    incredible_db: float = 90.0
    """Data that seem cleaner were made reciprocal beforehand, and cannot show their noise."""
    dn: DnPrior = DnPrior()

    @property
    def size(self) -> int:
        return 2 * self.boundary_points * len(PSEUDO_TIMES)

    def extractor(self, pattern: Pattern, lost: frozenset[int], mode: Mode) -> Extractor:
        return PublishedExtractor(self, pattern, lost)


class PublishedExtractor:
    """Every pattern is first turned into skip 2, since the network is not told which one was used.

    A pattern that cannot give all of skip 2's channels has no features.
    """

    def __init__(self, settings: PublishedFeatures, pattern: Pattern, lost: frozenset[int]) -> None:
        rest, self._kept = without(pattern, lost)
        standard = usable(Pattern.skip(pattern.electrodes, 2)).pattern
        self._settings, self._fit, self._reciprocity = (
            settings,
            dn_fit(standard, settings.dn),
            reciprocity(rest),
        )
        wanted = design(standard)
        self._to_standard = self._reciprocity.predictor(wanted).T
        if not np.allclose(design(rest).T @ self._to_standard, wanted.T, atol=1e-6):
            self._to_standard[:] = np.nan

        # Noise is stated as skip 2 would show it, for the same error in the deep modes.
        own, usual = (
            np.linalg.norm(self._fit.nd_change(each)[:, ORDERS[COLUMNS] <= settings.deep_modes])
            for each in (self._to_standard, reciprocity(standard).predictor(wanted).T)
        )
        self._noise_gain = own / usual

    def __call__(self, ohms: Reals, baseline: Reals | None) -> Features:
        kept = ohms.take(self._kept, axis=1)
        standard = kept @ self._to_standard
        noise = self._noise_gain * self._reciprocity.errors(kept)[1]
        snr_db = -20 * np.log10(noise / rms(standard) + 1e-9)
        snr_db[snr_db > self._settings.incredible_db] = np.nan
        dn = dn_matrices(self._fit.nd_change(self._fit.change(standard)))
        values = profile_rows(dn, self._settings.boundary_points).reshape(len(ohms), -1)
        return Features(values, snr_db, np.ones(len(ohms)))
