"""The profile that makes bare values reciprocal, sought among the usual patterns on a ring."""

import json
from collections.abc import Iterator
from itertools import product
from typing import Any

import msgspec
import numpy as np

from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.disc import uniform_ohms
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.scans.quality.electrodes import misfit
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.vectors import Values, frames_of_array, ring_channels
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Profile

ELECTRODES = range(6, 65)
MAX_MISFIT = 0.15
"""Measured tanks reach 7%. A wrong order that also looks like a disc gives more than this."""
MIN_LIKENESS = 0.6
FINALISTS = 4

Keys = dict[str, Any]


class Suggestion(msgspec.Struct):
    profile: Keys
    reciprocity_misfit: float
    """As a share of the frame's rms."""
    frames: int

    def toml(self) -> str:
        return "\n".join(f"{key} = {json.dumps(value)}" for key, value in self.profile.items())


def suggest_profile(values: Values) -> Suggestion | None:
    """None if no usual order fits.

    Reciprocity alone cannot tell the sign, and some orders are equally reciprocal. So the orders are ranked
    by how like a uniform disc they make the first frame, and the best that is also reciprocal is taken.
    """
    ranked = sorted(_readings(values), key=lambda reading: -abs(reading[0]))
    for likeness, keys, frame in ranked[:FINALISTS]:
        try:
            channels = usable(frame.pattern)
        except BadSignal:
            continue
        left = misfit(channels.pattern, channels.take(frame.ohms))
        if abs(likeness) >= MIN_LIKENESS and left <= MAX_MISFIT:
            return _suggestion({"vectors": "plain" if likeness > 0 else "pyeit"} | keys, values, left)
    return None


def _suggestion(keys: Keys, values: Values, left: float) -> Suggestion:
    try:
        next(frames_of_array(values, Profile(**keys), stacked=True))
    except InputError:  # its frames come in unlike pairs
        keys = keys | {"values": "real-imag"}
    numbers = Profile(**keys).pattern().channels * (2 if "values" in keys else 1)
    return Suggestion(keys, round(float(left), 4), values.size // numbers)


def _readings(values: Values) -> Iterator[tuple[float, Keys, Frame]]:
    """Each way to read the first frame, and how its undriven channels correlate with a uniform disc's."""
    for keys in _usual(values):
        trial: Keys = {"vectors": "plain", "values": "real"} | keys
        try:
            frame = next(frames_of_array(values, Profile(**trial), stacked=True))
        except InputError:
            continue
        kept = np.isfinite(frame.volts) & ~frame.pattern.senses_driven
        if kept.sum() > 1 and (largest := np.abs(frame.volts.real[kept]).max()) > 0:
            pattern, volts = frame.pattern.select(kept), frame.volts.real[kept] / largest
            with np.errstate(all="ignore"):
                likeness = np.nan_to_num(np.corrcoef(volts, uniform_ohms(pattern))[0, 1])
            yield float(likeness), keys, Frame(pattern, volts, 1.0)


def _usual(values: Values) -> Iterator[Keys]:
    """The keys of each usual pattern whose frames could fill the array, with defaults left out."""
    lengths = [*values.shape, values.size] if values.size < 5000 else values.shape
    for electrodes, driven, paired in product(ELECTRODES, (False, True), (False, True)):
        for skip in range(electrodes // 2):
            for sense_skip in {skip, 0}:
                numbers = ring_channels(electrodes, skip, sense_skip, driven) * (1 + paired)
                if numbers not in lengths and (paired or values.size % numbers or values.size != len(values)):
                    continue
                for order in (None, "rotating"):
                    optional = {
                        "order": order,
                        "driven_channels": driven,
                        "values": "real-imag" if paired else None,
                    }
                    keys: Keys = {"electrodes": electrodes, "skip": skip, "sense_skip": sense_skip}
                    yield keys | {key: value for key, value in optional.items() if value}
