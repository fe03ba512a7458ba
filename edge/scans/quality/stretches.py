"""Cutting a stream into steady stretches, each of which is averaged and judged alone."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

import numpy as np

from stroke_eit.arrays import Floats, Indices, Reals, Singles
from stroke_eit.edge.kernel import kernel
from stroke_eit.edge.scans.channels import Channels
from stroke_eit.edge.scans.faults import Limits
from stroke_eit.edge.scans.reciprocity import reciprocity, rms
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern

LONGEST = 32  # frames; so a late change is never diluted by a long recording, and memory is bounded
PASSING = 2  # frames; a disturbance this short, after which all is as it was, may be a glitch
FROZEN = 3  # frames; real noise never repeats this often
SAME = 2.0  # frames of one steady state lie within this many times the noise of their difference
NEGLIGIBLE = 1e-5  # of the rms
PROBES = 64  # channels; they give a frame's noise to within a sixth


@dataclass(frozen=True, eq=False)
class Stretch:
    frames: int
    ohms: Reals
    """The mean of every recorded channel."""
    amperes: Reals | float
    current_stated: bool
    tolerance: float = 0.0
    fault: str = ""
    passing: bool = False


def stretches(frames: Iterable[Frame], plan: Sequence[Channels], limits: Limits) -> Iterator[Stretch]:
    """All the frames must have the channels of the plan, which has an entry for each frequency."""
    settled: Stretch | None = None
    brief: list[Stretch] = []
    for block in _blocks(iter(frames)):
        channels = _soundest(plan, block)
        for stretch in _split(block, channels, limits):
            if settled and sum(each.frames for each in brief) + stretch.frames <= PASSING:
                brief.append(stretch)
                continue
            passing = bool(settled and brief and _alike(settled, stretch, channels))
            yield from (replace(each, passing=passing) for each in brief)
            yield stretch
            settled, brief = stretch if stretch.frames > PASSING else None, []
    yield from brief


def _blocks(frames: Iterator[Frame]) -> Iterator[list[Frame]]:
    """Blocks of `LONGEST` frames. A short last block joins the one before it."""
    block = list(islice(frames, LONGEST))
    while len(following := list(islice(frames, LONGEST))) >= LONGEST / 2:
        yield block
        block = following
    yield block + following


def _soundest(plan: Sequence[Channels], block: list[Frame]) -> Channels:
    """Change is followed at the cleanest frequency, since a bad one could hide it."""
    if len(plan) == 1 or len(block) == 1:
        return plan[-1]
    ohms = block[len(block) // 2].ohms
    size, noise, _ = reciprocity(plan[0].pattern).errors(np.nan_to_num([each.take(ohms) for each in plan]))
    return plan[int(np.nan_to_num(noise / size, nan=np.inf).argmin())]


def _split(block: list[Frame], channels: Channels, limits: Limits) -> Iterator[Stretch]:
    amperes, stated = block[0].amperes, block[0].current_stated
    if len(block) == 1:
        yield Stretch(1, block[0].ohms, amperes, stated)
        return
    recorded = np.array([frame.ohms for frame in block])
    ohms = channels.take(recorded)
    if np.isnan(ohms.sum()):  # channels that are always missing say nothing about change
        ohms[:, np.isnan(ohms).all(axis=0)] = 0
    steps = ohms[1:] - ohms[:-1]
    sampled = steps[:: 1 + len(steps) // 8].astype(np.float32)
    # A true change is reciprocal, so it does not count as noise.
    probes, to_noise = _noise_probes(channels.pattern)
    size = _spread(ohms[:: 1 + len(ohms) // 3])
    tolerance = float(np.fmax(SAME * _spread(sampled @ to_noise), NEGLIGIBLE * size))
    movement = _spread(sampled.take(probes, axis=1)) if len(block) > 4 else 0.0

    start = 0
    while start < len(block):
        end, fault = _end_of_run(ohms, start, tolerance), ""
        if movement > math.hypot(tolerance, limits.max_movement * size):
            fault = f"too much movement ({movement / size:.0%} a frame): keep the belt and the leads still"
        elif end - start >= FROZEN and not np.count_nonzero(steps[end - FROZEN : end - 1]):
            fault = "the stream is frozen: the same frame repeats exactly. Restart the front end"
        mean = np.add.reduce(recorded[start:end]) / (end - start)
        yield Stretch(end - start, mean, amperes, stated, tolerance, fault)
        start = end


@lru_cache(8)
def _noise_probes(pattern: Pattern) -> tuple[Indices, Singles]:
    """Some channels from all over the pattern, and the matrix that takes a frame to its noise on them."""
    probes, fit = np.random.default_rng(0).permutation(pattern.channels)[:PROBES], reciprocity(pattern)
    unit = np.equal.outer(probes, range(pattern.channels)).astype(float)
    return probes, (fit.noise_per_residual * fit.residual(unit).T).astype(np.float32)


def _spread(rows: Floats) -> np.float64:
    """The rms of a typical row. Medians keep a loose electrode or a bad frame from raising it."""
    sizes, middle, row = np.abs(rows), rows.shape[1] // 2, (len(rows) - 1) // 2
    sizes.partition(middle)
    (medians := sizes[:, middle]).partition(row)
    return np.float64(medians[row]) / 0.6745  # the median of |x| for a standard normal x


@kernel
def _end_of_run(ohms: Reals, start: int, tolerance: float) -> int:
    """The first row after `start` that differs from it by more than this rms."""
    for end in range(start + 1, len(ohms)):
        total = 0.0
        for channel in range(ohms.shape[1]):
            total += (ohms[end, channel] - ohms[start, channel]) ** 2
        if not total <= tolerance**2 * ohms.shape[1]:
            return end
    return len(ohms)


def _alike(before: Stretch, after: Stretch, channels: Channels) -> bool:
    return (
        after.frames > PASSING
        and float(rms(np.nan_to_num(channels.take(after.ohms - before.ohms)))) <= before.tolerance
    )
