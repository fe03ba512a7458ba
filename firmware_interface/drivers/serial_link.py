"""A serial port, with errors that say what to change."""

import errno
import termios
import tty
from pathlib import Path
from select import POLLIN, poll

import serial
from serial.tools.list_ports import comports

from stroke_eit.errors import LinkError, SetupError
from stroke_eit.firmware_interface.profile import Profile


class SerialLink:
    """The profile's serial port as a `Link`: 8N1, with no flow control, and for this program alone.

    Parameters
    ----------
    profile
        Gives `port`, and perhaps `baud`.
    default_baud
        Bits a second, where the profile does not say.

    Examples
    --------
    >>> link = SerialLink(Profile(port="/dev/ttyACM0"), default_baud=115_200)  # doctest: +SKIP
    """

    def __init__(self, profile: Profile, default_baud: int) -> None:
        port, baud = profile.port, profile.baud or default_baud
        self.description = f"{port} at {baud} baud"
        if not port:
            raise SetupError(f"no port is named: give --port, or port in the profile; {_ports_here()}")
        try:
            self._port = serial.Serial(port, baud, timeout=0, write_timeout=2, exclusive=True)
            _hold_dtr(self._port.fileno())
        except ValueError as error:
            raise SetupError(f"cannot open {self.description}: {error}; check port and baud") from error
        except (OSError, termios.error) as error:
            raise LinkError(
                explain_open_failure(port, error.args[0], "serial port", _ports_here())
            ) from error
        self._poll = poll()
        self._poll.register(self._port, POLLIN)

    def read(self, timeout: float) -> bytes:
        try:
            return self._port.read(1 << 16) if self._poll.poll(1e3 * timeout) else b""
        except OSError as error:
            raise self._gone() from error

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except OSError as error:
            raise self._gone() from error

    def close(self) -> None:
        self._port.close()

    def _gone(self) -> LinkError:
        return LinkError(
            f"{self._port.port} stopped working: check its cable, and that nothing else reads it"
        )


def _hold_dtr(port: int) -> None:
    """Linux raises DTR at every opening, and the edge resets an Arduino. Left high, it gives no more edges.

    Lowering it would be worse: boards with their own USB send nothing until it is high.
    """
    settings = termios.tcgetattr(port)
    settings[tty.CFLAG] &= ~termios.HUPCL
    termios.tcsetattr(port, termios.TCSANOW, settings)


def explain_open_failure(path: str, code: object, kind: str, if_missing: str) -> str:
    if code == errno.ENOENT:
        return f"{path} does not exist: check the cable and the name; {if_missing}"
    if code in (errno.EACCES, errno.EPERM):
        return f"no permission to open {path}: add this user to the group {_group(path)}, and log in again"
    if code in (errno.EBUSY, errno.EAGAIN):
        return f"{path} is in use: stop the other program, which may be the stroke-eit service"
    return f"{path} is not a working {kind}: check its name"


def _group(path: str) -> str:
    try:
        return Path(path).group()
    except (OSError, KeyError):
        return "that owns it"


def _ports_here() -> str:
    ports = sorted(port.device for port in comports())
    return f"this machine has {', '.join(ports[:8])}" if ports else "this machine shows no serial port"
