"""What the models see: windows of 256 samples, and stretches of eight windows, one channel at a time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import dct, idct

from stroke_eit.companions.declaration import Probabilities, Rows
from stroke_eit.companions.eeg.bands import below_mains
from stroke_eit.companions.eeg.recording import MICROVOLT, EegRecording, Signals
from stroke_eit.errors import InputError

WINDOW, HZ = 256, 128
WINDOW_S = WINDOW / HZ
STRETCH = 8
MIN_WINDOWS = 2
TOO_BRIEF = f"a channel has less than {STRETCH * WINDOW_S:g} s of signal"


def conditions(recording: EegRecording) -> str:
    missing = ["--rate"] * (recording.stated_hz is None) + ["--unit"] * (not recording.has_unit)
    return f"text that was read without {' or '.join(missing)}" if missing else "of a known rate and unit"


def advice(conditions: str) -> str:
    if not conditions.startswith("text"):
        return ""
    return f"It takes only {conditions}. To classify EDF files too, train it with both --rate and --unit."


def doubt(recording: EegRecording) -> str:
    return TOO_BRIEF * (recording.volts.shape[1] < STRETCH * window_length(recording.stated_hz))


def window_length(hz: float | None) -> int:
    """In the recording's own samples. Those of an unknown rate are taken as they come."""
    return round(WINDOW_S * (hz or HZ))


def resampled(frames: Signals) -> Rows:
    """(..., any length) volts to (..., 256) microvolts, less the mean and the mains."""
    amplitudes = dct(frames - frames[..., :1], norm="forward")[..., :WINDOW]
    hz = np.arange(amplitudes.shape[-1], dtype=np.float32) / (2 * WINDOW_S)
    return idct(amplitudes * (below_mains(hz) * (hz > 0) / MICROVOLT), n=WINDOW, norm="forward")


def starts(recording: EegRecording) -> NDArray[np.intp]:
    """Windows lie end to end, and overlap only to reach the last sample or to fill one stretch."""
    recording.need_channels()
    count, length = recording.volts.shape[1], window_length(recording.stated_hz)
    if count < MIN_WINDOWS * length:
        raise InputError(f"it has {count} samples, and the models need {MIN_WINDOWS * length}")
    return np.linspace(0, count - length, max(round(count / length), STRETCH)).round().astype(np.intp)


def windows(recording: EegRecording) -> Rows:
    """(channels, windows, 256)."""
    first, length = starts(recording), window_length(recording.stated_hz)
    return np.array([resampled(sliding_window_view(volts, length)[first]) for volts in recording.volts])


def stretches(cut: Rows) -> NDArray[np.intp]:
    """(stretches, 8): indices into all the channels' windows. They overlap by half, so nothing is split.

    A stretch in which an electrode gave nothing for a whole window is left out.
    """
    channels, count, _ = cut.shape
    first = np.linspace(0, count - STRETCH, -(-2 * count // STRETCH) - 1).round().astype(np.intp)
    indices = (count * np.arange(channels)[:, None] + first).reshape(-1, 1) + np.arange(STRETCH)
    alive = indices[cut.any(axis=-1).ravel()[indices].all(axis=1)]
    if not len(alive):
        raise InputError(f"no channel goes {STRETCH * WINDOW_S:g} s without a flat {WINDOW_S:g} s")
    return alive


def network_rows(recording: EegRecording) -> Rows:
    """Each stretch's windows in turn."""
    cut = windows(recording)
    return cut.reshape(-1, WINDOW)[stretches(cut).ravel()]


def network_examples(recording: EegRecording) -> Rows:
    """Each window once."""
    cut = windows(recording)
    return cut.reshape(-1, WINDOW)[np.unique(stretches(cut))]


def as_probabilities(outputs: Rows) -> Probabilities:
    """The network's outputs are linear, so they can stray outside 0 to 1."""
    positive = np.maximum(outputs, 1e-4)
    return positive / positive.sum(axis=-1, keepdims=True)


def network_by_stretch(outputs: Rows, classes: int) -> Probabilities:
    return as_probabilities(outputs).reshape(-1, STRETCH, classes).mean(axis=1)


def by_stretch(outputs: Rows, classes: int) -> Probabilities:
    return outputs
