"""Signals with known answers, and spikes to add to a background."""

import edfio
import numpy as np

from stroke_eit.companions.eeg.bands import Spectrum
from stroke_eit.companions.eeg.reading import read_recording
from stroke_eit.companions.eeg.recording import MICROVOLT, EegRecording
from stroke_eit.companions.eeg.report import report
from stroke_eit.companions.eeg.spikes import find_events

TEN_TWENTY = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2".split()  # noqa: SIM905
BONN_HZ = 173.61
FINE = 8


def sine(hz, amplitude=1.0, seconds=20, rate=256, delay=0.0):
    return amplitude * np.sin(2 * np.pi * hz * (np.arange(round(seconds * rate)) / rate - delay) + 0.3)


def background(rng, seconds, rate=256, channels=1):
    """20 microvolts, falling with frequency, with an alpha rhythm."""
    count = round(seconds * rate)
    hz = np.fft.rfftfreq(count, 1 / rate)
    size = 1 / (2 + hz) + 0.25 * np.exp(-((hz - 10) ** 2))
    waves = np.fft.irfft(np.fft.rfft(rng.normal(size=(channels, count))) * size, count)
    return 20 * waves / waves.std()


def recording(microvolts, names=None, rate=256):
    volts = np.atleast_2d(microvolts * MICROVOLT).astype(np.float32)
    return EegRecording(volts, tuple(names or TEN_TWENTY[: len(volts)]), rate)


def write_edf(path, microvolts, names=TEN_TWENTY, rate=256, unit="uV", **header):
    is_bdf = path.suffix == ".bdf"
    signal, file = (edfio.BdfSignal, edfio.Bdf) if is_bdf else (edfio.EdfSignal, edfio.Edf)
    rows = zip(np.atleast_2d(microvolts), names, strict=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    file([signal(row, rate, label=name, physical_dimension=unit) for row, name in rows], **header).write(path)
    return path


def seizure(rng, seconds, rate=256):
    return background(rng, seconds, rate)[0] + sine(rng.uniform(3, 3.5), 150, seconds, rate)


def spike(times, apex, duration, rise=0.4, before=0.0, after=0.0):
    """Of height 1. `before` and `after` are the depths of further phases."""
    start, end = apex - rise * duration, apex + (1 - rise) * duration
    corners = [
        start - duration / 2,
        start - duration / 4,
        start,
        apex,
        end,
        end + duration / 3,
        end + duration,
    ]
    return np.interp(times, corners, [0, -before, 0, 1, 0, -after, 0])


def slow_wave(times, start, duration):
    return np.sin(np.pi * np.clip((times - start) / duration, 0, 1))


def sampled(shape, count, rate):
    """Each sample is the mean over its interval, as a recorder's filter would make it."""
    return shape((np.arange(count * FINE) - (FINE - 1) / 2) / (FINE * rate)).reshape(-1, FINE).mean(axis=1)


def events_in(microvolts, rate):
    return find_events(Spectrum(microvolts.astype(np.float32), rate).waves())


def reported(microvolts, rate):
    """The events that `measure` gives for one channel, which are those outside its artefacts."""
    return report(recording(microvolts, rate=rate))["events"]


def healthy_scalp(data, numbers):
    """(samples, rate) of the Bonn sets with eyes open and closed."""
    files = (
        data / "eeg_bonn" / f"{name}{number:03}.txt" for name in ("A_Z/Z", "B_O/O") for number in numbers
    )
    return [(read_recording(file).volts[0] / MICROVOLT, BONN_HZ) for file in files]


def spike_trial(backgrounds, heights=(4, 8), seed=0, events=reported):
    """The share of added spikes that are found, their count, and the events a minute with none added.

    They last 20 to 70 ms, have one to three phases and either sign, and come every 3 s or so. Heights
    are in standard deviations of the background's waves. A spike is found by an event within 50 ms.
    """
    rng, found, false, minutes = np.random.default_rng(seed), [], 0, 0
    for samples, rate in backgrounds:
        seconds, size = len(samples) / rate, Spectrum(samples.astype(np.float32), rate).waves().std()
        apexes = np.arange(1.5, seconds - 1.5, 3)
        apexes += rng.uniform(-1, 1, len(apexes))
        added = np.zeros(len(samples))
        for apex in apexes:
            phases = rng.permutation([(0, 0), (0, 1), (1, 1)])[0] * rng.uniform(0.1, 0.4, 2)
            form = rng.uniform(0.02, 0.07), rng.uniform(0.3, 0.5), *phases
            first = int((apex - 0.3) * rate)
            shape = sampled(lambda times: spike(times, apex - first / rate, *form), int(0.6 * rate), rate)  # noqa: B023
            added[first : first + len(shape)] += rng.choice([-1, 1]) * rng.uniform(*heights) * size * shape
        times = np.array([event["seconds"] for event in events(samples + added, rate)])
        found += [np.any(np.abs(times - apex) <= 0.05) for apex in apexes]
        false, minutes = false + len(events(samples, rate)), minutes + seconds / 60
    return float(np.mean(found)), len(found), false / minutes
