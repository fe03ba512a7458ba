import fcntl

import pytest

from stroke_eit.firmware_interface import gpio

SOC = [f"gpio-brcmstb@107d5{address}" for address in ("08500", "08520", "17c00", "17c20")]


@pytest.mark.parametrize(
    ("labels", "chip", "number"),
    [
        ([*SOC, "pinctrl-rp1"], "header", 4),  # a Pi 5 before kernel 6.6.45
        (["pinctrl-rp1", *SOC], "header", 0),
        (["raspberrypi-exp-gpio", "pinctrl-bcm2711"], "header", 1),
        (["another board", "its expander"], "header", 0),
        (["pinctrl-bcm2711", "pca9555"], "pca9555", 1),
        (["pinctrl-bcm2711", "pca9555"], "gpiochip1", 1),
    ],
)
def test_the_chip_is_found_by_its_label(tmp_path, monkeypatch, labels, chip, number):
    for index, label in enumerate(labels):
        (tmp_path / f"gpiochip{index}").write_bytes(gpio.CHIP_INFO.pack(b"gpiochip", label.encode(), 54))
    monkeypatch.setattr(gpio, "DEVICES", tmp_path)
    monkeypatch.setattr(fcntl, "ioctl", lambda device, request, buffer: device.read(len(buffer)))
    assert gpio.chip_path(chip) == str(tmp_path / f"gpiochip{number}")


def test_a_path_is_taken_as_given():
    assert gpio.chip_path("/dev/gpiochip7") == "/dev/gpiochip7"
