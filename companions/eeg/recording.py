"""A recording's EEG channels in volts, chosen from whatever else its file holds."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from stroke_eit.companions.eeg.electrodes import NOT_EEG, standard_name, standard_names
from stroke_eit.errors import InputError

MICROVOLT = 1e-6
VOLTS = {"v": 1.0, "mv": 1e-3, "uv": MICROVOLT, "nv": 1e-9}
MIN_HZ, MAX_HZ = 64, 50_000
MAX_SAMPLES = 500_000_000  # over all channels: a day of 19 channels at 256 Hz is 420 million

Signals = NDArray[np.floating]
Span = tuple[float, float | None]


@dataclass(frozen=True)
class Channel:
    """As its file describes it."""

    label: str
    unit: str
    """Empty if the file does not say."""
    hz: float | None
    load: Callable[[], NDArray[np.floating]]


@dataclass(frozen=True, eq=False)
class EegRecording:
    """The EEG channels of one file, from `read_recording`, under their 10-10 names where they have one."""

    volts: Signals
    """(channels, samples). Numbers of no stated unit are held as if they were microvolts."""
    names: tuple[str, ...]
    stated_hz: float | None
    has_unit: bool = True
    start: float = 0.0
    continuous: bool = True
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The reason for each other channel."""
    annotations: Sequence[tuple[float, float | None, str]] = ()

    @property
    def hz(self) -> float:
        if self.stated_hz is None:
            raise InputError("it does not state its sampling rate: give --rate")
        return self.stated_hz

    @property
    def seconds(self) -> float:
        return self.volts.shape[1] / self.hz

    def need_channels(self) -> None:
        if not self.names:
            reasons = "; ".join(f"{name} {why}" for name, why in list(self.left_out.items())[:4])
            raise InputError(f"it has no EEG channel ({reasons or 'it holds no signals at all'})")

    def during(self, span: Span) -> "EegRecording":
        """From the sample at the span's start to the one at its end, both included."""
        first, last = round(span[0] * self.hz), None if span[1] is None else round(span[1] * self.hz) + 1
        if first >= self.volts.shape[1] - 1:
            raise InputError(f"it ends at {self.seconds:g} s, before the span starts")
        return replace(self, volts=self.volts[:, first:last], start=first / self.hz)


def volts_per(unit: str) -> float | None:
    short = normalize("NFKC", unit).replace(" ", "").lower().replace("milli", "m").replace("nano", "n")
    short = re.sub("\N{GREEK SMALL LETTER MU}|micro", "u", short)
    return VOLTS.get(re.sub("olts?$", "", short))


def assemble(channels: Sequence[Channel], wanted: Sequence[str], unit: str | None) -> EegRecording:
    """`unit` is for channels that state none."""
    chosen, left_out = choose(channels, wanted)
    names: list[str] = []
    volts = np.empty((1, 0), np.float32)
    for index, name in chosen.items():
        channel = channels[index]
        values = channel.load()
        if len(values) * len(chosen) > MAX_SAMPLES:
            raise InputError(f"it has over {MAX_SAMPLES:,} samples: choose fewer channels with --channels")
        if not len(values) or np.ptp(values) == 0:
            left_out[channel.label] = "is flat"
        else:
            volts = volts if names else np.empty((len(chosen), len(values)), np.float32)
            volts[len(names)] = in_volts(values, channel.unit or unit)
            names.append(name)
    return EegRecording(
        volts[: len(names) or 1],
        tuple(names),
        channels[next(iter(chosen))].hz if chosen else None,
        has_unit=all(channels[index].unit or unit for index in chosen),
        left_out=left_out,
    )


def in_volts(values: NDArray[np.floating], unit: str | None) -> Signals:
    scale = volts_per(unit or "") or MICROVOLT
    if not np.abs(values).max() * scale < 1e3:
        raise InputError("it holds values of over 1,000 volts, so its unit or its numbers are wrong")
    return (values * scale).astype(np.float32)


def counts_up(column: NDArray[np.number], whole: bool = True) -> bool:
    """No EEG rises all the way, nor for a while in equal steps."""
    steps = np.diff(column.astype(float, copy=False))
    return len(steps) > 20 and steps.min() > 0 and (whole or bool(np.allclose(steps, steps[0])))


def choose(channels: Sequence[Channel], wanted: Sequence[str]) -> tuple[dict[int, str], dict[str, str]]:
    """The name of each EEG channel by its index, and why each other one is left out."""
    standard = standard_names([channel.label for channel in channels])
    kept, left_out = dict(enumerate(channels)), {}

    def keep(test: Callable[[int, Channel], object], otherwise: str) -> None:
        for index in [index for index, channel in kept.items() if not test(index, channel)]:
            left_out[kept.pop(index).label] = otherwise

    if wanted:
        asked = {index for name in wanted for index in _named(name, channels, standard)}
        kept = {index: channel for index, channel in kept.items() if index in asked}
    else:
        keep(lambda _, channel: not NOT_EEG.search(channel.label.replace("_", " ")), "is not EEG")
        known = {i for i, channel in kept.items() if standard[i] or channel.label.upper().startswith("EEG")}
        if len(known) >= len(kept) / 2:
            keep(lambda index, _: index in known, "names no scalp electrode")
    any_unit = any(channel.unit for channel in kept.values())
    keep(lambda _, channel: volts_per(channel.unit) or not any_unit, "is not in volts")
    keep(lambda _, each: each.hz is None or MIN_HZ <= each.hz <= MAX_HZ, f"is not at {MIN_HZ} to {MAX_HZ} Hz")
    for hz, _ in Counter(channel.hz for channel in kept.values()).most_common(1):
        keep(lambda _, channel, hz=hz: channel.hz == hz, "has another sampling rate")  # type: ignore[misc]
    names, seen = {}, Counter[str]()
    for index, channel in kept.items():
        seen[name := standard[index] or _plain(channel.label)] += 1
        names[index] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names, left_out


def _plain(label: str) -> str:
    """A numbered cap's C3 must not be taken for the 10-20 electrode."""
    return f"#{label}" if standard_name(label) else label


def _named(name: str, channels: Sequence[Channel], standard: Sequence[str | None]) -> list[int]:
    found = [
        index
        for index, channel in enumerate(channels)
        if name.casefold() == channel.label.casefold() or (standard_name(name) or "") == standard[index]
    ]
    if not found:
        raise InputError(f"it has no channel {name!r}, only {', '.join(each.label for each in channels)}")
    return found
