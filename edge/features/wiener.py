"""Where a frame lies along a population's axes, given the noise and device errors that it shows itself."""

import msgspec
import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.kernel import kernel
from stroke_eit.edge.scans.reciprocity import energy


class WienerSettings(msgspec.Struct, frozen=True, kw_only=True):
    quiet: float = 0.25
    """The least share of directions that measure the noise."""
    faint: float = 0.2
    """The share that check it."""
    gross: float = 0.01
    """The size of the device errors that are looked for."""
    noticed: float = 4.0
    """Times the energy that an estimate of them would have by chance."""


class Wiener:
    """`axes` is (channels, axes), each one sd long; `scale` is one sd of the error in the frame's scaling;
    `errors` is (channels, kinds, electrodes).

    Each kind of error is expected at its `usual` sd, and taken out first where it is clearly larger: to
    allow for large errors always would cost a good device a fifth of its sensitivity.
    """

    def __init__(
        self,
        axes: Reals,
        scale: Reals,
        errors: Reals,
        usual: Reals,
        typical_noise: float,
        settings: WienerSettings,
    ) -> None:
        heads, self._noticed = np.c_[axes, scale], settings.noticed
        flat = errors.reshape(len(errors), -1)
        expected = flat * usual.repeat(errors.shape[2])
        squares, vectors = np.linalg.eigh(heads @ heads.T + expected @ expected.T)
        spare = int(np.sum(squares < 1e-14 * squares[-1]))
        quiet = max(spare, int(settings.quiet * len(squares)), 1)
        self._quiet, self._faint = quiet, min(quiet + int(settings.faint * len(squares)) + 1, len(squares))

        # The best estimate of gross errors, if heads could be ten times as varied as the population.
        loose = (
            100 * heads @ heads.T + settings.gross**2 * flat @ flat.T + typical_noise**2 * np.eye(len(flat))
        )
        finder = settings.gross**2 * np.linalg.solve(loose, flat)
        chance = np.array([(finder**2).sum(axis=0), ((np.c_[heads, expected].T @ finder) ** 2).sum(axis=0)])
        kinds = errors.shape[1:]
        tables = (
            squares.clip(0),
            vectors,
            vectors.T @ axes,
            finder,
            (flat.T @ vectors).reshape(*kinds, -1),
            chance.reshape(2, *kinds).sum(axis=2),
        )
        self._squares, self._vectors, self._axes, self._finder, self._errors, self._chance = (
            np.ascontiguousarray(table, np.float32) for table in tables
        )

    def project(self, ohms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The channels on the filter's own directions, and the noise of each row in two ways.

        The first is the rms on the quiet directions, which hold what reciprocity forbids; a pattern with none
        to spare overstates its noise. The second is that on the faint ones, if it is far larger.
        """
        along, noise = ohms @ self._vectors, np.empty((2, len(ohms)), np.float32)
        _clean(
            along,
            ohms @ self._finder,
            self._errors,
            self._chance,
            self._quiet,
            self._faint,
            self._noticed,
            noise,
        )
        return along, noise

    def axes(self, along: Reals, noise: Reals, share: float = 1.0) -> Reals:
        """The rows have this `share` of the variance of `noise`. Overwrites `along`."""
        _weigh(along, self._squares, noise, share)
        return along @ self._axes


@kernel
def _clean(
    along: Reals,
    found: Reals,
    errors: Reals,
    chance: Reals,
    quiet: int,
    faint: int,
    noticed: float,
    noise: Reals,
) -> None:
    """Measure each row's noise, and take out each kind of error as far as it is `found` beyond chance."""
    kinds, electrodes, directions = errors.shape
    for row in range(len(along)):
        least = energy(along[row, :quiet]) / quiet
        noise[0, row] = least = least**0.5 + 1e-6
        for kind in range(kinds):
            sizes = found[row, kind * electrodes : (kind + 1) * electrodes]
            sure = 1 - noticed * (least**2 * chance[0, kind] + chance[1, kind]) / energy(sizes)
            for electrode in range(electrodes if sure > 0 else 0):
                size = np.float32(sure * sizes[electrode])
                for i in range(directions):
                    along[row, i] -= size * errors[kind, electrode, i]
        more = (energy(along[row, quiet:faint]) / (faint - quiet)) ** 0.5
        noise[1, row] = more if more > 2 * least else least


@kernel
def _weigh(along: Reals, squares: Reals, noise: Reals, share: float) -> None:
    for row in range(len(along)):
        variance = np.float32(share * noise[row] ** 2)
        for i in range(len(squares)):
            along[row, i] /= squares[i] + variance
