"""The sd_notify protocol: one datagram to the socket that systemd names."""

import os
import socket
from contextlib import suppress


def notify(*fields: str) -> None:
    """Does nothing outside systemd. If systemd cannot be reached, its watchdog deals with that."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            abstract = address.startswith("@")
            target = "\0" + address[1:] if abstract else address
            channel.sendto("\n".join(fields).encode(), socket.MSG_DONTWAIT, target)
