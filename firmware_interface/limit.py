"""The IEC 60601-1 patient auxiliary current for a type BF applied part in normal condition."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stroke_eit.errors import CurrentLimitError
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Subject

DIRECT_AMPERES = 10e-6
ROUNDING = 1e-6
"""A current at the limit may be this much over it, relatively, once it is a 32-bit float."""


def limit_amperes_rms(hz: ArrayLike) -> NDArray[np.float64]:
    """100 uA up to 1 kHz, then rising with frequency to 10 mA. An unstated frequency counts as direct."""
    hz = np.asarray(hz, float)
    return np.where(hz > 0.1, np.clip(100e-6 * hz / 1e3, 100e-6, 10e-3), DIRECT_AMPERES)


def share_of_limit(pattern: Pattern, amperes_rms: ArrayLike) -> NDArray[np.float64]:
    """(channels,): all the current that enters the body in each channel's injection, over the limit."""
    entering = np.abs(pattern.drives).sum(axis=1)[pattern.injection] / 2
    return entering * np.abs(amperes_rms) / limit_amperes_rms(pattern.hz)


def check_current(pattern: Pattern, amperes_rms: ArrayLike, subject: Subject, remedy: str) -> None:
    """Refuse a current over the patient limit, unless the subject is declared to be a phantom.

    Parameters
    ----------
    pattern
        The injections and their frequencies.
    amperes_rms
        The current through the most strongly driven electrode: one value, or one per channel.
    subject
        The profile's `subject`.
    remedy
        How the user can lower the current, for the message.

    Raises
    ------
    CurrentLimitError

    Examples
    --------
    >>> check_current(Pattern.skip(16, hz=[10_000]), 0.001, "person", "lower amperes_rms")
    """
    shares = share_of_limit(pattern, amperes_rms)
    worst = shares.argmax()
    if subject == "phantom" or shares[worst] <= 1 + ROUNDING:
        return
    hz = pattern.hz[worst]
    limit_ma = 1e3 * limit_amperes_rms(hz)
    raise CurrentLimitError(
        f"{shares[worst] * limit_ma:.4g} mA rms at {f'{hz:g} Hz' if hz else 'an unstated frequency'} is over "
        f'the patient limit of {limit_ma:.4g} mA rms: {remedy}. Only subject = "phantom" in the profile '
        "lifts it, and never for a head model"
    )
