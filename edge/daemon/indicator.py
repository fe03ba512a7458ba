"""The status LED and the buzzer."""

from time import monotonic

from periphery import GPIO

from stroke_eit.edge.daemon.status import Status
from stroke_eit.firmware_interface.gpio import chip_path
from stroke_eit.firmware_interface.profile import Gpio


def levels(status: Status, seconds: float) -> dict[str, bool]:
    """A fast blink and beep for an alarm, a slow blink for a problem, steady for current, else a wink."""
    if status.alarm:
        pulse = seconds % 0.5 < 0.25
        return {"led": pulse, "buzzer": pulse}
    lit = 1.0 if status.problems else 2.0 if status.activity != "idle" else 0.2
    return {"led": seconds % 2 < lit, "buzzer": False}


class Indicator:
    """A line that fails shows in `fault`, and never stops the daemon."""

    def __init__(self, gpio: Gpio) -> None:
        self.fault, self.chip = "", chip_path(gpio.chip)
        self._lines: dict[str, GPIO] = {}
        for name, line in {"led": gpio.led, "buzzer": gpio.buzzer}.items():
            if line is not None:
                try:
                    self._lines[name] = GPIO(self.chip, line, "low")
                except OSError as error:
                    self._fail(f"{name} on line {line} of {self.chip}", error)

    def show(self, status: Status) -> None:
        self._write(levels(status, monotonic()))

    def close(self) -> None:
        self._write(dict.fromkeys(self._lines, False))
        for line in self._lines.values():
            line.close()

    def _write(self, wanted: dict[str, bool]) -> None:
        for name, line in list(self._lines.items()):
            try:
                line.write(wanted[name])
            except OSError as error:
                del self._lines[name]
                self._fail(name, error)

    def _fail(self, what: str, error: OSError) -> None:
        self.fault = f"cannot drive the {what}: {error.strerror}; check [gpio] in the profile"
