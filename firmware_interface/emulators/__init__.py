"""Front ends in software, for demonstrations and for testing without hardware."""

from firmware_interface.emulators.terminal import Emulator
from firmware_interface.emulators.wire import WireFirmware

__all__ = ["Emulator", "WireFirmware"]
