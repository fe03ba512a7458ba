"""The usable channels of a pattern, in one standard order.

Front ends omit or clip the voltage on a driven electrode, and it carries the contact's impedance, so
only channels clear of the drive are kept. After this step nothing depends on how they were listed.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from stroke_eit.arrays import Reals
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.scans.reciprocity import row_space
from stroke_eit.firmware_interface.pattern import Pattern

MAX_CHANNELS = 8192


@dataclass(frozen=True, eq=False)
class Channels:
    """Each channel of `pattern` is a weighted sum of those of `recorded` at one frequency."""

    recorded: Pattern
    hz: float
    pattern: Pattern
    sources: NDArray[np.intp]
    weights: Reals
    starts: NDArray[np.intp]

    @property
    def numbers(self) -> tuple[int, ...]:
        """What the user calls each position of `pattern`."""
        return self.recorded.numbers[: self.pattern.electrodes]

    @property
    def combined(self) -> bool:
        """Whether a recorded channel serves in several of the usable ones."""
        return len(self.sources) > self.recorded.channels

    def take(self, ohms: Reals) -> Reals:
        """(..., recorded channels) to (..., usable channels)."""
        terms = ohms.take(self.sources, axis=-1) * self.weights
        return (
            terms if len(self.starts) == len(self.sources) else np.add.reduceat(terms, self.starts, axis=-1)
        )


@lru_cache(16)
def usable(recorded: Pattern, hz: float = 0.0) -> Channels:
    at_hz = recorded.hz == hz
    if at_hz.sum() > MAX_CHANNELS:
        raise BadSignal(f"the frame has {at_hz.sum()} channels at one frequency; the limit is {MAX_CHANNELS}")
    if np.any(np.count_nonzero(recorded.drives, axis=1) > 2):
        if recorded.layout:
            raise BadSignal("only on a ring may several electrodes be driven at once")
        return _synthesised(recorded, hz)
    kept = np.flatnonzero(at_hz & ~recorded.senses_driven)
    if not len(kept):
        raise BadSignal("every channel senses on a driven electrode; four-electrode measurements are needed")

    drive = np.array([recorded.drives.argmax(axis=1), recorded.drives.argmin(axis=1)])
    drive = drive[:, recorded.injection[kept]]
    sense = np.array([recorded.plus[kept], recorded.minus[kept]])
    # An amplifier's offset does not turn with the current, so drives are reversed all together or not at all.
    overall = 1 if 2 * np.sum(drive[0] < drive[1]) >= len(kept) else -1
    source, sink = drive[::overall]
    keys = np.vstack([np.sort(drive, axis=0), np.sort(sense, axis=0), source, sink])
    distinct, channel, repeats = np.unique(keys, axis=1, return_inverse=True, return_counts=True)
    order = np.argsort(channel.ravel(), kind="stable")
    pattern = Pattern.from_quadruples(recorded.electrodes, *distinct[[4, 5, 2, 3]]).with_layout(
        recorded.layout
    )
    signs = overall * np.sign(sense[1] - sense[0])
    weights = signs[order] / np.repeat(repeats, repeats)
    return Channels(recorded, hz, pattern, kept[order], weights, np.cumsum(repeats) - repeats)


@lru_cache(16)
def unreferenced(recorded: Pattern, hz: float = 0.0) -> Channels:
    """For a ring with a reference electrode last: each channel less the next of its injection."""
    single, ring = usable(recorded, hz), recorded.electrodes - 1
    pattern = single.pattern
    if recorded.reference != ring or len(single.sources) != pattern.channels:
        raise BadSignal(
            "a ring's reference must be its last electrode, with each channel measured against it once"
        )
    first = np.flatnonzero(np.diff(pattern.injection, prepend=-1))
    following = np.arange(1, pattern.channels + 1)
    following[np.r_[first[1:], pattern.channels] - 1] = first
    source, sink = pattern.currents.argmax(axis=1), pattern.currents.argmin(axis=1)
    ordered = usable(Pattern.from_quadruples(ring, source, sink, pattern.plus, pattern.plus[following]))
    terms = np.c_[ordered.sources, following[ordered.sources]].ravel()
    weights = np.outer(ordered.weights, [1, -1]).ravel() * single.weights[terms]
    return Channels(recorded, hz, ordered.pattern, single.sources[terms], weights, 2 * ordered.starts)


def _synthesised(recorded: Pattern, hz: float) -> Channels:
    """Where many electrodes are driven at once, combine injections into adjacent ones."""

    def outer(pattern: Pattern) -> Reals:
        return (pattern.currents[:, :, None] * pattern.sensing[:, None, :]).reshape(pattern.channels, -1)

    kept = np.flatnonzero(recorded.hz == hz)
    adjacent = usable(Pattern.skip(recorded.electrodes)).pattern
    have, want = outer(recorded.select(kept)), outer(adjacent)
    singular_values, vectors = row_space(have)
    weights = want @ (vectors / singular_values**2) @ (have @ vectors).T
    if np.abs(weights @ have - want).max() > 0.05:
        raise BadSignal("the pattern's rank is too low: its currents do not span all the electrodes")
    starts = np.arange(adjacent.channels) * len(kept)
    return Channels(recorded, hz, adjacent, np.tile(kept, adjacent.channels), weights.ravel(), starts)


@lru_cache(8)
def signs_between(one: Pattern, other: Pattern) -> Reals | None:
    """What turns one standard pattern's channels into another's, if only directions of current differ."""
    if one is other:
        return np.ones(1)
    if one.currents.shape != other.currents.shape or not np.array_equal(one.sensing, other.sensing):
        return None
    signs = np.sum(one.currents * other.currents, axis=1) / 2
    return signs if np.all(np.abs(signs) == 1) else None


@lru_cache(32)
def without(pattern: Pattern, lost: frozenset[int]) -> tuple[Pattern, NDArray[np.intp]]:
    """The channels that touch no lost electrode, and their places in `pattern`."""
    kept = np.flatnonzero(~(np.abs(pattern.currents) + np.abs(pattern.sensing))[:, list(lost)].any(axis=1))
    return (pattern.select(kept) if lost else pattern), kept
