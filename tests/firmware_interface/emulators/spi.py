"""An SPI peripheral, at the level of the calls that python-periphery makes to spidev."""

import errno
import os
from select import select

from stroke_eit.firmware_interface.protocols.wire import SPI_BLOCK, spi_block, spi_payload

SPIDEV_BUFFER = 4096


class SpiPeripheral:
    """Carries an Emulator's port in blocks. It stands in for both `periphery.SPI` and a data-ready `GPIO`."""

    def __init__(self, port: str) -> None:
        self._port = open(port, "r+b", buffering=0, opener=_without_blocking)  # noqa: SIM115

    def transfer(self, block: bytes) -> bytes:
        if len(block) > SPIDEV_BUFFER:
            raise OSError(errno.EMSGSIZE, os.strerror(errno.EMSGSIZE))
        loaded = self._port.read(SPI_BLOCK - 2)
        if loaded == b"":
            raise OSError(errno.ENODEV, os.strerror(errno.ENODEV))
        self._port.write(spi_payload(block))
        return spi_block(loaded or b"")

    def read(self) -> bool:
        """The level of the data-ready line."""
        return self.poll(0)

    def poll(self, timeout: float) -> bool:
        return bool(select([self._port], [], [], timeout)[0])

    def read_event(self) -> None:
        """The line's level is all that there is to know."""

    def close(self) -> None:
        self._port.close()


def _without_blocking(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY)
