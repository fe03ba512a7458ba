"""Checks the boot partition's files and hands them to the services. One mistake does not hide another."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from stroke_eit import atomic
from stroke_eit.edge.system.device import HTTP_PORT, Folders, Settings
from stroke_eit.edge.system.programs import ProgramError, run
from stroke_eit.edge.system.signing import CERTIFICATE
from stroke_eit.edge.system.wifi import supplicant_configuration
from stroke_eit.errors import InputError, StrokeEitError
from stroke_eit.firmware_interface.encoding import open_text
from stroke_eit.firmware_interface.profile import load_profile


def configure(device: Folders) -> list[str]:
    """Returns the mistakes. After one in a TOML file the daemon stays off, rather than guess."""
    problems = []

    @contextmanager
    def reported() -> Iterator[None]:
        try:
            yield
        except (StrokeEitError, OSError) as error:
            problems.append(str(error).replace(f"{device.boot}/", ""))

    with reported():
        _refuse_text_twins(device)
    with reported():
        settings = device.settings()
        (device.applied / "hostname").write_text(settings.name)
        if settings.wifi != "off":
            atomic.write(
                device.applied / "wpa_supplicant.conf",
                supplicant_configuration(settings).encode(),
                private=True,
            )
    with reported():
        load_profile(device.boot / "profile.toml")
        shutil.copyfile(device.boot / "profile.toml", device.applied / "profile.toml")
    if not problems:
        (device.applied / "daemon.env").write_text(f"OPTIONS={' '.join(_daemon_options(settings))}\n")
    with reported():
        _admit_ssh_keys(device)
    with reported():
        _trust_certificate(device)
    return problems


def _refuse_text_twins(device: Folders) -> None:
    for file in device.boot_files(".toml.txt"):
        raise InputError(f"{file.name} is not read: rename it to {file.stem}, with file extensions shown")


def _daemon_options(settings: Settings) -> list[str]:
    return [
        f"--http=0.0.0.0:{HTTP_PORT}",
        f"--runtime={settings.runtime}",
        *([f"--model={settings.model}"] if settings.model else []),
        *([] if settings.monitor else ["--idle"]),
    ]


def _admit_ssh_keys(device: Folders) -> None:
    keys = ""
    for file in device.boot_files(".pub", ".pub.txt", "authorized_keys", "authorized_keys.txt"):
        try:
            with open_text(file) as text:
                key = text.read().strip() + "\n"
            run("ssh-keygen", "-l", "-f", "-", stdin=key)
        except (InputError, ProgramError) as error:
            raise InputError(f"{file.name} is not an OpenSSH public key, so SSH stays off") from error
        keys += key
    if keys:
        if not (host_key := device.private / "ssh_host_key").exists():
            fresh = device.applied / "ssh_host_key"
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", fresh)
            atomic.write(host_key, fresh.read_bytes(), private=True)
        atomic.write(device.applied / "authorized_keys", keys.encode(), private=True)


def _trust_certificate(device: Folders) -> None:
    for file in device.boot_files(".pem"):
        if b"PRIVATE KEY" in file.read_bytes():
            raise InputError(
                f"{file.name} is a secret key: delete it from the card, which needs only {CERTIFICATE}"
            )
    if (certificate := device.boot / CERTIFICATE).exists():
        try:
            run("openssl", "x509", "-in", certificate, "-out", device.applied / CERTIFICATE)
        except ProgramError as error:
            raise InputError(f"{CERTIFICATE} is not a certificate, so every update is refused") from error
