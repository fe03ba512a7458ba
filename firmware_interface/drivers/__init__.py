"""Front ends behind one small interface. A driver is found by name, and imported only when chosen."""

from importlib.metadata import EntryPoint, entry_points

from msgspec.structs import replace

from stroke_eit.errors import InputError, SetupError
from stroke_eit.firmware_interface.drivers.base import Driver, Link
from stroke_eit.firmware_interface.profile import Profile

__all__ = ["Driver", "Link", "open_driver"]

PLUG_INS = "stroke_eit.drivers"
BUILT_IN = {
    "uart": f"{__name__}.wire:UartDriver",
    "spi": f"{__name__}.spi:SpiDriver",
    "sciospec": f"{__name__}.sciospec:SciospecDriver",
    "cn0565": f"{__name__}.cn0565:Cn0565Driver",
}


def open_driver(profile: Profile, *, head_model: bool = False) -> Driver:
    """Open the profile's port with its driver. No current flows until `start`.

    Parameters
    ----------
    profile
        The device.
    head_model
        Whether a head model will judge the frames. The patient's current limit then holds for a phantom too.

    Raises
    ------
    LinkError
        If the port cannot be opened now.
    SetupError
        If the profile must change first.

    Examples
    --------
    >>> with open_driver(Profile(port="/dev/ttyACM0")) as driver:  # doctest: +SKIP
    ...     driver.start()
    ...     frames = driver.receive(timeout=1)
    """
    if head_model and profile.subject == "phantom":
        profile = replace(profile, subject="unstated")
    name = profile.driver.lower()
    targets = (
        BUILT_IN
        if name in BUILT_IN
        else BUILT_IN | {each.name.lower(): each.value for each in entry_points(group=PLUG_INS)}
    )
    if name not in targets:
        raise SetupError(f"there is no driver {name!r}; choose from {', '.join(targets)}")
    try:
        driver = EntryPoint(name, targets[name], PLUG_INS).load()
    except (ImportError, AttributeError) as error:
        raise SetupError(f"the driver {name!r} cannot be loaded: {error}") from error
    try:
        return driver(profile)
    except InputError as error:
        raise SetupError(str(error)) from error
