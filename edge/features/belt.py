"""Features for a belt: where a scan lies among simulated heads, and VHED coefficients.

Whatever the pattern, channels are sums of the transfer resistances between pairs of electrodes. Those are
estimated along the principal axes of a population, by a Wiener filter at the noise level that the frame
itself shows. So every pattern gives the same features, and a lost electrode only removes rows.

Stored bundles and the study of McDermott et al. use these. Head models trained now use `head.py`.
"""

from functools import cached_property, lru_cache

import msgspec
import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.features.base import Features
from stroke_eit.edge.features.dn import DnPrior, dn_fit, dn_matrices
from stroke_eit.edge.features.transfers import electrode_errors, potentials
from stroke_eit.edge.features.wiener import Wiener, WienerSettings
from stroke_eit.edge.scans.channels import usable, without
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.reciprocity import design, rms
from stroke_eit.edge.vhed import Solver
from stroke_eit.firmware_interface.pattern import Pattern

CONTEXT = 4  # scale, ratio of the two scales, noise, and the pattern's noise gain
INCREDIBLE_DB = 90.0  # a frame that shows less noise was made reciprocal before it came here


class Spread(msgspec.Struct, frozen=True, dict=True):
    """A population of vectors over the pairs of `np.triu_indices(electrodes, 1)`."""

    mean: tuple[float, ...]
    axes: tuple[tuple[float, ...], ...]
    """Each is one sd long; the longest is first."""

    @cached_property
    def root(self) -> Reals:
        return np.array(self.axes).T


class BeltFeatures(msgspec.Struct, frozen=True, kw_only=True, tag="belt"):
    """In order: the scan's axes; the difference's, if the mode has one; VHED; context; lost electrodes."""

    electrodes: int
    scan: Spread
    """Of scans, each scaled to project fully on the mean."""
    differences: dict[Mode, Spread]
    """Of a scaled scan less its scaled baseline, or less its lower frequency."""
    usual_errors: dict[Mode, tuple[float, float, float]] = msgspec.field(
        default_factory=lambda: {
            "single": (0.0025, 0.0002, 0.0002),
            "two_frequency": (0.0005, 0.0001, 0.0001),
            "change": (0.002, 0.0001, 0.0001),
        }
    )
    """The sd of each electrode's sensing gain, drive gain and offset: in a scan, and in each difference."""
    typical_noise: float = 0.002
    scale_doubt: float = 0.025
    """Once electrodes are lost; to insist on the exact scale then would amplify noise."""
    incredible_db: float = INCREDIBLE_DB
    assumed_db: float = 45.0
    snr_scale: tuple[tuple[float, float], tuple[float, float]] = (30.0, 80.0), (-3.0, 2.0)
    """The span of decibels, and what the network is told."""
    deep_orders: int = 3
    tau: tuple[float, ...] = tuple(np.linspace(-2, 2, 8).tolist())
    directions: tuple[float, ...] = 0.0, np.pi / 2
    coefficients: int = 2
    wiener: WienerSettings = WienerSettings()
    dn: DnPrior = DnPrior()

    @property
    def vhed(self) -> int:
        return 2 * len(self.tau) * len(self.directions) * self.coefficients

    def __hash__(self) -> int:
        return hash(self.scan.mean)

    def extractor(self, pattern: Pattern, lost: frozenset[int], mode: Mode) -> "BeltExtractor":
        return BeltExtractor(self, pattern, lost, mode)


