"""Spikes, polyspikes and spike-and-wave complexes in one channel's waves.

The background's rhythms are first predicted away. What is left is matched against peaks of many
durations; a spike is a brief one that stands out, and both rises and falls.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import irfft, rfft
from scipy.linalg import solve_toeplitz
from scipy.ndimage import maximum_filter1d

from stroke_eit.companions.eeg.artefacts import Artefacts
from stroke_eit.companions.eeg.bands import WAVE_HZ, Spectrum, below_mains
from stroke_eit.companions.eeg.recording import Signals

MAX_SPIKE_S = 0.08
DURATIONS_S = np.array([20, 30, 40, 50, 60, 70, 78, 100, 125, 160, 200]) / 1000
LONGER = 0.95  # a longer peak must fit clearly better than a brief one, since the background blurs both
SCREENED = [1, 3, 5]  # the durations that are tried at every sample
STANDS_OUT = 4.0  # standard deviations of the background's match
MIN_HEIGHT = 2.0  # standard deviations of the background
AFTER_SWING = 0.2  # of the height: between a spike of one phase and one of two
MIN_FLANK = 0.4  # of the other flank
MIN_RAISE = 0.25  # of the height, above the baseline
PHASES_S = 0.045  # nearer peaks are phases of one spike
RUN_S = 0.15  # nearer spikes form a polyspike
SLOW_WAVES_S = (0.2, 0.3, 0.45)
MIN_SLOW_WAVE = 0.5  # of the spike's height
BACKGROUND_S = 4
ORDER, FLOOR = 32, 0.005
REACH = round(0.32 * WAVE_HZ)
MARGIN = WAVE_HZ


@dataclass(frozen=True)
class SpikeEvent:
    kind: str
    """spike, polyspike, spike_and_wave or polyspike_and_wave."""
    seconds: float
    """Of the first spike's apex."""
    spikes: int
    height: float
    """The largest spike's, with its sign, in the unit of the waves."""
    duration: float
    """The largest spike's."""


def _peaks() -> Signals:
    """Triangles of height 1 with a slight after-swing, as they come through the filter against mains."""
    fine = np.arange(-10 * REACH - 4.5, 10 * REACH + 5) / (10 * WAVE_HZ)
    corners = [-0.5, 0, 0.5, 0.8, 1.5], [0, 1, 0, -AFTER_SWING, 0]
    triangles = np.interp(fine / DURATIONS_S[:, None], *corners).astype(np.float32)
    spectrum = Spectrum(triangles, 10 * WAVE_HZ)
    shapes = spectrum.filtered(below_mains(spectrum.hz))
    return shapes - shapes[:, :1]


PEAKS = _peaks()


def events_outside(artefacts: Artefacts, waves: Signals) -> list[tuple[int, SpikeEvent]]:
    """Each with the index of its channel."""
    events = ((channel, event) for channel, wave in enumerate(waves) for event in find_events(wave))
    return [(channel, event) for channel, event in events if not artefacts.covers(channel, event.seconds)]


def find_events(wave: Signals) -> list[SpikeEvent]:
    if not (size := wave.std()):
        return []
    padded = np.pad(wave / size, MARGIN, "reflect", reflect_type="odd")
    apexes, heights, durations = _spikes(padded)
    events = []
    for run in np.split(np.arange(len(apexes)), np.flatnonzero(np.diff(apexes) > RUN_S * WAVE_HZ) + 1):
        if len(run):
            main = run[np.abs(heights[run]).argmax()]
            alike = run[heights[run] / heights[main] > 0.5]
            end = apexes[alike[-1]] + round(durations[alike[-1]] * WAVE_HZ / 2)
            slow = _slow_wave(padded[end : end + MARGIN] / heights[main])
            kind = "poly" * (len(alike) > 1) + "spike" + "_and_wave" * (slow >= MIN_SLOW_WAVE)
            seconds = float(apexes[alike[0]] - MARGIN + 0.5) / WAVE_HZ
            events.append(
                SpikeEvent(kind, seconds, len(alike), float(heights[main] * size), float(durations[main]))
            )
    return events


