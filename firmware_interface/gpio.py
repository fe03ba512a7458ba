"""Finds a GPIO chip by its label. Its number depends on the board and the kernel."""

import fcntl
import struct
from pathlib import Path

HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")
"""The chip behind the pins of a Raspberry Pi 5, a Pi 4, and earlier ones."""
DEVICES = Path("/dev")
CHIP_INFO = struct.Struct("32s32sI")  # name, label, lines: gpiochip_info of linux/gpio.h
GET_CHIP_INFO = 0x8044B401


def chip_path(chip: str) -> str:
    """The device for a profile's `chip`: a path, a label, or "header". Other boards' header is chip 0."""
    if "/" in chip:
        return chip
    wanted = HEADER_LABELS if chip == "header" else (chip,)
    for path in sorted(DEVICES.glob("gpiochip*")):
        if _label(path) in wanted:
            return str(path)
    return str(DEVICES / ("gpiochip0" if chip == "header" else chip))


def _label(path: Path) -> str | None:
    try:
        with path.open("rb", buffering=0) as device:
            _, label, _ = CHIP_INFO.unpack(fcntl.ioctl(device, GET_CHIP_INFO, bytes(CHIP_INFO.size)))
    except OSError:
        return None
    return label.partition(b"\0")[0].decode("latin-1")
