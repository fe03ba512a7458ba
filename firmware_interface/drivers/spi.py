"""Our own protocol over Linux's spidev, with a data-ready line or by polling."""

from time import monotonic, sleep

import periphery

from stroke_eit.errors import LinkError, SetupError
from stroke_eit.firmware_interface.drivers.serial_link import explain_open_failure
from stroke_eit.firmware_interface.drivers.wire import WireDriver
from stroke_eit.firmware_interface.gpio import chip_path
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.firmware_interface.protocols.wire import SPI_BLOCK, spi_block, spi_payload

REARM_SECONDS = 200e-6
"""The pause after a transfer, in which the peripheral loads its next block."""
POLL_SECONDS = 0.005


class SpiLink:
    """Every transfer is one block each way, so bytes that arrive during a write are kept for `read`."""

    def __init__(self, profile: Profile) -> None:
        path, clock_hz, gpio = profile.port or "/dev/spidev0.0", profile.baud or 4_000_000, profile.gpio
        self.description = f"{path} at {clock_hz} Hz"
        self._held, self._ready = b"", None
        try:
            self._spi = periphery.SPI(path, 0, clock_hz)
        except OSError as error:
            advice = "on a Raspberry Pi, SPI must be switched on"
            raise LinkError(explain_open_failure(path, error.errno, "SPI device", advice)) from error
        if gpio.data_ready is not None:
            chip = chip_path(gpio.chip)
            try:
                self._ready = periphery.GPIO(chip, gpio.data_ready, "in", edge="rising", bias="pull_down")
            except OSError as error:
                self._spi.close()
                raise SetupError(
                    f"cannot watch line {gpio.data_ready} of {chip} ({error.strerror}): "
                    "check [gpio] in the profile, or leave data_ready out to poll"
                ) from error

    def read(self, timeout: float) -> bytes:
        deadline = monotonic() + timeout
        try:
            while True:
                if not self._held and (self._ready is None or self._ready.read()):
                    self._transfer(b"")
                if self._held or (left := deadline - monotonic()) <= 0:
                    data, self._held = self._held, b""
                    return data
                if self._ready is None:
                    sleep(min(left, POLL_SECONDS))
                elif self._ready.poll(left):
                    self._ready.read_event()
        except OSError as error:
            raise self._failed(error) from error

    def write(self, data: bytes) -> None:
        try:
            for start in range(0, len(data), SPI_BLOCK - 2):
                self._transfer(data[start : start + SPI_BLOCK - 2])
        except OSError as error:
            raise self._failed(error) from error

    def close(self) -> None:
        self._spi.close()
        if self._ready is not None:
            self._ready.close()

    def _transfer(self, data: bytes) -> None:
        self._held += spi_payload(bytes(self._spi.transfer(spi_block(data))))
        sleep(REARM_SECONDS)

    def _failed(self, error: OSError) -> LinkError:
        return LinkError(f"{self.description} stopped working: {error.strerror}")


class SpiDriver(WireDriver):
    def __init__(self, profile: Profile) -> None:
        super().__init__(profile, SpiLink(profile))
