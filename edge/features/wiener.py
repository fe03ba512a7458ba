"""Where a frame lies along a population's axes, given the noise and device errors that it shows itself."""

import numpy as np

from edge.reciprocity import Reals, rms

QUIET, FAINT = 0.25, 0.2  # the least share of directions that measure the noise, and the share that check it
GROSS = 0.01  # the size of the device errors that are looked for
NOTICED = 4.0  # times the energy that an estimate of them would have by chance


class Wiener:
    """`axes` is (channels, axes), each one sd long; `scale` is one sd of the error in the frame's scaling;
    `errors` is (channels, kinds, electrodes).

    Each kind of error is expected at its `usual` sd, and taken out first where it is clearly larger: to
    allow for large errors always would cost a good device a fifth of its sensitivity.
    """

    def __init__(self, axes: Reals, scale: Reals, errors: Reals, usual: Reals, typical_noise: float) -> None:
        heads = np.c_[axes, scale]
        flat = errors.reshape(len(errors), -1)
        expected = flat * usual.repeat(errors.shape[2])
        squares, vectors = np.linalg.eigh(heads @ heads.T + expected @ expected.T)
        spare = int(np.sum(squares < 1e-14 * squares[-1]))
        quiet = max(spare, int(QUIET * len(squares)), 1)
        self._quiet, self._faint = slice(quiet), slice(quiet, quiet + int(FAINT * len(squares)) + 1)

        # The best estimate of gross errors, if heads could be ten times as varied as the population.
        loose = 100 * heads @ heads.T + GROSS**2 * flat @ flat.T + typical_noise**2 * np.eye(len(flat))
        finder = GROSS**2 * np.linalg.solve(loose, flat)
        by_kind = np.eye(len(usual)).repeat(errors.shape[2], axis=0)
        chance = np.array([(finder**2).sum(axis=0), ((np.c_[heads, expected].T @ finder) ** 2).sum(axis=0)])
        tables = (
            squares.clip(0),
            vectors,
            vectors.T @ axes,
            finder,
            flat.T @ vectors,
            by_kind,
            chance @ by_kind,
        )
        self._squares, self._vectors, self._axes, self._finder, self._errors, self._by_kind, self._chance = (
            table.astype(np.float32) for table in tables
        )

    def project(self, ohms: Reals) -> tuple[Reals, Reals, Reals]:
        """The channels on the filter's own directions, and their rms on the quiet ones and on the faint ones.

        The quiet ones hold what reciprocity forbids. A pattern with none to spare overstates its noise.
        """
        along, found = ohms @ self._vectors, ohms @ self._finder
        noise = rms(along[:, self._quiet]) + 1e-6
        chance = noise[:, None] ** 2 * self._chance[0] + self._chance[1]
        sure = np.maximum(1 - NOTICED * chance / (found**2 @ self._by_kind + 1e-30), 0)
        along -= (found * (sure @ self._by_kind.T)) @ self._errors
        return along, noise, rms(along[:, self._faint])

    def axes(self, along: Reals, noise: Reals) -> Reals:
        return (along / (self._squares + noise[:, None] ** 2)) @ self._axes
