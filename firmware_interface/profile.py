"""The TOML file that describes a device. docs/profile.md lists the keys."""

from __future__ import annotations

import os
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.layout import Layout, electrode_index
from stroke_eit.firmware_interface.pattern import MAX_ELECTRODES, Pattern
from stroke_eit.firmware_interface.settings import load_settings

Subject = Literal["unstated", "person", "phantom"]
Line = Annotated[int, Meta(ge=0, le=1023)]
Number = Annotated[int, Meta(ge=1, le=MAX_ELECTRODES)]
Skip = Annotated[int, Meta(ge=0, le=MAX_ELECTRODES - 2)]


class _Default(float):
    """A number that nobody gave."""


class Gpio(msgspec.Struct, frozen=True, kw_only=True):
    """Lines of one GPIO chip. On a Raspberry Pi they are the BCM numbers."""

    chip: str = "header"
    """A device's path, a chip's label, or "header" for the chip behind a Raspberry Pi's pins."""
    led: Line | None = None
    buzzer: Line | None = None
    data_ready: Line | None = None


class Profile(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A device: its subject, link, electrodes, pattern and current.

    The parameters are the keys of the TOML file that `load_profile` reads, and docs/profile.md describes
    each. All are optional. Electrodes count from 1, `hz` is in hertz and `amperes_rms` in amperes.

    Examples
    --------
    >>> Profile(electrodes=16, skip=2, hz=(10_000,), amperes_rms=0.001).pattern()
    <Pattern of 16 electrodes, 16 injections, 208 channels at 10000 Hz>
    """

    version: Annotated[int, Meta(ge=1)] = 1
    subject: Subject = "unstated"

    driver: str = "uart"
    port: str = ""
    baud: Annotated[int, Meta(ge=300, le=100_000_000)] | None = None
    """Bits a second, on a serial line or an SPI clock. Each driver has its own default."""
    timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 5.0
    gpio: Gpio = Gpio()

    electrodes: Annotated[int, Meta(ge=4, le=MAX_ELECTRODES)] | None = None
    """None leaves the count to the data; a pattern that we must command then has 16."""
    nose: Number | None = None
    clockwise: bool | None = None
    numbering: tuple[Number, ...] = ()
    positions: Annotated[tuple[str, ...], Meta(max_length=MAX_ELECTRODES)] | str = ()
    """10-05 names in the order of the electrodes' numbers, or the path of a BIDS electrodes.tsv."""
    reference_electrode: Number | str | None = None

    skip: Skip = 0
    injections: Annotated[tuple[tuple[Number | str, Number | str], ...], Meta(max_length=1024)] = ()
    sense_skip: Skip | None = None
    hz: Annotated[tuple[Annotated[float, Meta(ge=1, le=1e8)], ...], Meta(max_length=64)] = ()
    amperes_rms: Annotated[float, Meta(ge=1e-9, le=1)] = _Default(1e-4)
    frames_per_second: Annotated[float, Meta(ge=0.1, le=1000)] = 10.0
    lowest_load_ohms: Annotated[float, Meta(gt=0, le=1e9)] | None = None

    vectors: Literal["plain", "pyeit", "eidors"] | None = None
    order: Literal["fixed", "rotating"] = "fixed"
    driven_channels: bool = False
    values: Literal["real", "real-imag"] | None = None
    unit: Literal["v", "mv", "uv"] = "v"

    def __post_init__(self) -> None:
        if self.numbering and (self.nose is not None or self.clockwise is not None):
            raise InputError("give either numbering, or nose and clockwise")
        if self.positions and self._orders_ring:
            raise InputError("positions place the electrodes, so leave out numbering, nose and clockwise")
        if self.injections and self.skip:
            raise InputError("give either injections or skip")
        if self.reference_electrode is not None and self._senses_pairs:
            raise InputError(
                "with a reference_electrode each channel is one undriven electrode against it, "
                "so leave out sense_skip, order and driven_channels"
            )
        if len(set(self.hz)) < len(self.hz):
            raise InputError("hz lists a frequency twice")
        if not self.positions and (electrodes := self.electrode_count()):
            self.ring(electrodes)

    @property
    def current_stated(self) -> bool:
        """Whether `amperes_rms` was given. If not, it is 0.1 mA: safe to command, but no scale for data."""
        return not isinstance(self.amperes_rms, _Default)

    @property
    def _orders_ring(self) -> bool:
        return bool(self.numbering) or self.nose is not None or self.clockwise is not None

    @property
    def _senses_pairs(self) -> bool:
        return self.sense_skip is not None or self.order == "rotating" or self.driven_channels

    def layout(self) -> Layout | None:
        """The places that `positions` gives, with electrode k at index k - 1. None without that key."""
        if not self.positions:
            return None
        stated = self.reference_electrode
        reference = stated - 1 if isinstance(stated, int) else stated
        if isinstance(self.positions, str):
            return Layout.from_bids(self.positions, reference)
        return Layout.from_names(self.positions, reference)

    def electrode_count(self) -> int | None:
        """How many electrodes the device has, the reference included. None where only the data can tell."""
        if layout := self.layout():
            if self.electrodes not in (None, layout.electrodes, len(layout.scalp)):
                raise InputError(f"electrodes is {self.electrodes}, but positions places {layout.electrodes}")
            return layout.electrodes
        stated = self.electrodes or len(self.numbering) or None
        return stated + 1 if stated and self.reference_electrode == stated + 1 else stated

    def ring(self, electrodes: int) -> tuple[int, ...] | None:
        """The numbers counter-clockwise from the nose, then the reference's. None if no key orders them."""
        if (stated := self.electrode_count()) not in (None, electrodes):
            raise InputError(f"the data has {electrodes} electrodes, but the profile says {stated}")
        reference = self.reference_index(electrodes)
        last = () if reference is None else (reference + 1,)
        numbers = [number for number in range(1, electrodes + 1) if number not in last]
        if self.numbering:
            if sorted(self.numbering) != numbers:
                but = " but the reference" * bool(last)
                raise InputError(f"the profile's numbering must list each of 1 to {electrodes}{but} once")
            return self.numbering + last
        if not self._orders_ring:
            return None
        if (nose := self.nose or numbers[0]) not in numbers:
            raise InputError(
                f"the profile puts electrode {nose} at the nose, but there are only {len(numbers)}"
            )
        first, step = numbers.index(nose), -1 if self.clockwise else 1
        return tuple(numbers[(first + step * k) % len(numbers)] for k in range(len(numbers))) + last

    def reference_index(self, electrodes: int) -> int | None:
        """The reference electrode, counted from 0."""
        stated = self.reference_electrode
        return None if stated is None else self._indices([stated], electrodes, "reference_electrode")[0]

    def pairs(self, electrodes: int) -> list[tuple[int, int]]:
        """Each injection's (source, sink), counted from 0: those listed, or else those that `skip` gives."""
        reference = self.reference_index(electrodes)
        if not self.injections:
            ring = [index for index in range(electrodes) if index != reference]
            if max(self.skip, self.sense_skip or 0) > len(ring) - 2:
                raise InputError(
                    f"with {len(ring)} electrodes, skip and sense_skip are at most {len(ring) - 2}"
                )
            return [(source, ring[(k + self.skip + 1) % len(ring)]) for k, source in enumerate(ring)]
        ends = self._indices([end for pair in self.injections for end in pair], electrodes, "injections")
        pairs = list(zip(ends[::2], ends[1::2], strict=True))
        for k, (pair, given) in enumerate(zip(pairs, self.injections, strict=True)):
            if pair[0] == pair[1] or reference in pair:
                raise InputError(f"injection {list(given)} needs two electrodes, and neither the reference")
            if pair in pairs[:k]:
                raise InputError(f"injections lists {list(given)} twice")
        return pairs

    def pattern(self) -> Pattern:
        """The channels that the profile describes, each electrode in its place."""
        return self.placed(self.wired_pattern())

    def wired_pattern(self) -> Pattern:
        """The same channels with electrode k at index k - 1, as the hardware counts them."""
        named = [end for pair in self.injections for end in pair] or [16]
        highest = max(each if isinstance(each, int) else 4 for each in [*named, self.reference_electrode])
        electrodes, hz = self.electrode_count() or highest, self.hz or (0.0,)
        pairs, reference = self.pairs(electrodes), self.reference_index(electrodes)
        if reference is not None or (self.injections and not self._senses_pairs):
            return Pattern.from_injections(electrodes, pairs, reference=reference, hz=hz)
        return Pattern.skip(
            electrodes,
            self.skip,
            sense_skip=self.sense_skip,
            hz=hz,
            rotating=self.order == "rotating",
            driven=self.driven_channels,
            pairs=pairs,
        )

    def placed(self, pattern: Pattern) -> Pattern:
        """The pattern with each electrode in its place. Placing it twice changes nothing."""
        if layout := self.layout():
            pattern = pattern.placed(sorted(pattern.numbers))
            if layout.reference is None and pattern.reference is not None:
                layout = Layout.with_any_reference(layout.places_mm, layout.names, pattern.reference)
            return pattern.with_layout(layout)
        if pattern.layout is not None and self._orders_ring:
            raise InputError(
                "the data places its electrodes: leave numbering, nose and clockwise out of the profile"
            )
        ring = self.ring(pattern.electrodes)
        return pattern if ring is None or ring == pattern.numbers else pattern.placed(ring)

    def _indices(self, named: list[int | str], electrodes: int, key: str) -> list[int]:
        layout = self.layout() if any(isinstance(each, str) for each in named) else None
        indices = []
        for each in named:
            if isinstance(each, str) and layout:
                indices.append(electrode_index(layout.names, each))
            elif isinstance(each, str):
                raise InputError(f"{key} names {each[:40]!r}: give its number, or names under positions")
            elif not 1 <= each <= electrodes:
                raise InputError(f"{key} has electrode {each}, but there are only {electrodes}")
            else:
                indices.append(each - 1)
        return indices


class Placement:
    """Completes frames from a profile: each electrode's place, and a frequency where a source states none."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._last: tuple[Pattern, Pattern] | None = None

    def __call__(self, frame: Frame) -> Frame:
        if self._last is None or (frame.pattern is not self._last[0] and frame.pattern != self._last[0]):
            pattern, hz = self._profile.placed(frame.pattern), self._profile.hz
            if len(hz) == 1 and pattern.frequencies == (0.0,):
                pattern = replace(pattern, hz=pattern.hz + hz[0])
            self._last = frame.pattern, pattern
        return frame if self._last[1] is frame.pattern else frame.with_pattern(self._last[1])


def load_profile(path: str | PathLike[str]) -> Profile:
    """Read and check the TOML file that describes a device.

    Parameters
    ----------
    path
        The file. A path under its key `positions` is taken from the file's own folder.

    Raises
    ------
    InputError
        Naming the file and the key, if either cannot be used.

    Examples
    --------
    >>> load_profile("device.toml").pattern()  # doctest: +SKIP
    <Pattern of 16 electrodes, 16 injections, 208 channels at 10000 Hz>
    """
    profile = load_settings(path, Profile)
    if profile.positions and isinstance(profile.positions, str):
        table = Path(path).absolute().parent / os.path.expanduser(profile.positions)  # noqa: PTH111
        profile = msgspec.structs.replace(profile, positions=str(table))
    try:
        if profile.injections:
            profile.pattern()
        else:
            profile.electrode_count()
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return profile
