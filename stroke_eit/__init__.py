"""Tell a brain bleed from ischemia with electrical impedance tomography. Research use only."""

from importlib import import_module
from typing import Any

# Each name loads on first use, so that the command starts at once.
_HOMES = {
    "classify": "stroke_eit.api.classification",
    "monitor": "stroke_eit.api.monitoring",
    "reconstruct": "stroke_eit.api.reconstruction",
    "simulate": "stroke_eit.api.simulation",
    "design": "stroke_eit.api.designs",
    "Head": "stroke_eit.training.simulation.anatomy.head",
    "Verdict": "stroke_eit.edge.verdicts.verdict",
    "vhed_profiles": "stroke_eit.edge.vhed",
    "read": "stroke_eit.firmware_interface.files",
    "write": "stroke_eit.firmware_interface.files",
    "Frame": "stroke_eit.firmware_interface.frame",
    "Layout": "stroke_eit.firmware_interface.layout",
    "Pattern": "stroke_eit.firmware_interface.pattern",
    "Profile": "stroke_eit.firmware_interface.profile",
    "load_profile": "stroke_eit.firmware_interface.profile",
    "Driver": "stroke_eit.firmware_interface.drivers",
    "Link": "stroke_eit.firmware_interface.drivers",
    "open_driver": "stroke_eit.firmware_interface.drivers",
    "SerialLink": "stroke_eit.firmware_interface.drivers.serial_link",
    "check_current": "stroke_eit.firmware_interface.limit",
    "StrokeEitError": "stroke_eit.errors",
    "InputError": "stroke_eit.errors",
    "LinkError": "stroke_eit.errors",
    "SetupError": "stroke_eit.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
