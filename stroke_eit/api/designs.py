"""Comparing devices from Python."""

import os
from pathlib import Path

from stroke_eit import atomic
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.profile import Profile, load_profile
from stroke_eit.training.simulation.design.report import Design, designs, figure
from stroke_eit.training.simulation.devices import DEVICES, check_snr

MAX_PROFILES = 10
HEADS = 20, 5000

Device = Profile | str | os.PathLike[str]


def design(
    *profiles: Device | list[Device],
    snr_db: float = 60.0,
    plot: str | os.PathLike[str] | None = None,
    heads: int = 200,
) -> list[Design]:
    """The smallest bleed that an ideal observer could see with each device, and better injections for it.

    Parameters
    ----------
    profiles
        Up to ten, singly or in a list. Each is a `Profile`, the path of one, or "head" or "cap" for the
        shipped models' devices.
    snr_db
        The rms of a scan over that of its noise.
    plot
        A .png or .svg file to draw the figures in.
    heads
        How many heads of the population show how people differ. More is slower, and surer.

    Returns
    -------
    list of Design
        One for each profile, whose `smallest_ml[mode]` has the millilitres at each of `depths_mm`.

    Examples
    --------
    >>> belt, cap = design("head", "cap", snr_db=50)  # doctest: +SKIP
    >>> belt.smallest_ml["change"], belt.proposal.injections  # doctest: +SKIP
    """
    given = [one for each in profiles for one in (each if isinstance(each, list | tuple) else [each])]
    if not 1 <= len(given) <= MAX_PROFILES:
        raise InputError(f"give 1 to {MAX_PROFILES} profiles, not {len(given)}")
    if not HEADS[0] <= heads <= HEADS[1]:
        raise InputError(f"heads is from {HEADS[0]} to {HEADS[1]}, not {heads}")
    if plot and Path(plot).suffix.lower() not in (".png", ".svg"):
        raise InputError(f"{plot}: the name must end in .png or .svg")
    check_snr(snr_db)
    results = designs([_named(each, number) for number, each in enumerate(given, 1)], snr_db, heads)
    if plot:
        with atomic.whole_file(Path(plot)) as file:
            figure(results).savefig(file, format=Path(plot).suffix.lower()[1:], dpi=130)
    return results


def _named(device: Device, number: int) -> tuple[str, Profile]:
    if isinstance(device, Profile):
        return f"profile {number}", device
    name = os.fspath(device)
    return name, DEVICES[name] if name in DEVICES and not Path(name).is_file() else load_profile(name)
