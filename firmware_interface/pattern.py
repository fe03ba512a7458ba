"""Which electrodes each channel of a frame drives and senses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.layout import Layout

MAX_ELECTRODES = 128
MAX_CHANNELS = 65_535


@dataclass(frozen=True, eq=False)
class Pattern:
    """The channels of a frame. Equal patterns hash alike, so work on one can be cached.

    Electrodes are indexed by *position*. With a `layout`, position p is its place p. Without one they
    form a ring, or the model's layout: on a ring 0 is at the nose, and positions run counter-clockwise seen
    from above. `numbers` keeps what the user calls each position, for messages and files.

    Make one with `skip`, `from_injections`, `from_quadruples` or `from_currents`.

    Examples
    --------
    >>> Pattern.skip(16, 2, hz=[1000])
    <Pattern of 16 electrodes, 16 injections, 208 channels at 1000 Hz>
    """

    drives: NDArray[np.float64]
    """(injections, electrodes): the share of the current that enters each electrode; the largest is +-1."""
    injection: NDArray[np.intp]
    """(channels,): each channel's row of `drives`."""
    plus: NDArray[np.intp]
    minus: NDArray[np.intp]
    """(channels,): a channel reads U(plus) - U(minus)."""
    hz: NDArray[np.float64]
    """(channels,): 0 where the source does not say."""
    numbers: tuple[int, ...]
    layout: Layout | None = None
    """Each position's place on the head. None is a ring, or a source that does not say."""

    def __post_init__(self) -> None:
        for name, dtype in [
            ("drives", float),
            ("injection", int),
            ("plus", int),
            ("minus", int),
            ("hz", float),
        ]:
            array: NDArray[np.generic] = np.array(getattr(self, name), dtype)
            array.flags.writeable = False
            object.__setattr__(self, name, array)
        _check_size(self.electrodes, self.channels)
        if {self.injection.shape, self.minus.shape, self.hz.shape} != {self.plus.shape}:
            raise InputError("every channel needs one injection, two sensing electrodes and a frequency")
        if self.drives.shape[1:] != (self.electrodes,) or len(set(self.numbers)) != self.electrodes:
            raise InputError(f"each of the {self.electrodes} electrodes needs a number of its own")
        if self.layout is not None and self.layout.electrodes != self.electrodes:
            raise InputError(
                f"the data has {self.electrodes} electrodes, but the layout places {self.layout.electrodes}"
            )
        if self.injection.min() < 0 or self.injection.max() >= len(self.drives):
            raise InputError("a channel names an injection that the pattern lacks")
        _check_pairs(self.plus, self.minus, self.electrodes, "plus and minus")
        if not np.all(np.isfinite(self.hz) & (self.hz >= 0)):
            raise InputError("frequencies must be finite and not negative")
        if (
            not np.allclose(np.abs(self.drives).max(axis=1), 1)
            or np.abs(self.drives.sum(axis=1)).max() > 0.05
        ):
            raise InputError("in each injection, as much current must leave as enters")

    @classmethod
    def from_quadruples(
        cls,
        electrodes: int,
        source: ArrayLike,
        sink: ArrayLike,
        plus: ArrayLike,
        minus: ArrayLike,
        hz: ArrayLike = 0.0,
    ) -> Pattern:
        """A pattern from a list of its channels, in the order of a frame's values.

        Parameters
        ----------
        electrodes
            How many there are.
        source, sink
            (channels,): the electrodes by which current enters and leaves, counted from 0.
        plus, minus
            (channels,): the channel reads U(plus) - U(minus).
        hz
            The frequency: one, or one per channel. 0 leaves it unstated.

        Examples
        --------
        >>> Pattern.from_quadruples(4, source=[0, 1], sink=[1, 2], plus=[2, 3], minus=[3, 0], hz=1000)
        <Pattern of 4 electrodes, 2 injections, 2 channels at 1000 Hz>
        """
        source, sink, plus, minus = (np.asarray(column, np.intp) for column in (source, sink, plus, minus))
        _check_size(electrodes, len(source))
        _check_pairs(source, sink, electrodes, "source and sink")
        pairs, injection = np.unique(source * electrodes + sink, return_inverse=True)
        unit = np.eye(electrodes)
        drives = unit[pairs // electrodes] - unit[pairs % electrodes]
        hz = np.broadcast_to(np.asarray(hz, float), plus.shape)
        return cls(drives, injection, plus, minus, hz, tuple(range(1, electrodes + 1)))

    @classmethod
    def from_currents(
        cls, currents: ArrayLike, injection: ArrayLike, plus: ArrayLike, minus: ArrayLike, hz: ArrayLike = 0.0
    ) -> tuple[Pattern, NDArray[np.float64]]:
        """A pattern that drives many electrodes at once, and each channel's amperes for its `Frame`.

        Parameters
        ----------
        currents
            (injections, electrodes): the rms amperes that enter each electrode.
        injection
            (channels,): each channel's row of `currents`.
        plus, minus, hz
            As for `from_quadruples`.
        """
        currents, injection = np.asarray(currents, float), np.asarray(injection, np.intp)
        _check_size(currents.shape[1], len(injection))
        amperes = np.abs(currents).max(axis=1)
        if not np.all(np.isfinite(amperes) & (amperes > 0)):
            raise InputError("each injection needs a current that is finite and not zero")
        shares = currents / amperes[:, None] + 0.0  # adding zero turns -0.0 into 0.0
        # Ordered by source and sink, as from_quadruples has them, so that both make equal patterns.
        keyed = np.column_stack([shares.argmax(axis=1), shares.argmin(axis=1), shares])
        distinct, row = np.unique(keyed, axis=0, return_inverse=True)
        hz, numbers = np.broadcast_to(np.asarray(hz), injection.shape), tuple(range(1, currents.shape[1] + 1))
        pattern = cls(
            distinct[:, 2:], row.ravel()[injection], np.asarray(plus), np.asarray(minus), hz, numbers
        )
        return pattern, amperes[injection]

    @classmethod
    def from_injections(
        cls, electrodes: int, pairs: ArrayLike, *, reference: int | None = None, hz: Sequence[float] = (0.0,)
    ) -> Pattern:
        """A pattern that senses on every undriven electrode. Frequency changes slowest, then the injection.

        Parameters
        ----------
        electrodes
            How many there are, the reference included.
        pairs
            Each injection's (source, sink), counted from 0.
        reference
            The electrode that each is measured against. By default it is the next undriven one.
        hz
            The frequencies. 0 leaves it unstated.

        Examples
        --------
        >>> Pattern.from_injections(9, [(0, 4), (2, 6)], reference=8, hz=[2000])
        <Pattern of 9 electrodes, 2 injections, 12 channels at 2000 Hz>
        """
        rows = []
        for source, sink in np.asarray(pairs, np.intp).tolist():
            if reference in (source, sink):
                raise InputError("the reference electrode cannot carry current")
            plus = [each for each in range(electrodes) if each not in (source, sink, reference)]
            minus = plus[1:] + plus[:1] if reference is None else [reference] * len(plus)
            rows += [(source, sink, *sensing) for sensing in zip(plus, minus, strict=True)]
        _check_size(electrodes, len(rows) * len(hz))
        source, sink, pluses, minuses = np.tile(np.transpose(rows), len(hz))
        return cls.from_quadruples(electrodes, source, sink, pluses, minuses, np.repeat(hz, len(rows)))

    @classmethod
    def skip(
        cls,
        electrodes: int,
        skip: int = 0,
        *,
        sense_skip: int | None = None,
        hz: Sequence[float] = (0.0,),
        rotating: bool = False,
        driven: bool = False,
        pairs: ArrayLike | None = None,
    ) -> Pattern:
        """The usual pattern of a ring: drive i to i+skip+1, and sense j against j+sense_skip+1.

        Frequency changes slowest, then i, then j.

        Parameters
        ----------
        electrodes
            How many there are.
        skip, sense_skip
            The electrodes between the two that drive, and between the two that sense (by default as many).
        hz
            The frequencies. 0 leaves it unstated.
        rotating
            Whether j starts from i, and not from electrode 0.
        driven
            Whether to keep the channels that sense on a driven electrode.
        pairs
            Each (source, sink), counted from 0, in place of the injections that `skip` gives.
        """
        sense_skip = skip if sense_skip is None else sense_skip
        ring = np.arange(electrodes)
        sources, sinks = (ring, (ring + skip + 1) % electrodes) if pairs is None else np.transpose(pairs)
        _check_size(electrodes, len(hz) * len(sources) * electrodes)
        grids = np.meshgrid(hz, np.arange(len(sources)), ring, indexing="ij")
        each, i, j = (grid.ravel() for grid in grids)
        j = (j + sources[i] * rotating) % electrodes
        minus = (j + sense_skip + 1) % electrodes
        whole = cls.from_quadruples(electrodes, sources[i], sinks[i], j, minus, each)
        return whole if driven else whole.select(~whole.senses_driven)

    @property
    def electrodes(self) -> int:
        """How many there are, the reference included."""
        return len(self.numbers)

    @property
    def channels(self) -> int:
        """How many values a frame has."""
        return len(self.plus)

    @cached_property
    def frequencies(self) -> tuple[float, ...]:
        """In hertz, rising."""
        return tuple(np.unique(self.hz).tolist())

    @cached_property
    def reference(self) -> int | None:
        """The position of the reference electrode: the layout's, or one that every channel senses on."""
        if self.layout is not None and self.layout.reference is not None:
            return self.layout.reference
        sensed = np.bincount(np.concatenate([self.plus, self.minus]), minlength=self.electrodes)
        (found,) = np.nonzero((sensed == self.channels) & ~self.drives.any(axis=0))
        return int(found[0]) if len(found) == 1 else None

    @cached_property
    def currents(self) -> NDArray[np.float64]:
        """(channels, electrodes): each channel's drive."""
        return self.drives[self.injection]

    @cached_property
    def sensing(self) -> NDArray[np.float64]:
        """(channels, electrodes): +1 at each channel's `plus` and -1 at its `minus`."""
        unit = np.eye(self.electrodes)
        return unit[self.plus] - unit[self.minus]

    @cached_property
    def senses_driven(self) -> NDArray[np.bool_]:
        """(channels,): whether a sensing electrode also carries current, and so its contact's voltage."""
        return (self.drives[self.injection, self.plus] != 0) | (self.drives[self.injection, self.minus] != 0)

    def select(self, channels: NDArray[np.bool_] | NDArray[np.intp]) -> Pattern:
        """The pattern of those channels alone, chosen by mask or by index."""
        used, injection = np.unique(self.injection[channels], return_inverse=True)
        plus, minus, hz = self.plus[channels], self.minus[channels], self.hz[channels]
        return Pattern(self.drives[used], injection, plus, minus, hz, self.numbers, self.layout)

    def with_layout(self, layout: Layout | None) -> Pattern:
        """The same channels, with position p at the layout's place p."""
        return self if layout == self.layout else replace(self, layout=layout)

    def placed(self, numbers: Sequence[int]) -> Pattern:
        """The same channels, on a ring where position p holds the electrode numbered `numbers[p]`."""
        if sorted(numbers) != sorted(self.numbers):
            raise InputError(f"the numbering must list each of the data's {self.electrodes} electrodes once")
        old = np.array([self.numbers.index(number) for number in numbers])
        new = np.argsort(old)
        drives, plus, minus = self.drives[:, old], new[self.plus], new[self.minus]
        layout = self.layout and self.layout.select(old)
        return replace(self, drives=drives, plus=plus, minus=minus, numbers=tuple(numbers), layout=layout)

    @cached_property
    def _key(self) -> tuple[object, ...]:
        arrays = self.drives, self.injection, self.plus, self.minus, self.hz
        return self.numbers, self.layout, *(array.tobytes() for array in arrays)

    def __repr__(self) -> str:
        sizes = f"{self.electrodes} electrodes, {len(self.drives)} injections, {self.channels} channels"
        return f"<Pattern of {sizes} at {', '.join(f'{hz:g}' for hz in self.frequencies)} Hz>"

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Pattern) and self._key == other._key)

    def __hash__(self) -> int:
        return hash(self._key)


def _check_size(electrodes: int, channels: int) -> None:
    if not 4 <= electrodes <= MAX_ELECTRODES:
        raise InputError(f"a pattern has 4 to {MAX_ELECTRODES} electrodes, not {electrodes}")
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(f"a frame has 1 to {MAX_CHANNELS} channels, not {channels}")


def _check_pairs(first: NDArray[np.intp], second: NDArray[np.intp], electrodes: int, names: str) -> None:
    if min(first.min(), second.min()) < 0 or max(first.max(), second.max()) >= electrodes:
        raise InputError(f"{names} must be among electrodes 1 to {electrodes}")
    if np.any(first == second):
        raise InputError(f"{names} must be two different electrodes")
