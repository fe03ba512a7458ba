"""One patient's linear model: the tables, seen through a pattern and scaled to a first frame.

The readings are turned into components that wander independently. White noise stays white in them, so
every covariance but a turn's is diagonal, and a minute of monitoring costs a few small products.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from stroke_eit.arrays import Mask, Reals, Singles
from stroke_eit.edge.imaging.tables import WANDER_SECONDS, Tables
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.firmware_interface.pattern import Pattern

# The ways in which one electrode can change. Front ends differ in what a gain multiplies, so each has two.
#                  sensed  its channels  current  driven  slides, mm
WANDER = np.array([0.003, 0.0012, 0.001, 0.0007, 0.05, 0.05])
SETTLE = np.array([0.001, 0.0004, 0.001, 0.0003, 0.02, 0.02])
"""The step that a movement leaves."""
DEVICE_GAIN, DEVICE_STEP = 0.005, 0.02
"""The wander of the device's overall gain, and its step at a jump, such as a restart."""
GROUND, CONTACTS = 0.15, 0.05
"""The sd of the common mode that a gain multiplies: as a share of the potentials, and from each drive."""
LARGE_ML = 60.0
"""Of blood: the scale of the prior on the volume of a lesion that is being measured."""
ISCHEMIA_ML = 3.5
"""So many millilitres of ischemia undo one of blood."""
MISMATCH = 0.01
"""The share of a lesion's signal that no signature of another head explains. It blunts what is claimed."""
DEEP_MM = 35.0
SHAPE_MISFIT = 0.03
"""How far a head's readings lie from the nearest that `Tables.shapes` can make."""
LARGEST_GAIN = 0.8
"""The logarithm of the most by which a head is taken to show lesions better or worse than the mean."""
QUIET = 3e-6
"""A component that wanders with less variance is hidden by the white noise of some minutes at 45 dB."""
COMPONENTS, KEPT = 192, 0.99
"""At most so many are kept, or as many as carry this share of the information."""


class Whitened(NamedTuple):
    """The covariance diag(variance) + T T', as its inverse diag(weights) - B B'."""

    weights: Singles
    turn: Singles
    """B: (components, rank)."""

    def solve(self, columns: Singles) -> Singles:
        return (self.weights * columns.T).T - self.turn @ (self.turn.T @ columns)


