"""Front ends in software, for demonstrations and for testing without hardware."""

from stroke_eit.firmware_interface.emulators.terminal import Emulator
from stroke_eit.firmware_interface.emulators.wire import WireFirmware

__all__ = ["Emulator", "WireFirmware"]
