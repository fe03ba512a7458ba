"""Features for heads under any layout: what a lesion would have to add, once the head itself is fitted.

Whatever the pattern, channels are sums of the transfer resistances between pairs of electrodes. A scan is
placed among a population's, which also predicts how this head's channels move with each of its tissues. A
change, in time or with frequency, is then split between those tissues, the electrodes and a lesion.
"""

import math
from functools import cached_property
from typing import ClassVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from stroke_eit.arrays import Indices, Reals, Singles
from stroke_eit.edge.features.base import Features
from stroke_eit.edge.features.dn import DnPrior, dn_fit, dn_matrices
from stroke_eit.edge.features.observer import Observer
from stroke_eit.edge.features.transfers import electrode_errors, potentials
from stroke_eit.edge.physics.linear import span
from stroke_eit.edge.scans.channels import usable, without
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.scans.reciprocity import MIN_REDUNDANCY, design, rms
from stroke_eit.edge.vhed import Solver
from stroke_eit.firmware_interface.pattern import Pattern


class Variation(msgspec.Struct, frozen=True, kw_only=True):
    """What moves a scan, or the difference of two, when there is no lesion."""

    axes: bytes
    errors: tuple[float, float, float]
    """The sd of each electrode's sensing gain, drive gain and offset."""
    tissues: float = 0.0
    """The sd of the logarithm of each tissue's conductivity."""


