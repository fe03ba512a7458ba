"""A night through the monitor: frame by frame, or quickly, from the means that the monitor would make."""

from collections.abc import Iterator

import numpy as np

from stroke_eit.edge.imaging.tables import Tables
from stroke_eit.edge.monitoring import tracking
from stroke_eit.edge.monitoring.binning import Checked
from stroke_eit.edge.monitoring.events import Event
from stroke_eit.edge.monitoring.evidence import Models
from stroke_eit.edge.monitoring.history import BIN_SECONDS
from stroke_eit.edge.monitoring.state import Bin, Memory, Setup
from stroke_eit.training.simulation.nights import Night
from stroke_eit.training.simulation.nights.night import AMPERES


def models_for(tables: Tables, night: Night) -> Models:
    """They serve for every night of the same head."""
    origin = next(night.frames()).ohms.astype(np.float32)
    return Models(tables, Setup(night.pattern, AMPERES, True, origin, float(np.mean(origin**2))))


def replay(models: Models, night: Night, log_odds: list[float] | None = None) -> Iterator[Event]:
    """The events of the night's still minutes. Frames are neither checked nor told from movement.

    `log_odds` gains those of each minute.
    """
    spans, means = night.means(BIN_SECONDS)
    variances, kept = night.noise**2 / night.frames_in(spans), np.ones(night.pattern.channels, bool)
    memory = Memory()
    for (start, end, movements), ohms, variance in zip(
        spans.tolist(), means, variances.tolist(), strict=True
    ):
        mean = Bin(
            ohms=ohms, variance=variance, start=start, seconds=(start + end) / 2, end=end, movements=movements
        )
        yield from tracking.track(models, memory, Checked(mean, kept, sudden=False))
        if log_odds is not None:
            log_odds.append(memory.log_odds)
