"""Features for tanks and discs: the low modes of the ND matrix, VHED coefficients, and then context."""

import msgspec
import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.features.base import Extractor, Features
from stroke_eit.edge.features.dn import COLUMNS, ORDERS, ROWS, DnPrior, dn_fit, dn_matrices
from stroke_eit.edge.features.orientation import align
from stroke_eit.edge.scans.channels import without
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.reciprocity import reciprocity, rms
from stroke_eit.edge.vhed import Solver
from stroke_eit.firmware_interface.pattern import Pattern


class PlanarFeatures(msgspec.Struct, frozen=True, kw_only=True, tag="planar"):
    linear_modes: int = 8
    directions: int = 4
    taus: int = 8
    max_tau: float = 2.4
    """Noise makes poles beyond about 2.5, which is also as far as 16 electrodes reach."""
    coefficients: int = 3
    clip: float = 5.0
    snr_db: tuple[float, float] = (15.0, 90.0)
    """The span that the network is told."""
    dn: DnPrior = DnPrior()

    @property
    def linear_size(self) -> int:
        return self.linear_modes * (2 * self.linear_modes + 1)

    @property
    def vhed_size(self) -> int:
        return 2 * self.directions * self.taus * self.coefficients

    @property
    def context_size(self) -> int:
        """The spectrum and its centre; the noise; the numbers of electrodes, channels and lost electrodes."""
        return 2 * self.linear_modes + 5

    def extractor(self, pattern: Pattern, lost: frozenset[int], mode: Mode) -> Extractor:
        return PlanarExtractor(self, pattern, lost)


class PlanarExtractor:
    def __init__(
        self, settings: PlanarFeatures, pattern: Pattern, lost: frozenset[int], aligned: bool = True
    ) -> None:
        """A body with a nose need not be `aligned`: turning it by a noisy moment would only blur it."""
        self._aligned = aligned
        rest, self._kept = without(pattern, lost)
        self._fit, self._reciprocity = dn_fit(rest, settings.dn), reciprocity(rest)
        self._low = np.flatnonzero(ORDERS[COLUMNS] <= settings.linear_modes)
        self._low_weights = np.sqrt(ORDERS[ROWS] * ORDERS[COLUMNS])[self._low]
        self._square = np.zeros((2 * settings.linear_modes,) * 2, np.intp)
        self._square[COLUMNS[self._low], ROWS[self._low]] = np.arange(len(self._low))
        self._settings, self._context = (
            settings,
            (pattern.electrodes / 16, np.log(rest.channels / 500), len(lost)),
        )
        tau = np.linspace(-settings.max_tau, settings.max_tau, settings.taus)
        directions = np.pi * np.arange(settings.directions) / settings.directions
        self.solver = Solver(tau, directions, settings.coefficients)

    def __call__(self, ohms: Reals, baseline: Reals | None) -> Features:
        kept, fit, clip = self._kept, self._fit, self._settings.clip
        change = fit.change(
            ohms.take(kept, axis=1), None if baseline is None else baseline.take(kept, axis=1)
        )
        size, noise, _ = self._reciprocity.errors(change)
        snr_db = -20 * np.log10(noise / fit.size + 1e-9)
        nd_change = fit.nd_change(change)
        if self._aligned:
            align(nd_change)
        vhed = self.solver.coefficients(dn_matrices(nd_change)).reshape(len(ohms), -1).view(np.float64)

        linear = nd_change.take(self._low, axis=1) * self._low_weights
        context = np.empty((len(ohms), 4))
        context[:, 0] = np.minimum(np.fmax(snr_db, self._settings.snr_db[0]), self._settings.snr_db[1]) / 20
        context[:, 1:] = self._context
        parts = linear, np.minimum(np.maximum(vhed, -clip), clip), *self._spectrum(linear), context
        return Features(np.concatenate(parts, axis=1, dtype=np.float32), snr_db, size / fit.size)

    def _spectrum(self, linear: Reals) -> tuple[Reals, Reals]:
        """The eigenvalues of D^1/2 dR D^1/2 about their median, and that median.

        A resistive object can only raise them, and a change of scale moves them all alike. So one that lies
        below the rest shows a conductive object, however much plastic is beside it.
        """
        finite = np.where(np.isfinite(linear), linear, 0)  # LAPACK refuses NaN; `linear` carries it on
        values = np.linalg.eigvalsh(finite.take(self._square, axis=1))
        values /= rms(values)[:, None] + 1e-6
        median = values[:, len(self._square) // 2, None]
        return np.arcsinh(5 * (values - median)), median