class Model:
    """`origin` is a frame of the patient in ohms, NaN where unknown. Only the `kept` channels are read."""

    def __init__(self, tables: Tables, pattern: Pattern, origin: Singles, kept: Mask) -> None:
        self.tables, self._kept = tables, kept
        pairs = pair_sums(pattern, tables.electrodes)
        head, self._size, gain = _fit_head(tables, pattern, pairs, origin)
        self._origin = np.where(np.isfinite(origin), origin, self._size * (pairs @ head))[kept]
        pattern, pairs = pattern.select(kept), pairs[kept]
        centred = _Centring(pattern, tables.electrodes)

        readings = self._origin / self._size
        potentials = _potentials(pattern, head, tables.electrodes)
        electrodes = centred(_electrode_columns(tables, pattern, head, potentials, readings))
        slow = centred(np.column_stack([pairs @ tables.wander.T, DEVICE_GAIN * readings]))
        slow = np.column_stack([slow, (electrodes * WANDER).reshape(len(slow), -1)])
        covariance = slow @ slow.T + centred(centred(_common_mode(pattern, potentials)).T)
        variances, basis = linalg.eigh(covariance, driver="evd")
        basis = centred(basis).astype(np.float32)

        to_pairs = (pairs.T @ basis).astype(np.float32)
        bleed = tables.bleed @ to_pairs * gain
        faults = _with_both_ways(electrodes).reshape(len(basis), -1).T.astype(np.float32) @ basis
        columns = np.vstack([bleed, bleed + tables.drained @ to_pairs * gain, faults])
        rotation = _most_telling(columns, variances)
        basis = basis @ rotation

        self._basis = basis / np.float32(self._size)
        self.wander = np.maximum(variances, 0) @ rotation**2
        """(components,): the variance of each one's wander."""
        self.settle = np.square((electrodes * SETTLE).reshape(len(basis), -1).T @ basis).sum(axis=0)
        self.turn = np.column_stack([(tables.turn @ to_pairs @ rotation).T, DEVICE_STEP * readings @ basis])
        """(components, rank): what may change at a jump, the three ways of turning in bed first."""
        self.signatures = np.ascontiguousarray((columns @ rotation).T)
        """(components, columns): 1 mL of bleed at each place, then of displacing bleed, then faults."""
        self.squares = self.signatures**2
        deep = np.flatnonzero(np.linalg.norm(tables.places_mm, axis=1) < DEEP_MM)
        self.deep = self.squares[:, deep].mean(axis=1)
        """(components,): the mean square of a deep bleed's signature."""
        self.white = self._size**-2
        """Turns a variance in square ohms into a component's."""

    def components(self, ohms: Singles) -> Singles:
        return (ohms[..., self._kept] - self._origin).astype(np.float32) @ self._basis

    def information(self, covariance: Whitened) -> Singles:
        """(columns,): s' C^-1 s for each of the `signatures`."""
        like_turn = covariance.turn.T @ self.signatures
        return np.maximum(covariance.weights @ self.squares - np.square(like_turn).sum(axis=0), 1e-12)

    def covariance(
        self, white: float, seconds: float, movements: float, wander: float, turn: float
    ) -> Whitened:
        """Of the difference between two means, `seconds` apart. `wander` and `turn` scale those variances."""
        drift = -2 * np.expm1(-abs(seconds) / WANDER_SECONDS) * self.wander + movements * self.settle
        weights = 1 / (white * self.white + wander * drift)
        weighted = self.turn * weights[:, None]
        inner = np.linalg.cholesky(np.eye(self.turn.shape[1]) / turn + self.turn.T @ weighted)
        return Whitened(weights.astype(np.float32), np.linalg.solve(inner, weighted.T).T.astype(np.float32))


class _Centring:
    """Removes what a reference electrode adds to each injection, so that its place cannot matter."""

    def __init__(self, pattern: Pattern, scalp: int) -> None:
        share = pattern.sensing[:, scalp:].sum(axis=1)
        offsets = share[:, None] * np.eye(len(pattern.drives))[pattern.injection]
        sizes = np.linalg.norm(offsets, axis=0)
        self._offsets = offsets[:, sizes > 0] / sizes[sizes > 0]

    def __call__(self, columns: Reals) -> Reals:
        return columns - np.tensordot(self._offsets, np.tensordot(self._offsets.T, columns, 1), 1)


def pair_sums(pattern: Pattern, scalp: int) -> sparse.csr_array:
    """(channels, pairs): each channel as a sum over the pairs of scalp electrodes."""
    a, b = np.triu_indices(scalp, 1)
    currents, sensing = sparse.csc_array(pattern.currents), sparse.csc_array(pattern.sensing)
    return sparse.csr_array(currents[:, a] * sensing[:, b] + currents[:, b] * sensing[:, a])


def _fit_head(
    tables: Tables, pattern: Pattern, pairs: sparse.csr_array, origin: Singles
) -> tuple[Reals, float, float]:
    """The patient's pairs, their size in ohms, and how strongly a lesion shows in such a head."""
    known = np.isfinite(origin)
    centred = _Centring(pattern.select(known), tables.electrodes)
    design, ohms = centred(pairs[known].toarray()), centred(origin[known].astype(float))
    mean, shapes = design @ tables.healthy, design @ tables.shapes.T
    size = float(rms(ohms) / rms(mean))
    # The misfit is far from white: it counts as only a few independent readings for each electrode.
    doubt = (SHAPE_MISFIT * rms(mean)) ** 2 * len(ohms) / tables.electrodes
    inner = shapes.T @ shapes + doubt * np.eye(shapes.shape[1])
    weights = np.linalg.solve(inner, shapes.T @ (ohms / size - mean)).clip(-3, 3)
    head = tables.healthy + weights @ tables.shapes
    normal = design.T @ design + 1e-3 * np.eye(len(head))
    head += linalg.cho_solve(linalg.cho_factor(normal), design.T @ (ohms / size - design @ head))
    gain = np.clip((head / rms(head) - tables.healthy) @ tables.gains, -LARGEST_GAIN, LARGEST_GAIN)
    return head, size, float(rms(head) * np.exp(gain))


