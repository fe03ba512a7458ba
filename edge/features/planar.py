"""Features for tanks and discs: the low modes of the ND matrix, and VHED coefficients."""

import msgspec
import numpy as np

from edge.channels import without
from edge.features.base import Extractor, Features
from edge.features.dn import COLUMNS, ORDERS, ROWS, dn_fit, dn_matrices
from edge.reciprocity import Reals, reciprocity, rms
from edge.verdict import Mode
from edge.vhed import Solver
from firmware_interface.pattern import Pattern

SNR_DB = (15.0, 90.0)  # the span that the network is told
CONTEXT = 3  # the last features: noise, electrodes and lost electrodes


class PlanarFeatures(msgspec.Struct, frozen=True, kw_only=True, tag="planar"):
    linear_modes: int = 8
    directions: int = 4
    taus: int = 8
    max_tau: float = 2.4
    """Noise makes poles beyond about 2.5, which is also as far as 16 electrodes reach."""
    coefficients: int = 3
    clip: float = 5.0

    @property
    def linear_size(self) -> int:
        return self.linear_modes * (2 * self.linear_modes + 1)

    @property
    def size(self) -> int:
        return self.linear_size + 2 * self.directions * self.taus * self.coefficients + CONTEXT

    def extractor(self, pattern: Pattern, lost: frozenset[int], mode: Mode) -> Extractor:
        return PlanarExtractor(self, pattern, lost)


class PlanarExtractor:
    def __init__(self, settings: PlanarFeatures, pattern: Pattern, lost: frozenset[int]) -> None:
        rest, self._kept = without(pattern, lost)
        self._fit, self._reciprocity = dn_fit(rest), reciprocity(rest)
        self._low = np.flatnonzero(ORDERS[COLUMNS] <= settings.linear_modes)
        self._low_weights = np.sqrt(ORDERS[ROWS] * ORDERS[COLUMNS])[self._low]
        self._settings, self._context = settings, (pattern.electrodes / 16, len(lost))
        tau = np.linspace(-settings.max_tau, settings.max_tau, settings.taus)
        directions = np.pi * np.arange(settings.directions) / settings.directions
        self.solver = Solver(tau, directions, settings.coefficients)

    def __call__(self, ohms: Reals, reference: Reals | None) -> Features:
        kept, fit, clip = self._kept, self._fit, self._settings.clip
        change = fit.change(
            ohms.take(kept, axis=1), None if reference is None else reference.take(kept, axis=1)
        )
        noise = self._reciprocity.noise(self._reciprocity.residual(change))
        snr_db = -20 * np.log10(noise / fit.size + 1e-9)
        nd_change = fit.nd_change(change)
        vhed = self.solver.coefficients(dn_matrices(nd_change)).reshape(len(ohms), -1).view(np.float64)

        values = np.empty((len(ohms), self._settings.size), np.float32)
        values[:, : len(self._low)] = nd_change.take(self._low, axis=1) * self._low_weights
        values[:, len(self._low) : -CONTEXT] = np.minimum(np.maximum(vhed, -clip), clip)
        values[:, -CONTEXT] = np.minimum(np.fmax(snr_db, SNR_DB[0]), SNR_DB[1]) / 20
        values[:, 1 - CONTEXT :] = self._context
        return Features(values, snr_db, rms(change) / fit.size)
