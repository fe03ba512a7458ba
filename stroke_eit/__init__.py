"""Tell a brain bleed from ischemia with electrical impedance tomography. Research use only."""

from importlib import import_module
from typing import Any

# Each name loads on first use, so that the command starts at once.
_HOMES = {
    "classify": "stroke_eit.api",
    "Verdict": "edge.verdict",
    "vhed_profiles": "edge.vhed",
    "read": "firmware_interface.files",
    "write": "firmware_interface.files",
    "Frame": "firmware_interface.frame",
    "Pattern": "firmware_interface.pattern",
    "Profile": "firmware_interface.profile",
    "load_profile": "firmware_interface.profile",
    "Driver": "firmware_interface.drivers",
    "Link": "firmware_interface.drivers",
    "open_driver": "firmware_interface.drivers",
    "SerialLink": "firmware_interface.drivers.serial_link",
    "check_current": "firmware_interface.limit",
    "StrokeEitError": "firmware_interface.errors",
    "InputError": "firmware_interface.errors",
    "LinkError": "firmware_interface.errors",
    "SetupError": "firmware_interface.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
