"""The patterns that bench devices use."""

from functools import lru_cache

import numpy as np

from stroke_eit.edge.scans.channels import usable
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.single_ended import SingleEnded


def _sensed_adjacently(electrodes: int, drives: list[tuple[int, int]]) -> Pattern:
    source, sink = np.repeat(np.mod(drives, electrodes), electrodes, axis=0).T
    plus = np.tile(np.arange(electrodes), len(drives))
    return Pattern.from_quadruples(electrodes, source, sink, plus, (plus + 1) % electrodes)


def _mixed(electrodes: int, step: int, gaps: range, hubs: int = 1) -> Pattern:
    """Several drive gaps, and all against each of a few hubs, on every `step`th electrode."""
    driven = range(0, electrodes, step)
    drives = [(i, i + step * gap) for gap in gaps for i in driven]
    drives += [(i, hub) for hub in range(0, electrodes, electrodes // hubs) for i in driven if i != hub]
    return _sensed_adjacently(electrodes, drives)


@lru_cache(2)
def bench_patterns(electrodes: int) -> list[Pattern]:
    """In standard order. The commonest are listed twice, to be drawn twice as often."""
    step = electrodes // 16
    patterns = [
        *[Pattern.skip(electrodes)] * 2,
        *(SingleEnded(Pattern.skip(electrodes, skip).drives, 0.0).pattern for skip in (0, 2)),
        *(Pattern.skip(electrodes, skip) for skip in (2, 4)),
        *(Pattern.skip(electrodes, skip, sense_skip=0) for skip in (1, 2, 3)),
        *[_mixed(electrodes, step, range(1, 5))] * 2,
        _sensed_adjacently(electrodes, [(i, i + step) for i in range(0, electrodes, step)]),
        _mixed(electrodes, step, range(1, 2), hubs=4),
    ]
    return [usable(pattern).pattern for pattern in patterns]
