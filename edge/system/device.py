"""The image's folders, the settings that its owner types, and what makes each device unlike the others."""

import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from stroke_eit import atomic
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.settings import load_settings

HTTP_PORT = 8080
LEGIBLE = "abcdefghjkmnpqrstuvwxyz23456789"


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """device.toml."""

    version: int = 1
    model: str = ""
    runtime: Literal["onnxruntime", "litert"] = "onnxruntime"
    monitor: bool = False
    name: str = ""
    wifi: Literal["access-point", "join", "off"] = "access-point"
    wifi_name: str = ""
    wifi_password: str = ""
    wifi_country: str = ""

    def __post_init__(self) -> None:
        for key, pattern, rule in (
            ("model", r"[\w-]{1,64}", "a model's name, such as head or tank"),
            ("name", r"[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?", "up to 32 letters, digits and inner hyphens"),
            ("wifi_password", r"[ -~]{8,63}", "8 to 63 ASCII characters"),
            ("wifi_country", r"[a-z]{2}", "a two-letter code, such as FI"),
        ):
            if getattr(self, key) and not re.fullmatch(pattern, getattr(self, key), re.ASCII | re.IGNORECASE):
                raise InputError(f"{key} must be {rule}")
        if len(self.wifi_name.encode()) > 32:
            raise InputError("wifi_name must be at most 32 bytes long")
        if self.wifi == "join" and not (self.wifi_name and self.wifi_password):
            raise InputError('wifi = "join" needs wifi_name and wifi_password')
        # Offering a copy of the owner's network, for want of one line, would lure its clients.
        if self.wifi == "access-point" and self.wifi_name:
            raise InputError('wifi_name is the network to join, so write wifi = "join" too')


class Identity(msgspec.Struct, frozen=True):
    name: str
    wifi_password: str
    version: int = 1


@dataclass(frozen=True)
class Folders:
    boot: Path = Path("/boot/firmware")
    """What the owner edits on another computer."""
    applied: Path = Path("/run/stroke-eit")
    """What passed the checks at this boot. A service starts only if its file is here."""
    private: Path = Path("/var/lib/stroke-eit-system")

    def boot_files(self, *endings: str) -> list[Path]:
        """macOS leaves a hidden "._" twin beside each file that it copies."""
        files = (file for file in self.boot.iterdir() if not file.name.startswith("."))
        return sorted(file for file in files if file.name.lower().endswith(endings))

    def identity(self) -> Identity:
        """Made at the first boot, so that no two devices share it."""
        path = self.private / "identity.toml"
        if not path.exists():
            password = "-".join("".join(secrets.choice(LEGIBLE) for _ in range(4)) for _ in range(4))
            name = f"stroke-eit-{secrets.token_hex(2)}"
            atomic.write(
                path, f'version = 1\nname = "{name}"\nwifi_password = "{password}"\n'.encode(), private=True
            )
        return load_settings(path, Identity)

    def settings(self) -> Settings:
        """The owner's settings, completed from the device's identity."""
        path, own = self.boot / "device.toml", self.identity()
        typed = load_settings(path, Settings) if path.exists() else Settings()
        name, password = typed.name.lower() or own.name, typed.wifi_password or own.wifi_password
        return msgspec.structs.replace(typed, name=name, wifi_password=password)
