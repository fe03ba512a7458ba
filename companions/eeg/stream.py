"""The paper's network on samples as they arrive, with an answer for each window."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO, Any

import numpy as np

from stroke_eit.companions.declaration import Probabilities, Rows, overall
from stroke_eit.companions.eeg.features import summarised, window_features
from stroke_eit.companions.eeg.recording import EegRecording, Signals, choose, in_volts
from stroke_eit.companions.eeg.text import SampleTable
from stroke_eit.companions.eeg.windows import STRETCH, TOO_BRIEF, as_probabilities, resampled, window_length
from stroke_eit.companions.model import CompanionModel
from stroke_eit.errors import InputError

LINES_AT_ONCE = 32


def listen(
    file: IO[str], channels: Sequence[str], rate: float | None, unit: str | None, **_: Any
) -> tuple[EegRecording, Iterator[Signals]]:
    """What the first rows of a text say of the recording, and its samples as they come."""
    table = SampleTable(file)
    blocks = table.live_blocks(LINES_AT_ONCE)
    first = next(blocks)
    described = table.channels(first, rate, whole=False)
    chosen, left_out = choose(described, channels)
    units = {index: described[index].unit or unit for index in chosen}
    opening = EegRecording(
        np.empty((len(chosen), 0), np.float32),
        tuple(chosen.values()),
        described[0].hz,
        all(units.values()),
        left_out=left_out,
    )
    samples = (block.T for block in chain([first], blocks) if len(block))
    return opening, (
        np.array([in_volts(columns[i], each) for i, each in units.items()]) for columns in samples
    )


def answers(
    model: CompanionModel, recording: EegRecording, blocks: Iterable[Signals]
) -> Iterator[dict[str, Any]]:
    """Each channel is judged on its last eight windows, for which the model's threshold was set."""
    if model.manifest.method != "backprop":
        raise InputError(
            f"the model is {model.manifest.method}; for a stream, train one with --model backprop"
        )
    recording.need_channels()
    model.check_conditions(recording)
    length, positive = window_length(recording.stated_hz), model.manifest.positive
    recent: deque[Probabilities] = deque(maxlen=STRETCH)
    features: deque[Rows] = deque(maxlen=STRETCH)
    live = np.zeros(len(recording.names), int)  # how many windows each channel has gone without a flat one
    for index, frames in enumerate(_frames(blocks, length)):
        rows = resampled(frames)
        recent.append(as_probabilities(model.outputs(rows)))
        features.append(window_features(rows))
        live = np.where(rows.any(axis=1), live + 1, 0)
        seconds = (index + 1) * length / recording.stated_hz if recording.stated_hz else None
        when = {"sample": (index + 1) * length, "seconds": seconds and round(seconds, 3)}
        if not live.any():
            yield when | {"label": None, "positive_excluded": False, "reason": "every channel is flat"}
            continue
        alive = np.flatnonzero(live)
        history = np.array(recent)
        means = np.array([history[-live[channel] :, channel].mean(axis=0) for channel in alive])
        doubt = TOO_BRIEF * bool(live[alive].min() < STRETCH)
        full = np.stack(features, axis=1)[live >= STRETCH]
        yield (
            when
            | model.answer(overall(means, positive), summarised(full), doubt)
            | {
                "channel": None if positive is None else recording.names[alive[means[:, positive].argmax()]],
                "window": model.by_class(overall(recent[-1][alive], positive)),
            }
        )
    if not recent:
        raise InputError(f"it ended before its first window of {length} samples")


def _frames(blocks: Iterable[Signals], length: int) -> Iterator[Signals]:
    waiting: list[Signals] = []
    for block in blocks:
        waiting.append(block)
        if (count := sum(each.shape[1] for each in waiting)) >= length:
            samples, whole = np.hstack(waiting) if len(waiting) > 1 else block, count - count % length
            yield from (samples[:, start : start + length] for start in range(0, whole, length))
            waiting = [samples[:, whole:]]
