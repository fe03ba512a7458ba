"""The TOML file that describes a device. docs/profile.md lists the keys."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.frame import Frame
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

    chip: str = "/dev/gpiochip0"
    led: Line | None = None
    buzzer: Line | None = None
    data_ready: Line | None = None


class Profile(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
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

    skip: Skip = 0
    sense_skip: Skip | None = None
    hz: Annotated[tuple[Annotated[float, Meta(ge=1, le=1e8)], ...], Meta(max_length=64)] = ()
    amperes_rms: Annotated[float, Meta(ge=1e-9, le=1)] = _Default(1e-4)
    frames_per_second: Annotated[float, Meta(ge=0.1, le=1000)] = 10.0
    lowest_load_ohms: Annotated[float, Meta(gt=0, le=1e9)] | None = None

    vectors: Literal["plain", "pyeit", "eidors"] | None = None
    order: Literal["fixed", "rotating"] = "fixed"
    driven_channels: bool = False

    def __post_init__(self) -> None:
        if self.numbering and (self.nose is not None or self.clockwise is not None):
            raise InputError("give either numbering, or nose and clockwise")
        if len(set(self.hz)) < len(self.hz):
            raise InputError("hz lists a frequency twice")
        if self.numbering or self.electrodes:
            self.ring(self.electrodes or len(self.numbering))

    @property
    def current_stated(self) -> bool:
        """Whether `amperes_rms` was given. If not, it is 0.1 mA: safe to command, but no scale for data."""
        return not isinstance(self.amperes_rms, _Default)

    def ring(self, electrodes: int) -> tuple[int, ...] | None:
        """The electrode numbers counter-clockwise from the nose, or None where the profile does not say."""
        if self.electrodes not in (None, electrodes):
            raise InputError(f"the data has {electrodes} electrodes, but the profile says {self.electrodes}")
        if self.numbering:
            if sorted(self.numbering) != list(range(1, electrodes + 1)):
                raise InputError(f"the profile's numbering must list each of 1 to {electrodes} once")
            return self.numbering
        if self.nose is None and self.clockwise is None:
            return None
        nose, step = self.nose or 1, -1 if self.clockwise else 1
        if nose > electrodes:
            raise InputError(
                f"the profile puts electrode {nose} at the nose, but there are only {electrodes}"
            )
        return tuple((nose - 1 + step * position) % electrodes + 1 for position in range(electrodes))

    def pattern(self) -> Pattern:
        """The channels that the profile describes, each electrode in its place."""
        return self.placed(self.wired_pattern())

    def wired_pattern(self) -> Pattern:
        """The same channels with electrode k at index k - 1, as the hardware counts them."""
        electrodes = self.electrodes or len(self.numbering) or 16
        if max(self.skip, self.sense_skip or 0) > electrodes - 2:
            raise InputError(
                f"with {electrodes} electrodes, skip and sense_skip are at most {electrodes - 2}"
            )
        return Pattern.skip(
            electrodes,
            self.skip,
            sense_skip=self.sense_skip,
            hz=self.hz or (0.0,),
            rotating=self.order == "rotating",
            driven=self.driven_channels,
        )

    def placed(self, pattern: Pattern) -> Pattern:
        """The pattern with each electrode in its place. Placing it twice changes nothing."""
        ring = self.ring(pattern.electrodes)
        return pattern if ring is None or ring == pattern.numbers else pattern.placed(ring)


class Placement:
    """Completes frames from a profile: each electrode's place, and a frequency where a source states none."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._last: tuple[Pattern, Pattern] | None = None

    def __call__(self, frame: Frame) -> Frame:
        if self._last is None or frame.pattern is not self._last[0]:
            pattern, hz = self._profile.placed(frame.pattern), self._profile.hz
            if len(hz) == 1 and pattern.frequencies == (0.0,):
                pattern = replace(pattern, hz=pattern.hz + hz[0])
            self._last = frame.pattern, pattern
        return frame if self._last[1] is frame.pattern else replace(frame, pattern=self._last[1])


def load_profile(path: str | PathLike[str]) -> Profile:
    return load_settings(path, Profile)