def _resistance(head: Reals, electrodes: int) -> Reals:
    resistance = np.zeros((electrodes, electrodes))
    resistance[np.triu_indices(electrodes, 1)] = head
    return resistance + resistance.T


def _potentials(pattern: Pattern, head: Reals, scalp: int) -> Reals:
    """(channels, electrodes): under each channel's drive, against the mean of the undriven electrodes."""
    currents = pattern.currents[:, :scalp]
    potentials, idle = currents @ _resistance(head, scalp), currents == 0
    return idle * (
        potentials - (potentials * idle).sum(axis=1, keepdims=True) / idle.sum(axis=1, keepdims=True)
    )


def _common_mode(pattern: Pattern, potentials: Reals) -> Reals:
    """The covariance of what sensing gains add when the amplifiers' ground is not that mean, but unknown."""
    currents, sensing = pattern.currents, pattern.sensing
    ground = GROUND**2 * potentials @ potentials.T / potentials.shape[1] + CONTACTS**2 * currents @ currents.T
    return WANDER[0] ** 2 * ground * (sensing @ sensing.T)


def _electrode_columns(
    tables: Tables, pattern: Pattern, head: Reals, potentials: Reals, readings: Reals
) -> Reals:
    """(channels, electrodes, ways): what each change of each electrode does, in the order of `WANDER`."""
    n = tables.electrodes
    currents, sensing = pattern.currents[:, :n], pattern.sensing[:, :n]
    slides = [
        sensing * (currents @ each.T) + currents * (sensing @ each.T) for each in tables.slides.swapaxes(0, 1)
    ]
    ways = [
        sensing * potentials,
        np.abs(sensing) / np.abs(sensing).sum(axis=1, keepdims=True) * 2 * readings[:, None],
        np.abs(currents) * readings[:, None] / 2,
        currents * (sensing @ _resistance(head, n)),
    ]
    return np.stack([*ways, *slides], axis=-1)


FAULTS = len(WANDER) + 2
"""Columns of `Model.signatures` for each electrode."""


def _with_both_ways(columns: Reals) -> Reals:
    """A contact that changes acts on current and voltage alike."""
    sensed, channels, current, driven = np.moveaxis(columns[..., :4], -1, 0)
    return np.concatenate([columns, np.stack([sensed + driven, channels + 2 * current], axis=-1)], axis=-1)


def _most_telling(columns: Singles, variances: Reals) -> Singles:
    """(all components, kept ones): mixtures that carry most of what can be known about the columns.

    Components that wander about equally may be mixed freely, which gathers what they tell into a few.
    """
    noise = np.maximum(variances, 0) + QUIET
    whitened = columns / np.sqrt(noise, dtype=np.float32)
    whitened /= np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-30
    octaves = np.floor(np.log2(noise))
    parts = (whitened[:, octaves == each] for each in np.unique(octaves))
    shares, mixtures = zip(*(np.linalg.eigh(part.T @ part) for part in parts), strict=True)
    ranked = np.argsort(-np.concatenate(shares))
    enough = np.searchsorted(np.cumsum(np.concatenate(shares)[ranked]), KEPT * len(columns)) + 1
    return linalg.block_diag(*mixtures)[:, ranked[: min(enough, COMPONENTS)]]
