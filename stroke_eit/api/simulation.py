"""Simulating a recording from Python."""

import math
import os
import re
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from stroke_eit.edge.models import DEFAULT_MODEL
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import write
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile, load_profile
from stroke_eit.training.simulation.anatomy.head import Head
from stroke_eit.training.simulation.devices import (
    DEVICES,
    AnyHead,
    check_snr,
    misplaced,
    pattern_of,
    places_on,
)
from stroke_eit.training.simulation.head.lesions import Lesion
from stroke_eit.training.simulation.head.population import draw_head
from stroke_eit.training.simulation.recordings import Scene, Simulation

FRAMES = 16
Place = str | tuple[float, Sequence[float]]


def simulate(
    out: str | os.PathLike[str] | None = None,
    *,
    model: str | Path | None = None,
    profile: Profile | str | os.PathLike[str] | None = None,
    head: int | str | os.PathLike[str] | Head = 0,
    bleed: Place | None = None,
    ischemia: Place | None = None,
    displacing: bool = False,
    hz: Sequence[float] = (),
    snr_db: float | None = None,
    frames: int | None = None,
    hours: float | None = None,
    rate: float | None = None,
    onset_hours: float | None = None,
    growth_hours: float | None = None,
    seed: int = 0,
) -> Simulation:
    """Simulate what a device would record from a head.

    Parameters
    ----------
    out
        A new file, in any format that `write` takes. With None, nothing is written.
    model, profile
        The device: that of the model "head" (the default) or "cap", or else a profile's.
    head
        A number, for a head of the population, which also fixes its tissues and how it wears the electrodes.
        Or a `Head`, or a file that `Head.load` reads.
    bleed, ischemia
        Millilitres at a centre in the head frame, in mm: "30@-25,10,5" or `(30, (-25, 10, 5))`.
    displacing
        Whether the bleed also drives out half its volume of CSF.
    hz
        Frequencies, in place of the device's. A device that states none works at 2 kHz.
    snr_db
        A frame's rms over that of its noise: 60 for a scan, and 45 for a night.
    frames, hours
        Either a still scan of that many frames (16), or a night with drift and movement.
    rate
        Frames a second: the profile's, but 1 for a night if the profile has the default.
    onset_hours, growth_hours
        When a night's lesion starts (half way), and how long it grows (an hour, or a third of the night).
    seed
        Of the noise, and of a night's course. A baseline needs the same head and another seed.

    Returns
    -------
    Simulation
        The frames, which can be gone through more than once.

    Examples
    --------
    >>> before = simulate(head=3, seed=1)
    >>> after = simulate(head=3, seed=2, bleed="30@-25,10,5")
    >>> stroke_eit.classify(after, reference=before).verdict  # doctest: +SKIP
    'bleed'
    """
    if model is not None and profile is not None:
        raise InputError("give either a model or a profile")
    if frames is not None and hours is not None:
        raise InputError("give either frames or hours")
    if hours is None and (onset_hours, growth_hours) != (None, None):
        raise InputError("a lesion grows only in a night: give hours too")
    for name, value in {"frames": frames, "hours": hours, "rate": rate, "growth_hours": growth_hours}.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name} must be over 0, not {value:g}")
    if not all(1 <= each <= 1e8 for each in hz):
        raise InputError("each frequency is from 1 Hz to 100 MHz")
    snr_db = (60.0 if hours is None else 45.0) if snr_db is None else snr_db
    check_snr(snr_db)
    given = {"displacing" if displacing else "bleed": bleed, "ischemia": ischemia}
    lesions = [_lesion(kind, place) for kind, place in given.items() if place is not None]

    device = load_profile(profile) if isinstance(profile, str | os.PathLike) else profile
    device = device or _device_of(model or DEFAULT_MODEL)
    pattern, usual = pattern_of(replace(device, hz=tuple(hz) or device.hz)), device.frames_per_second
    rate = rate or (1.0 if hours and usual == Profile().frames_per_second else usual)
    scene = Scene(
        *_wearing(head, pattern), pattern, lesions, device.amperes_rms, snr_db, rate, _natural(seed)
    )
    if hours is None:
        simulation = scene.scan(frames or FRAMES)
    elif not 0 <= (onset := hours / 2 if onset_hours is None else onset_hours) < hours:
        raise InputError(f"the lesion must start within the night's {hours:g} hours, not at {onset:g}")
    else:
        simulation = scene.night(hours, onset, growth_hours or min(1, hours / 3))
    if out is not None:
        write(out, simulation)
    return simulation


def _lesion(kind: str, place: Place) -> Lesion:
    parts = re.fullmatch(r"(.+?)\s*(?:ml)?\s*@(.+)", place, re.IGNORECASE) if isinstance(place, str) else None
    given: Any = (parts[1], parts[2].split(",")) if parts else place
    try:
        ml, centre = given
        volume, (x, y, z) = float(ml), np.asarray_chkfinite(centre, float).tolist()
    except (TypeError, ValueError) as error:
        raise InputError(f"a lesion is ML@X,Y,Z, such as 30@-25,10,5; not {place!r}") from error
    return Lesion(kind, volume, (x, y, z))


def _natural(seed: Any) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"a seed is a whole number from 0, not {seed}")
    return int(seed)


def _wearing(head: Any, pattern: Pattern) -> tuple[AnyHead, np.ndarray]:
    if isinstance(head, str) and re.fullmatch(r"[-+]?\d{1,30}", head):
        head = int(head)
    if isinstance(head, str | os.PathLike):
        head = Head.load(head)
    if isinstance(head, Head):
        head = head.in_head_frame()
        return head, places_on(head, pattern)
    drawn = draw_head(_natural(head))
    return drawn, misplaced(drawn, places_on(drawn, pattern), np.random.default_rng([head, 1]))


def _device_of(model: str | Path) -> Profile:
    if model in DEVICES:
        return DEVICES[str(model)]
    raise InputError(
        f"the model {model} is not for a known device: choose {' or '.join(DEVICES)}, or give a profile"
    )