class BeltExtractor:
    def __init__(self, settings: BeltFeatures, pattern: Pattern, lost: frozenset[int], mode: Mode) -> None:
        self._settings = settings
        rest, self._kept = without(pattern, lost)
        channels, mean = design(rest), np.array(settings.scan.mean)
        self._mean = (channels @ mean).astype(np.float32)
        self._size = size = float(rms(self._mean))
        unit, (plus, minus) = np.eye(pattern.electrodes), potentials(rest) @ mean
        errors = electrode_errors(rest, plus, minus, pattern.electrodes)
        heads, noise = channels @ settings.scan.root, settings.typical_noise * size
        doubt = settings.scale_doubt if lost else 0.0

        def wiener(axes: Reals, mode: Mode) -> Wiener:
            usual = np.array(settings.usual_errors[mode])
            return Wiener(axes, doubt * self._mean, errors, usual, noise, settings.wiener)

        self._scan = wiener(heads, "single")
        # The weights that best measure how much of the mean head a frame holds.
        weights = np.linalg.solve(
            heads @ heads.T + max(noise, doubt * size) ** 2 * np.eye(len(heads)), self._mean
        )
        self._scale = (weights / (weights @ self._mean)).astype(np.float32)
        spread = settings.differences.get(mode, settings.scan)
        if mode != "single":
            self._difference = wiener(channels @ spread.root, mode)
            self._expected = (channels @ np.array(spread.mean)).astype(np.float32)

        # Noise is stated as skip 2 would show it, for the same error in the modes that reach the brain.
        standard = usable(Pattern.skip(pattern.electrodes, 2)).pattern
        standard_size = rms(design(standard) @ mean)
        own_error, standard_error = (_deep_error(each, settings.deep_orders) for each in (pattern, standard))
        self._noise_gain = float(own_error / standard_error / standard_size)
        self._context = np.r_[0, 0, 0, np.log(self._noise_gain * size), unit[list(lost)].sum(axis=0)]

        fit = dn_fit(standard, settings.dn)
        self._nd_axes = fit.nd_change((design(standard) @ spread.root).T * fit.size / standard_size)
        self.solver = Solver(np.array(settings.tau), settings.directions, settings.coefficients)

    def __call__(self, ohms: Reals, second: Reals | None, vhed: bool = True) -> Features:
        """`second` is the baseline, or the lower frequency. Without `vhed` those features are zero."""
        settings = self._settings
        context = np.empty((len(ohms), len(self._context)), np.float32)
        context[:] = self._context
        scan, context[:, 0] = self._scaled(ohms)
        if second is None:
            along, (noise, _) = self._scan.project(scan - self._mean)
            # Data that were made reciprocal before they came here cannot show their noise.
            hidden = noise < self._noise_at(settings.incredible_db)
            noise[hidden] = self._noise_at(settings.assumed_db)
            blocks, snr_db = [self._scan.axes(along, noise)], self._decibels(noise)
        else:
            # The difference of the two and their mean have independent noise.
            other, other_log_scale = self._scaled(second)
            along, (_, noise) = self._difference.project(scan - other - self._expected)
            middle, _ = self._scan.project((scan + other) / 2 - self._mean)
            blocks = [self._scan.axes(middle, noise, share=1 / 4), self._difference.axes(along, noise)]
            snr_db, context[:, 1] = self._decibels(noise / 2**0.5), context[:, 0] - other_log_scale
        context[:, 2] = np.interp(snr_db, *settings.snr_scale)
        if second is None:
            snr_db[hidden] = np.nan
        coefficients = self._vhed(blocks[-1]) if vhed else np.zeros((len(ohms), settings.vhed), np.float32)
        # A bleed may change a frame by less than drift does, so no change is too small to be judged.
        return Features(np.concatenate([*blocks, coefficients, context], axis=1), snr_db, np.ones(len(ohms)))

    def _decibels(self, noise: Reals) -> Reals:
        return -20 * np.log10(noise * self._noise_gain)

    def _noise_at(self, decibels: float) -> float:
        return 10 ** (-decibels / 20) / self._noise_gain

    def _scaled(self, ohms: Reals) -> tuple[np.ndarray, np.ndarray]:
        kept = ohms.take(self._kept, axis=1).astype(np.float32)
        scale = kept @ self._scale
        kept /= scale[:, None]
        return kept, np.log(scale)

    def _vhed(self, axes: Reals) -> Reals:
        """Of the disc that differs from a uniform one as this head does from the mean head."""
        coefficients = self.solver.coefficients(dn_matrices(axes @ self._nd_axes))
        return np.tanh(coefficients.reshape(len(axes), -1).view(np.float64), dtype=np.float32)


def deep_modes(electrodes: int, orders: int) -> Reals:
    """(modes, pairs): the lowest Fourier modes of the transfer resistances, which reach the brain."""
    waves = np.exp(2j * np.pi * np.outer(np.arange(1, orders + 1), np.arange(electrodes)) / electrodes)
    first, second = np.r_[waves.real, waves.imag][np.array(np.triu_indices(2 * orders))]
    a, b = np.triu_indices(electrodes, 1)
    return first[:, a] * second[:, b] + first[:, b] * second[:, a]


@lru_cache(8)
def _deep_error(pattern: Pattern, orders: int) -> float:
    """The error that noise of sd 1 leaves in those modes."""
    modes, channels = deep_modes(pattern.electrodes, orders), design(pattern)
    covariance = np.linalg.pinv(channels.T @ channels, rcond=1e-9, hermitian=True)
    return float(np.sqrt(np.sum(modes @ covariance * modes)))
