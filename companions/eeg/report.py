"""Every measure of a recording. Amplitudes are in microvolts, and times in seconds from its start."""

from collections import Counter
from itertools import combinations
from typing import Any

import numpy as np

from stroke_eit.companions.eeg.bands import BANDS, Spectrum, delta_alpha_ratio, symmetry
from stroke_eit.companions.eeg.recording import MICROVOLT, Recording, Signals, Span
from stroke_eit.companions.eeg.spikes import find_events
from stroke_eit.companions.eeg.waves import cross_correlations, peaks, zero_crossing_hz
from stroke_eit.errors import InputError

MIN_SECONDS = 2.0  # one cycle of the slowest band

Row = dict[str, Any]


def report(recording: Recording, span: Span | None = None) -> Row:
    about = {
        "left_out": recording.left_out,
        "annotations": [
            {"seconds": onset, "duration": duration, "text": text}
            for onset, duration, text in recording.annotations
            if not span or span[0] <= onset <= (span[1] or np.inf)
        ],
    }
    if not recording.names and recording.annotations and not recording.left_out:
        return about
    recording.need_channels()
    chosen = recording.during(span) if span else recording
    if chosen.seconds < MIN_SECONDS and not span:
        raise InputError(f"it lasts {chosen.seconds:.3g} s, and the bands need {MIN_SECONDS:g} s")
    return {
        "hz": chosen.hz,
        "start": chosen.start,
        "duration": (chosen.volts.shape[1] - 1) / chosen.hz,
        "unit": "uV" if chosen.has_unit else "the file's own",
        "continuous": chosen.continuous,
        "amplitudes": [
            _amplitudes(chosen, *channel) for channel in zip(chosen.names, chosen.volts, strict=True)
        ],
        **(_filtered(chosen) if chosen.seconds >= MIN_SECONDS else {}),
        **about,
    }


def _amplitudes(recording: Recording, name: str, volts: Signals) -> Row:
    """Of the samples as they were recorded."""
    lowest, highest = int(volts.argmin()), int(volts.argmax())
    first, last, low, high = volts[[0, -1, lowest, highest]].astype(float) / MICROVOLT
    sizes = {
        "first": first,
        "last": last,
        "difference": last - first,
        "min": low,
        "max": high,
        "range": high - low,
    }
    return {
        "channel": name,
        **{key: _rounded(value) for key, value in sizes.items()},
        "mean": _rounded(volts.mean(dtype=float) / MICROVOLT),
        "min_at": round(recording.start + lowest / recording.hz, 4),
        "max_at": round(recording.start + highest / recording.hz, 4),
    }


def _filtered(recording: Recording) -> Row:
    names, powers, by_hertz, waves = [], [], [], []
    for name, volts in zip(recording.names, recording.volts, strict=True):
        spectrum = Spectrum(volts / np.float32(MICROVOLT), recording.hz)
        if np.ptp(volts) and spectrum.amplitudes.any():
            names.append(name)
            powers.append(spectrum.band_powers())
            by_hertz.append(spectrum.power_by_hertz())
            waves.append(spectrum.waves())
    if not names:
        raise InputError("every channel is flat in that span")
    events = [
        {
            "seconds": round(recording.start + event.seconds, 3),
            "channel": name,
            "kind": event.kind,
            "spikes": event.spikes,
            "height": _rounded(event.height),
            "duration": event.duration,
        }
        for name, wave in zip(names, waves, strict=True)
        for event in find_events(wave)
    ]
    index, signed = symmetry(np.array(by_hertz), names) or (None, None)
    return {
        "bands": [
            {
                "channel": name,
                **dict(zip(BANDS, map(_rounded, power), strict=True)),
                "delta_alpha_ratio": _rounded(delta_alpha_ratio(power)),
                "zero_crossing_hz": round(zero_crossing_hz(wave), 2),
            }
            for name, power, wave in zip(names, powers, waves, strict=True)
        ],
        "delta_alpha_ratio": _rounded(delta_alpha_ratio(np.array(powers))),
        "symmetry_index": index and round(index, 4),
        "right_minus_left": signed and round(signed, 4),
        "pairs": _pairs(names, np.array(waves)),
        "event_counts": Counter(event["kind"] for event in events),
        "events": sorted(events, key=lambda event: event["seconds"]),
    }


def _pairs(names: list[str], waves: Signals) -> list[Row]:
    correlations = cross_correlations(waves)
    highest, lags = peaks(correlations)
    return [
        {
            "first": names[i],
            "second": names[j],
            "correlation": round(float(correlations[len(correlations) // 2, i, j]), 3),
            "highest": round(float(highest[i, j]), 3),
            "lag": None if np.isnan(lags[i, j]) else round(float(lags[i, j]), 4),
        }
        for i, j in combinations(range(len(names)), 2)
    ]


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