class HeadFeatures(msgspec.Struct, frozen=True, kw_only=True, tag="head", dict=True):
    """Tables are little-endian float32 rows over the pairs, at the mean's size. Each axis is one sd long.

    The features are, in order: the lesion's axes under each of the mode's variations, and as the
    scan itself shows them; each of those estimates' misfit; the tissues' changes; the head's leading axes;
    its strengths; the noise, the pattern's noise gain and the number of lost electrodes; and for a ring, VHED
    coefficients.
    """

    spectral: ClassVar[bool] = True

    electrodes: int
    ring: bool
    mean: bytes
    heads: Variation
    """Its axes come longest first."""
    lesions: bytes
    slopes: bytes
    """What each of `terms` adds to the slope by each tissue's log conductivity."""
    strengths: tuple[tuple[float, ...], ...]
    """What each of `terms` adds to the log of how strongly a bleed shows; then skull, CSF and brain."""
    differences: dict[Mode, tuple[Variation, ...]]
    spectrum: tuple[tuple[float, ...], tuple[float, ...]]
    """Frequencies, and how far each is from the high frequency of training (0) to its low one (1)."""
    resolved: float = 0.0
    """What `resolution` gives for the standard pattern at `standard_db`."""
    standard_db: float = 50.0
    fitted_axes: int = 64
    """How many of the head's axes predict the slopes."""
    squared_axes: int = 8
    shown_axes: int = 12
    scale_doubt: float = 0.03
    gain_doubt: float = 0.005
    decibels: tuple[float, float] = (25.0, 85.0)
    """Noise is taken to lie within these. A scan that shows less was made reciprocal beforehand."""
    assumed_db: float = 45.0
    tau: tuple[float, ...] = tuple(np.linspace(-2, 2, 8).tolist())
    directions: tuple[float, ...] = (0.0, np.pi / 2)
    coefficients: int = 2
    dn: DnPrior = DnPrior()

    def __hash__(self) -> int:
        return hash(self.mean)

    def rows(self, table: bytes) -> Reals:
        return (
            np.frombuffer(table, "<f4")
            .reshape(-1, self.electrodes * (self.electrodes - 1) // 2)
            .astype(float)
        )

    def terms(self, axes: Singles) -> Singles:
        """From a head's `fitted_axes` to what its slopes are linear in."""
        i, j = self._products
        bounded = np.minimum(np.maximum(axes, -5), 5)
        squared = bounded.take(i, axis=1) * bounded.take(j, axis=1)
        return np.concatenate([np.ones((len(axes), 1), np.float32), bounded, squared], axis=1)

    @cached_property
    def _products(self) -> tuple[Indices, ...]:
        return np.triu_indices(self.squared_axes)

    def estimates(self, mode: Mode) -> int:
        """How many times the features give the lesion's axes."""
        return len(self.differences.get(mode, ())) + (mode != "change")

    @property
    def vhed(self) -> int:
        return 2 * len(self.tau) * len(self.directions) * self.coefficients * self.ring

    def resolution(self, sums: Reals, noise: Reals) -> Reals:
        """How many of the lesion's axes those sums over pairs resolve, at each level of noise."""
        squares = np.linalg.svd(sums @ self.rows(self.lesions).T, compute_uv=False) ** 2
        return np.sum(squares / (squares + noise[:, None] ** 2), axis=1)

    def extractor(self, pattern: Pattern, lost: frozenset[int], mode: Mode) -> "HeadExtractor":
        return HeadExtractor(self, pattern, lost, mode)


class Coordinates:
    """An orthonormal basis for what a pattern can read of any head, less what a reference electrode adds."""

    def __init__(self, settings: HeadFeatures, pattern: Pattern, lost: frozenset[int]) -> None:
        self.pattern, self.kept = rest, _ = without(pattern, lost)
        count, mean = settings.electrodes, settings.rows(settings.mean)[0]
        self.potentials = plus, minus = potentials(rest, count)
        errors = electrode_errors(rest, plus @ mean, minus @ mean, count)
        columns = np.c_[plus - minus, errors.reshape(len(errors), -1) / rms(mean)]
        offsets = np.eye(len(rest.drives))[rest.injection] * rest.sensing[:, count:].sum(
            axis=1, keepdims=True
        )
        offsets = span(offsets) if offsets.any() else offsets[:, :0]
        basis = span(columns - offsets @ (offsets.T @ columns))
        self.sums = basis.T @ (plus - minus)
        self.errors = np.tensordot(basis, errors, (0, 0))
        self.mean = self.sums @ mean
        self.size = float(np.linalg.norm(self.mean) / rest.channels**0.5)
        self.basis, self._whole = basis.astype(np.float32), np.c_[basis, offsets].astype(np.float32)
        self.spare = rest.channels - self._whole.shape[1]

    def of(self, ohms: Singles) -> tuple[Singles, Singles]:
        """The coordinates, and the sd of the noise as reciprocity shows it; 0 if no channel is spare."""
        along = ohms @ self._whole
        left = ohms - along @ self._whole.T
        noise = rms(left) * ((self.spare >= MIN_REDUNDANCY) * (left.shape[1] / max(self.spare, 1)) ** 0.5)
        return along[:, : self.basis.shape[1]], noise


class HeadExtractor:
    def __init__(self, settings: HeadFeatures, pattern: Pattern, lost: frozenset[int], mode: Mode) -> None:
        self._settings, self._mode, self._lost = settings, mode, len(lost)
        self._space = space = Coordinates(settings, pattern, lost)
        self._mean = space.mean.astype(np.float32)
        lesions, heads = (
            space.sums @ settings.rows(table).T for table in (settings.lesions, settings.heads.axes)
        )
        fitted, self._lesion_axes = settings.fitted_axes, lesions.shape[1]
        self._strengths = np.array(settings.strengths, np.float32).T

        def errors(variation: Variation) -> Reals:
            return (space.errors * np.array(variation.errors)[:, None]).reshape(len(space.mean), -1)

        others = np.c_[heads[:, fitted:], errors(settings.heads), settings.scale_doubt * space.mean]
        self._head = Observer(np.c_[lesions, heads[:, :fitted]], others)

        # Noise is stated as the level at which the standard pattern would resolve lesions as well.
        levels = space.size * np.geomspace(1, 1e-5, 41)
        equal = np.interp(settings.resolved, settings.resolution(space.sums, levels), np.log(levels))
        self._unit = float(np.exp(equal) * 10 ** (settings.standard_db / 20))

        self._variations, self._observers = settings.differences.get(mode, ()), []
        if self._variations:
            terms = settings.terms(np.zeros((1, fitted), np.float32)).shape[1]
            slopes = (settings.rows(settings.slopes) @ space.sums.T).reshape(terms, -1, len(space.mean))
            for each in self._variations:
                nuisance = np.c_[space.sums @ settings.rows(each.axes).T, errors(each)]
                self._observers.append(Observer(lesions, nuisance, each.tissues * slopes))
            self._potentials = (space.potentials @ settings.rows(settings.heads.axes)[:fitted].T).swapaxes(
                1, 2
            )
            self._potentials = self._potentials.astype(np.float32)
            self._finder = self._gain_finder(np.c_[heads, lesions])

    def __call__(self, ohms: Reals, baseline: Reals | None, hz: ArrayLike, vhed: bool = True) -> Features:
        """Without `vhed` those features are zero, which is how their worth is measured."""
        settings, space = self._settings, self._space
        level, difference, growth = self._reduced(ohms, baseline, np.asarray(hz, float))
        along, measured = space.of(level)
        hidden = measured < self._noise_at(settings.decibels[1] + 5)
        noise = np.where(hidden, np.float32(self._noise_at(settings.assumed_db)), measured)
        found, misfit = self._head.estimate(along - self._mean, noise)
        lesion, axes = found[:, : self._lesion_axes], found[:, self._lesion_axes :]
        estimates, misfits, tissues, terms = [lesion], [misfit], [], settings.terms(axes)
        if difference is not None:
            rows, noise = self._without_gains(difference, axes)
            given = settings.scale_doubt * along
            each = [observer.estimate_with_own(rows, noise, terms, given) for observer in self._observers]
            alone = self._mode != "change"
            estimates = [found for found, _, _ in each] + estimates * alone
            misfits = [misfit for _, misfit, _ in each] + misfits * alone
            tissues = [each[0][2][:, :-1], growth[:, None] * alone]
            noise, hidden = noise / 2**0.5, np.zeros(len(ohms), bool)
        snr_db = -20 * np.log10(noise / self._unit, dtype=float)
        context = np.empty((len(ohms), 3))
        context[:, 0], context[:, 1:] = (
            np.minimum(np.maximum(snr_db, settings.decibels[0]), settings.decibels[1]),
            (math.log(space.size / self._unit), self._lost),
        )
        coefficients = (
            self._vhed(estimates[0]) if vhed and settings.ring else np.zeros((len(ohms), settings.vhed))
        )
        blocks = (
            *estimates,
            *(each[:, None] for each in misfits),
            *tissues,
            axes[:, : settings.shown_axes],
            terms @ self._strengths,
            context,
            coefficients,
        )
        # A bleed may change a frame by less than drift does, so no change is too small to be judged.
        return Features(
            np.concatenate(blocks, axis=1, dtype=np.float32),
            np.where(hidden, np.nan, snr_db),
            np.ones(len(ohms)),
        )

    def _reduced(
        self, ohms: Reals, baseline: Reals | None, hz: Reals
    ) -> tuple[Singles, Singles | None, Singles]:
        """From all frequencies: a scan at the mean's size, the mode's difference, and that in log size."""
        (scan, sizes), mean = self._scaled(ohms), np.full(len(hz), 1 / len(hz), np.float32)
        if baseline is not None:
            before, sizes_before = self._scaled(baseline)
            return mean @ before, mean @ (scan - before), (sizes - sizes_before) @ mean
        if self._mode == "single":
            return mean @ scan, None, sizes[:, 0]
        known, lowness = self._settings.spectrum
        x = np.interp(np.log(hz), np.log(known), lowness)
        slope = ((x - x.mean()) / np.sum((x - x.mean()) ** 2)).astype(np.float32)
        return mean @ scan, slope @ (scan - scan[:, :1]), sizes @ slope

    def _scaled(self, ohms: Reals) -> tuple[Singles, Singles]:
        kept = ohms.take(self._space.kept, axis=2).astype(np.float32)
        sizes = kept @ self._weights
        return kept / sizes[..., None], np.log(sizes)

    @cached_property
    def _weights(self) -> Singles:
        """Those that measure how much of the mean head a scan holds."""
        return self._space.basis @ self._mean / (self._mean @ self._mean)

    def _gain_finder(self, passive: Reals) -> Singles:
        """From coordinates to the sensing gains that best explain what no head could."""
        space, noise = self._space, self._noise_at(60)
        gains = self._settings.gain_doubt * space.errors[:, 0]
        loose = 0.01 * passive @ passive.T + gains @ gains.T + noise**2 * np.eye(len(gains))
        finder = self._settings.gain_doubt * space.basis @ np.linalg.solve(loose, gains)
        return np.pad(finder, ((0, 0), (0, 1))).astype(np.float32)  # a reference's gain is not sought

    def _without_gains(self, difference: Singles, axes: Singles) -> tuple[Singles, Singles]:
        """Coordinates and noise, once gains act on the mean head's potentials and not on this head's."""
        pattern, (plus, minus) = self._space.pattern, axes @ self._potentials
        gains = difference @ self._finder
        own = plus * gains.take(pattern.plus, axis=1) - minus * gains.take(pattern.minus, axis=1)
        rows, noise = self._space.of(difference - own)
        # Data that were made reciprocal, or have no channel to spare, still show their noise here.
        faint = self._observers[-1].quietest(rows)
        least = self._noise_at(self._settings.decibels[1])
        return rows, np.maximum(np.where(faint > 2 * noise, faint, noise), np.float32(least))

    def _noise_at(self, decibels: float) -> float:
        return self._unit * 10 ** (-decibels / 20)

    def _vhed(self, lesion: Singles) -> Singles:
        """Of the disc that differs from a uniform one by what the lesion adds to this head."""
        to_disc, solver = self._disc
        coefficients = solver.coefficients(dn_matrices(lesion @ to_disc))
        return np.tanh(coefficients.reshape(len(lesion), -1).view(np.float64), dtype=np.float32)

    @cached_property
    def _disc(self) -> tuple[Singles, Solver]:
        settings = self._settings
        standard = usable(Pattern.skip(settings.electrodes, 2 if settings.electrodes > 6 else 0)).pattern
        fit, sums = dn_fit(standard, settings.dn), design(standard)
        changes = (
            settings.rows(settings.lesions) @ sums.T * fit.size / rms(sums @ settings.rows(settings.mean)[0])
        )
        return fit.nd_change(changes), Solver(
            np.array(settings.tau), settings.directions, settings.coefficients
        )
