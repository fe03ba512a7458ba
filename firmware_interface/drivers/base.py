"""What every driver shares: deadlines, the watch for silence, placing electrodes, and closing."""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import suppress
from time import monotonic
from typing import Protocol, Self

from stroke_eit.errors import DriverError, InputError, LinkError, SetupError
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Placement, Profile

TICK_SECONDS = 0.1
"""The longest wait for bytes between two chances to keep the current alive."""
MAX_WINDOW, WINDOW_SECONDS = 8, 12.0


class Link(Protocol):
    """A byte stream to a front end, such as `SerialLink`. Its methods raise LinkError.

    Attributes
    ----------
    description
        The port and its settings, for messages.

    Examples
    --------
    >>> link.write(b"V\\n")  # doctest: +SKIP
    >>> reply = link.read(timeout=0.1)  # doctest: +SKIP
    """

    description: str

    def read(self, timeout: float) -> bytes:
        """Whatever has come, as soon as anything has; nothing after `timeout` seconds."""

    def write(self, data: bytes) -> None:
        """Send all of `data`."""

    def close(self) -> None:
        """Give the port up."""


class Driver(ABC):
    """A front end, used from one thread. Current flows after `start`, for as long as `receive` is called.

    `open_driver` makes one. A subclass supplies `begin`, `decode`, `keep_alive` and `end`, and passes every
    current that it commands or permits through `check_current` first.

    Parameters
    ----------
    profile
        The device.
    link
        Its open port, which the driver closes.
    frame_seconds
        How long one frame takes, or 0 where that is not known.

    Attributes
    ----------
    patience_seconds
        How long a running front end may send no frame: two frames' time and the profile's `timeout_seconds`.

    Examples
    --------
    >>> with open_driver(load_profile("device.toml")) as driver:  # doctest: +SKIP
    ...     driver.start()
    ...     frames = []
    ...     while len(frames) < driver.window:
    ...         frames += driver.receive(timeout=1)
    """

    damaged = 0
    """Messages that arrived spoilt."""
    lost = 0
    """Frames that are known to have been measured, and were not delivered."""

    def __init__(self, profile: Profile, link: Link, frame_seconds: float = 0.0) -> None:
        self.profile, self.link, self.frame_seconds = profile, link, frame_seconds
        self.running = False
        self.patience_seconds = profile.timeout_seconds + 2 * frame_seconds
        self._placement = Placement(profile)
        self._waited, self._heard, self._clock = 0.0, 0, monotonic()

    @property
    def window(self) -> int:
        """The frames for one scan: eight, or as many as come in 12 s, but at least one."""
        if self.frame_seconds * MAX_WINDOW <= WINDOW_SECONDS:
            return MAX_WINDOW
        return max(int(WINDOW_SECONDS / self.frame_seconds), 1)

    @abstractmethod
    def begin(self) -> None:
        """Prepare to measure, and see to it that no frame measured earlier will be delivered."""

    @abstractmethod
    def decode(self, data: bytes) -> list[Frame]:
        """The frames that these bytes complete."""

    @abstractmethod
    def keep_alive(self) -> None:
        """Let current flow a little longer. Called ten times a second or more."""

    @abstractmethod
    def end(self) -> None:
        """Switch the current off."""

    def start(self) -> None:
        """Set the front end up, and let current flow."""
        if not self.running:
            self._waited, self._heard, self._clock = 0.0, 0, monotonic()
            self.begin()
            self.running, self._waited = True, 0.0

    def stop(self) -> None:
        """Switch the current off. The port stays open."""
        if self.running:
            self.running = False
            self.end()

    def receive(self, timeout: float) -> list[Frame]:
        """The frames that have come, as soon as there is one; none after `timeout` seconds or while stopped.

        After a DriverError the driver is stopped.
        """
        deadline = monotonic() + timeout
        try:
            while True:
                frames = self._step(min(max(deadline - monotonic(), 0), TICK_SECONDS))
                if frames or monotonic() >= deadline:
                    return frames
        except DriverError:
            with suppress(LinkError):
                self.stop()
            raise

    def read(self, timeout: float) -> bytes:
        """Bytes from the link. Raises LinkError once the front end has given no frame for too long."""
        data, now = self.link.read(timeout), monotonic()
        # A host that stalled let the current lapse; that time is not the front end's silence.
        self._waited += min(now - self._clock, 5 * TICK_SECONDS)
        self._heard, self._clock = self._heard + len(data), now
        if self._waited > (limit := self.patience_seconds if self.running else self.profile.timeout_seconds):
            raise LinkError(self._silence(limit))
        return data

    def close(self) -> None:
        """Stop, and give the port up."""
        with suppress(LinkError):
            self.stop()
        self.link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _step(self, timeout: float) -> list[Frame]:
        if not self.running:
            self.link.read(timeout)
            return []
        self.keep_alive()
        frames = self.decode(self.read(timeout))
        if frames:
            self._waited, self._heard = 0.0, 0
        try:
            return [self._placement(frame) for frame in frames]
        except InputError as error:
            raise SetupError(str(error)) from error

    def _silence(self, seconds: float) -> str:
        where, driver = self.link.description, self.profile.driver
        if self._heard:
            return (
                f"{where} sent {self._heard} bytes in {seconds:g} s, but no whole frame for the driver "
                f"{driver!r}: check baud, driver and port in the profile, "
                "and timeout_seconds if frames are slow"
            )
        return (
            f"{where} was silent for {seconds:g} s: check that the front end has power and is on this port, "
            "its wiring, and baud and driver in the profile"
        )
