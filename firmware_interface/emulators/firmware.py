"""The part of an emulator that differs between front ends."""

from typing import Protocol

from stroke_eit.firmware_interface.frame import Frame


class Firmware(Protocol):
    """A front end's behaviour, with no I/O. `subject` is what its electrodes would measure now."""

    @property
    def driving(self) -> bool:
        """Whether current flows."""

    @property
    def frame_seconds(self) -> float:
        """How long a sweep takes with the present settings."""

    def hear(self, data: bytes, subject: Frame) -> bytes:
        """The reply to bytes from the host."""

    def measure(self, subject: Frame) -> bytes:
        """What one sweep sends."""
