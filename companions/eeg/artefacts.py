"""What in a recording is not the brain's: the eyes, muscle, movement, and electrodes that give nothing.

Everything is judged in blocks of a tenth of a second, against the channel's own usual size.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from stroke_eit.arrays import Mask
from stroke_eit.companions.eeg.bands import WAVE_HZ
from stroke_eit.companions.eeg.recording import EegRecording, Signals

BLOCK_S = 0.1
BLOCK = round(BLOCK_S * WAVE_HZ)
FOREHEAD, FRONTAL = re.compile(r"Fp[12z]\b"), re.compile(r"(Fp|AF|F|N)(\d+|z)\b")
EYE_SIZE = 4.0  # standard deviations of the forehead's slow waves
EYE_FALL = 1.5  # from the forehead to every electrode behind the frontal row
EYE_BEND = 0.07  # the second difference, over the height; the spike of a spike-and-wave is sharper
MUSCLE_SIZE = 1.8  # times the usual size of the fast waves
MUSCLE_HZ = 24  # the frequency of the slope; runs of spikes, and most seizures, are slower
MUSCLE_BLOCKS = 7  # most of which must be raised
WIDESPREAD = 1 / 4  # of the channels: muscle in so many is in all
MOVEMENT_SIZE, MOVEMENT_UV = 6.0, 100
FLAT_BLOCKS = 5


@dataclass(frozen=True, eq=False)
class Artefacts:
    kinds: dict[str, Mask]
    """(channels, blocks) for each of eye, muscle, movement and flat."""

    @cached_property
    def marked(self) -> Mask:
        return np.logical_or.reduce(list(self.kinds.values()))

    def covers(self, channel: int, seconds: float) -> bool:
        return bool(self.marked[channel, min(int(seconds / BLOCK_S), self.marked.shape[1] - 1)])

    def spans(self) -> Iterator[tuple[float, float, str, Mask]]:
        """Each one's start and duration in seconds, its kind, and the channels that it touches."""
        for kind, marked in self.kinds.items():
            for (run,) in ndimage.find_objects(ndimage.label(marked.any(axis=0))[0]):
                channels = np.asarray(marked[:, run].any(axis=1))
                yield run.start * BLOCK_S, (run.stop - run.start) * BLOCK_S, kind, channels


def find_artefacts(recording: EegRecording, waves: Signals) -> Artefacts:
    """`waves` are the recording's, in microvolts at `WAVE_HZ`."""
    slow = _blocks(waves).mean(axis=2)
    flat = np.array([_flat(volts, recording.hz, slow.shape[1]) for volts in recording.volts])
    live = ~flat | flat.all(axis=1, keepdims=True)
    muscle = np.array([_muscle(*channel) for channel in zip(waves, live, strict=True)])
    if len(waves) > 1 / WIDESPREAD:
        muscle |= muscle.mean(axis=0) >= WIDESPREAD
    eye = _eye(slow, waves, live, recording.names)
    return Artefacts(
        {
            "eye": eye,
            "muscle": _widened(muscle, 3, 3),
            "movement": _widened(_movement(slow, live) & ~eye, 5, 5),
            "flat": _widened(flat, 2, 2),
        }
    )


def bridged(samples: Signals, hz: float, marked: Mask) -> tuple[Signals, float]:
    """A channel whose marked blocks fade to the level around them, and the share of its power that is left.

    This comes before any filter, which would spread a blink over the seconds beside it.
    """
    edges = _edges(hz, len(marked))
    counts = np.diff(edges, append=len(samples))
    clean, centres, places = ~marked, edges + (counts - 1) / 2, np.arange(len(samples))
    total, weight = ndimage.gaussian_filter1d([np.add.reduceat(samples, edges) * clean, counts * clean], 5)
    level = np.interp(places, centres[clean], total[clean] / weight[clean])
    gate = np.interp(places, centres, clean)
    return (level + gate * (samples - level)).astype(np.float32), float(gate @ gate) / len(gate)


def _eye(slow: Signals, waves: Signals, live: Mask, names: Sequence[str]) -> Mask:
    """A smooth swing of the whole forehead that fades towards the back, unlike a stroke's slow waves."""
    forehead = [index for index, name in enumerate(names) if FOREHEAD.match(name)]
    behind = [index for index, name in enumerate(names) if not FRONTAL.match(name)]
    if not forehead or len(forehead) + len(behind) < 2:
        return np.zeros_like(live)
    swing = slow[forehead].mean(axis=0)
    size, wave = np.abs(swing), waves[forehead].mean(axis=0)
    usual = np.array([_usual(*channel) for channel in zip(slow, live, strict=True)])
    # Frequent blinks leave the forehead no quiet time, so the back of the head bounds its usual size.
    quiet = min(usual[forehead].mean(), 2 * np.median(usual[behind or forehead]))
    bend, height = _blocks(np.abs([np.diff(wave, 2, prepend=wave[0], append=wave[-1]), wave])).max(axis=2)
    bend, height = ndimage.maximum_filter1d([bend - np.median(bend), height], 9)
    found = (
        (size > EYE_SIZE * quiet)
        & (slow[forehead] * np.sign(swing) > size / 2).all(axis=0)
        & (size > EYE_FALL * np.abs(slow[behind]).max(axis=0, initial=0))
        & (bend < EYE_BEND * height)
    )
    if not found.any():
        return np.zeros_like(live)
    gains = np.abs(slow[:, found] @ swing[found]) / (swing[found] @ swing[found])
    return _widened(np.outer(gains, size * found) > np.minimum(2 * usual, quiet)[:, None], 2, 3)


def _muscle(wave: Signals, live: Mask) -> Mask:
    slope = np.diff(wave, prepend=wave[0])
    slopes, bends = (np.vecdot(each, each) for each in map(_blocks, (slope, np.diff(slope, prepend=0))))
    raised = bends > MUSCLE_SIZE**2 * np.median(bends[live])
    fast = bends > (2 * np.sin(np.pi * MUSCLE_HZ / WAVE_HZ)) ** 2 * slopes
    return ndimage.uniform_filter1d((raised & fast).astype(float), MUSCLE_BLOCKS) > 0.5


def _movement(slow: Signals, live: Mask) -> Mask:
    """Large, and slower than any seizure."""
    drift = ndimage.gaussian_filter1d(slow, 2)
    usual = np.array([_usual(*channel) for channel in zip(drift, live, strict=True)])
    return np.abs(drift) > np.maximum(MOVEMENT_SIZE * usual, MOVEMENT_UV)[:, None]


def _flat(volts: Signals, hz: float, blocks: int) -> Mask:
    """An electrode that is off, or an amplifier at its limit."""
    edges = _edges(hz, blocks)
    still = np.maximum.reduceat(volts, edges) == np.minimum.reduceat(volts, edges)
    return ndimage.binary_opening(still, np.ones(FLAT_BLOCKS))


def _usual(values: Signals, live: Mask) -> float:
    """The standard deviation that the quietest quarter implies, so that frequent blinks hardly move it."""
    return float(np.quantile(np.abs(values[live]), 0.25)) / 0.3186


def _widened(marked: Mask, before: int, after: int) -> Mask:
    width = before + after + 1
    return ndimage.maximum_filter1d(marked, width, origin=after - width // 2)


def _blocks(waves: Signals) -> Signals:
    return waves[..., : waves.shape[-1] // BLOCK * BLOCK].reshape(*waves.shape[:-1], -1, BLOCK)


def _edges(hz: float, blocks: int) -> np.ndarray:
    return (np.arange(blocks) * BLOCK_S * hz).round().astype(np.intp)
