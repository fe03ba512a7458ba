"""The steps that the image's systemd units run: `python -m stroke_eit.edge.system STEP`."""

import socket
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from stroke_eit.edge.home import home
from stroke_eit.edge.system import health, slots, status, updates
from stroke_eit.edge.system.device import Folders
from stroke_eit.edge.system.pairing import device_secret
from stroke_eit.edge.system.programs import ProgramError, run
from stroke_eit.edge.system.setup import configure
from stroke_eit.errors import StrokeEitError

device = Folders()
PROBLEMS = device.applied / "problems.txt"
CONSOLE = Path("/dev/console")


def set_up() -> None:
    problems = configure(device)
    if (name := device.applied / "hostname").exists():
        socket.sethostname(name.read_text())
    # An update is judged by whether the daemon starts, which it cannot while the settings are wrong.
    # During a trial, the idle slot is the way back and must not be overwritten.
    if (device.applied / "daemon.env").exists() and not slots.on_trial():
        problems += updates.install_models(device, device.settings().runtime)
        for bundle in device.boot_files(".raucb"):
            CONSOLE.write_text(
                f"Installing {bundle.name}. This takes a few minutes, and ends with a restart.\n"
            )
            try:
                updates.install_system(device, bundle)
            except ProgramError as error:
                problems.append(f"{bundle.name} is refused: {error}")
            else:
                run("systemctl", "--no-block", "reboot")
                return
    PROBLEMS.write_text("".join(f"{problem}\n" for problem in problems))


def check_health() -> None:
    from stroke_eit.edge.verdicts.bundle import DEFAULT_MODEL, load_bundle
    from stroke_eit.edge.verdicts.classifier import self_test

    health.check_daemon()
    settings = device.settings()
    self_test(load_bundle(settings.model or DEFAULT_MODEL), settings.runtime)


def report() -> None:
    problems = PROBLEMS.read_text().splitlines() if PROBLEMS.exists() else []
    problems += status.failures()
    if slots.rolled_back():
        problems.append("The last system update did not come up healthy, and was rolled back.")
    connect = []
    with suppress(StrokeEitError, OSError):  # the cause is among the problems already
        settings = device.settings()
        problems += status.wifi_failures(settings)
        run("systemctl", "is-active", "stroke-eit.service")
        connect = status.steps(settings, device_secret(home()))
    heading = f"{socket.gethostname()}: stroke-eit {version('stroke-eit')}, system {slots.booted()}"
    CONSOLE.write_text(status.publish(device, heading, problems, connect))


if __name__ == "__main__":
    try:
        {"setup": set_up, "health": check_health, "status": report}[sys.argv[1]]()
    except (StrokeEitError, OSError) as error:
        sys.exit(str(error))