def _spikes(wave: Signals) -> tuple[NDArray[np.intp], Signals, NDArray[np.float64]]:
    """Each one's apex, height and duration."""
    filters, gains = _matched_filters(wave)
    matches = [np.abs(np.correlate(wave, filters[index], "same")) for index in SCREENED]
    score = np.maximum.reduce([match / _background(match) for match in matches])
    apexes = np.flatnonzero(score[MARGIN:-MARGIN] > STANDS_OUT) + MARGIN
    apexes = apexes[score[apexes] >= _around(score, apexes, 1).max(axis=1)]
    fits = _around(wave, apexes, filters.shape[1] // 2) @ filters.T
    best = (np.abs(fits) * np.where(DURATIONS_S < MAX_SPIKE_S, 1, LONGER)).argmax(axis=1)
    heights, durations = fits[np.arange(len(best)), best] / gains[best], DURATIONS_S[best]
    shape = _around(wave, apexes, REACH) / heights[:, None]
    half = round(MAX_SPIKE_S * WAVE_HZ / 2)
    top = shape[:, REACH - 1 : REACH + 2].max(axis=1)
    rise, fall = (top - shape[:, start : start + half + 1].min(axis=1) for start in (REACH - half, REACH))
    # An electrode's pop only rises, and the trough between two spikes does not leave the baseline.
    both_ways = np.minimum(rise, fall) >= MIN_FLANK * np.maximum(rise, fall)
    raised = top - np.median(shape, axis=1) >= MIN_RAISE
    tall = np.abs(heights) >= MIN_HEIGHT * _background(np.abs(wave))[apexes]
    kept = (durations < MAX_SPIKE_S) & both_ways & raised & tall
    sizes = np.zeros_like(wave)
    sizes[apexes[kept]] = np.abs(heights[kept])
    kept &= sizes[apexes] >= _around(sizes, apexes, round(PHASES_S * WAVE_HZ)).max(axis=1)
    return apexes[kept], heights[kept], durations[kept]


def _matched_filters(wave: Signals) -> tuple[Signals, Signals]:
    """For each duration, the filter that best tells that peak from this background, and its gain for it."""
    seconds = sliding_window_view(wave, WAVE_HZ)[:: max(WAVE_HZ // 2, len(wave) // 600)]
    power = np.abs(rfft(seconds * np.hanning(WAVE_HZ), 2 * WAVE_HZ)) ** 2
    # The median second, so that the spikes themselves are not taken for background.
    covariance = irfft(np.median(power, axis=0) + 1e-12)[: ORDER + 1]
    covariance[0] *= 1 + FLOOR  # or the empty band above the mains filter would count for everything
    whitening = np.append(1, -solve_toeplitz(covariance[:-1], covariance[1:]))
    whitened = np.array([np.convolve(peak, whitening) for peak in PEAKS])
    gains = np.linalg.norm(whitened, axis=1)
    filters = np.array([np.convolve(peak, whitening[::-1]) for peak in whitened]) / gains[:, None]
    return filters.astype(np.float32), gains.astype(np.float32)


def _background(sizes: Signals) -> Signals:
    """At each sample, the standard deviation that the median size nearby implies. Spikes hardly move it."""
    block = min(BACKGROUND_S * WAVE_HZ, len(sizes))
    blocks = sliding_window_view(sizes, block)[:: block // 2, ::2]
    medians = np.sort(blocks, axis=1)[:, blocks.shape[1] // 2]
    # Each half block takes the livelier of the two blocks that it lies in.
    halves = maximum_filter1d(np.pad(medians, (0, 2), "edge"), 2)
    return np.repeat(np.maximum(halves / 0.6745, 1e-3), block // 2)[: len(sizes)]


def _around(values: Signals, centres: NDArray[np.intp], reach: int) -> Signals:
    return sliding_window_view(values, 2 * reach + 1)[centres - reach]


def _slow_wave(after: Signals) -> float:
    """The height of the hump that follows, above the line between its ends."""
    humps = (after[: round(seconds * WAVE_HZ)] for seconds in SLOW_WAVES_S)
    return max(float(hump @ _hump_filter(len(hump))) for hump in humps)


@cache
def _hump_filter(count: int) -> NDArray[np.float64]:
    hump = np.sin(np.linspace(0, np.pi, count))
    return (hump - hump.mean()) / (count * hump.var())
