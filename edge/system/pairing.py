"""Where the page listens, and the secret that it asks for anywhere but on loopback."""

import ipaddress
import re
import secrets
import socket
from pathlib import Path
from typing import NamedTuple, Self

from stroke_eit import atomic
from stroke_eit.errors import InputError


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """HOST:PORT, or a port alone for loopback."""
        host, _, port = text.strip().removeprefix("http://").rstrip("/").rpartition(":")
        if not re.fullmatch("[0-9]{1,5}", port) or int(port) > 65535:
            raise InputError(f"{text!r} is not an address: write HOST:PORT, such as 127.0.0.1:8080")
        return cls(host.strip("[]").lower() or "127.0.0.1", int(port))

    @property
    def loopback(self) -> bool:
        return is_loopback(self.host)

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        everywhere = self.host in ("0.0.0.0", "::")
        return f"http://{own_names()[-1] if everywhere else host}:{self.port}"


def ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = ip_address(host)
    return address.is_loopback if address else host == "localhost"


def own_names() -> tuple[str, str]:
    name = socket.gethostname().lower()
    return name, f"{name.partition('.')[0]}.local"


def pairing_url(host: str, port: int, secret: str) -> str:
    return f"{Address(host, port).url}/pair?secret={secret}"


def device_secret(home: Path) -> str:
    """Made on first use. Delete its file and restart to unpair every phone."""
    path = home / "secret"
    try:
        if not path.exists():
            atomic.write(path, f"{secrets.token_urlsafe(24)}\n".encode(), private=True)
        secret = path.read_bytes().strip()
    except OSError as error:
        raise InputError(f"cannot keep the pairing secret in {path}: {error.strerror or error}") from error
    if not re.fullmatch(rb"[A-Za-z0-9_-]{20,}", secret):
        raise InputError(
            f"{path} must hold 20 or more letters, digits, - or _; delete it to get a new secret"
        )
    return secret.decode()
