"""Every measure of a recording. Amplitudes are in microvolts, and times in seconds from its start."""

from collections import Counter
from dataclasses import replace
from itertools import combinations, compress
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stroke_eit.companions.eeg.artefacts import Artefacts, bridged, find_artefacts
from stroke_eit.companions.eeg.bands import BANDS, Spectrum, delta_alpha_ratio, symmetry
from stroke_eit.companions.eeg.recording import MICROVOLT, EegRecording, Signals, Span
from stroke_eit.companions.eeg.spikes import events_outside
from stroke_eit.companions.eeg.waves import cross_correlations, peaks, zero_crossing_hz
from stroke_eit.errors import InputError

MIN_SECONDS = 2.0  # one cycle of the slowest band
TOGETHER_S = 0.1  # events of different channels that follow each other so closely are one discharge

Row = dict[str, Any]


def report(recording: EegRecording, span: Span | None = None) -> Row:
    """The fields of `measure eeg --json`, for the whole recording or a `span` of (start, end) seconds.

    Raises `InputError` if the recording states no rate, or has no EEG in that span. Example:

        report(read_recording(Path("night.edf")), (120, 150))["delta_alpha_ratio"]
    """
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


def _amplitudes(recording: EegRecording, name: str, volts: Signals) -> Row:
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


def _filtered(recording: EegRecording) -> Row:
    if not (live := np.ptp(recording.volts, axis=1) > 0).all():
        if not live.any():
            raise InputError("every channel is flat in that span")
        recording = replace(
            recording, volts=recording.volts[live], names=tuple(compress(recording.names, live))
        )
    spectra = (Spectrum(volts / np.float32(MICROVOLT), recording.hz) for volts in recording.volts)
    powers, by_hertz, waves = map(
        np.array,
        zip(*((each.band_powers(), each.power_by_hertz(), each.waves()) for each in spectra), strict=True),
    )
    artefacts = find_artefacts(recording, waves)
    events = _events(recording, waves, artefacts)
    crossings = [round(zero_crossing_hz(wave), 2) for wave in waves]
    clean_seconds = recording.seconds * (1 - artefacts.marked.mean(axis=1))
    usable = (clean_seconds >= MIN_SECONDS) & (powers.sum(axis=1) > 0)
    for index in np.flatnonzero(usable & artefacts.marked.any(axis=1)):
        samples, share = bridged(
            recording.volts[index] / np.float32(MICROVOLT), recording.hz, artefacts.marked[index]
        )
        clean = Spectrum(samples, recording.hz)
        powers[index], by_hertz[index] = clean.band_powers() / share, clean.power_by_hertz() / share
        waves[index] = clean.waves()
    contrast, signed = symmetry(by_hertz[usable], list(compress(recording.names, usable))) or (None, None)
    return {
        "bands": [
            {
                "channel": name,
                **_bands(power if known else None),
                "zero_crossing_hz": hz,
                "clean_seconds": round(seconds, 1),
            }
            for name, power, known, hz, seconds in zip(
                recording.names, powers, usable, crossings, clean_seconds.tolist(), strict=True
            )
        ],
        **_bands(powers[usable].mean(axis=0) if usable.any() else None),
        "symmetry_index": contrast and round(contrast, 4),
        "right_minus_left": signed and round(signed, 4),
        "pairs": _pairs(list(recording.names), waves),
        **_artefacts(recording, artefacts),
        "discharges": int(
            np.sum(np.diff([event["seconds"] for event in events], prepend=-np.inf) > TOGETHER_S)
        ),
        "event_counts": Counter(event["kind"] for event in events),
        "busiest_channels": dict(Counter(event["channel"] for event in events).most_common(5)),
        "events": events,
    }


def _bands(powers: NDArray[np.float64] | None) -> Row:
    if powers is None:
        return dict.fromkeys([*BANDS, "delta_alpha_ratio"])
    ratio = _rounded(delta_alpha_ratio(powers))
    return dict(zip(BANDS, map(_rounded, powers), strict=True), delta_alpha_ratio=ratio)


def _events(recording: EegRecording, waves: Signals, artefacts: Artefacts) -> list[Row]:
    events = [
        {
            "seconds": round(recording.start + event.seconds, 3),
            "channel": recording.names[channel],
            "kind": event.kind,
            "spikes": event.spikes,
            "height": _rounded(event.height),
            "duration": event.duration,
        }
        for channel, event in events_outside(artefacts, waves)
    ]
    return sorted(events, key=itemgetter("seconds"))


def _artefacts(recording: EegRecording, artefacts: Artefacts) -> Row:
    rows: list[Row] = [
        {
            "seconds": round(recording.start + start, 1),
            "duration": round(duration, 1),
            "kind": kind,
            "channels": list(compress(recording.names, touched)),
        }
        for start, duration, kind, touched in artefacts.spans()
    ]
    return {
        "artefact_share": round(float(artefacts.marked.mean()), 3),
        "artefact_counts": Counter(row["kind"] for row in rows),
        "artefacts": sorted(rows, key=itemgetter("seconds")),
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
