"""What the owner needs after a start: what is wrong, and how to connect a phone."""

import io
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import segno
from segno.helpers import make_wifi_data

from stroke_eit import atomic
from stroke_eit.edge.system.device import HTTP_PORT, Folders, Settings
from stroke_eit.edge.system.pairing import pairing_url
from stroke_eit.edge.system.programs import ProgramError, run
from stroke_eit.edge.system.wifi import ACCESS_POINT_ADDRESS

UNITS = {
    "var-lib.mount": "The data partition",
    "stroke-eit-grow.service": "Growing the data partition",
    "stroke-eit-setup.service": "Set-up",
    "stroke-eit.service": "The daemon",
    "ssh.service": "SSH",
}
CODES = ("wifi.png", "pair.png")
CODE_COLUMNS = 50  # the codes stand side by side, so that a small screen holds both


class Step(NamedTuple):
    text: str
    picture: str
    code: segno.QRCode


def steps(settings: Settings, secret: str) -> list[Step]:
    by_name = pairing_url(f"{settings.name}.local", HTTP_PORT, secret)
    if settings.wifi != "access-point":
        return [Step(f"On the same network, open {by_name}", "pair.png", segno.make_qr(by_name))]
    network = make_wifi_data(settings.name, settings.wifi_password, "WPA")
    page = pairing_url(ACCESS_POINT_ADDRESS, HTTP_PORT, secret)
    return [
        Step(
            f"Join the Wi-Fi network {settings.name}, password {settings.wifi_password}",
            "wifi.png",
            segno.make_qr(network),
        ),
        Step(f"Open {page}\n   or, over Ethernet, {by_name}", "pair.png", segno.make_qr(page)),
    ]


def failures() -> list[str]:
    """Each unit that is down against its will, with the last thing that it said."""
    found = []
    for unit, title in UNITS.items():
        state = run("systemctl", "show", "--property=Result,NRestarts", unit).split()
        if set(state) - {"Result=success", "NRestarts=0"}:
            said = run("journalctl", "--boot", "--lines=1", "--output=cat", f"_SYSTEMD_UNIT={unit}")
            found.append(f"{title} has failed. {said.strip().removeprefix('Error: ')}")
    return found


def wifi_failures(settings: Settings) -> list[str]:
    if settings.wifi == "off":
        return []
    if not Path("/sys/class/net/wlan0").exists():
        return ["No Wi-Fi chip was found."]
    try:
        run("/usr/lib/systemd/systemd-networkd-wait-online", "--interface=wlan0:routable", "--timeout=45")
    except ProgramError:
        if settings.wifi == "join":
            return [f"Cannot join {settings.wifi_name}: check wifi_name, wifi_password and wifi_country."]
        return ["The access point did not start."]
    return []


def publish(device: Folders, heading: str, problems: list[str], connect: list[Step]) -> str:
    """Writes status.txt and the QR codes on the boot partition, and returns the same for a console."""
    lines = [heading, "Research use only.", "", *(f"PROBLEM: {problem}" for problem in problems)]
    lines += [f"{number}. {step.text}" for number, step in enumerate(connect, 1)] or [
        "The daemon is not running."
    ]
    text = "\n".join(lines) + "\n"
    atomic.write(device.boot / "status.txt", text.replace("\n", "\r\n").encode(), private=True)
    for stale in set(CODES) - {step.picture for step in connect}:
        atomic.remove(device.boot / stale)
    columns = []
    for step in connect:
        step.code.save(picture := io.BytesIO(), kind="png", scale=8)
        atomic.write(device.boot / step.picture, picture.getvalue(), private=True)
        step.code.terminal(blocks := io.StringIO(), compact=True)
        columns.append(blocks.getvalue().splitlines())
    rows = ("".join(f"{part:<{CODE_COLUMNS}}" for part in row) for row in zip_longest(*columns, fillvalue=""))
    return "".join(f"{row.rstrip()}\n" for row in rows) + text
