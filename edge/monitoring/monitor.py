"""The monitor: a pure step from a state and some frames to a new state and events."""

import math
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import lru_cache, partial
from itertools import chain, islice

import numpy as np
from msgspec.structs import replace

from stroke_eit.edge.imaging.tables import Tables, tables_of
from stroke_eit.edge.imaging.volume import Volume, reconstruct
from stroke_eit.edge.monitoring import classifying, findings, history, technical, tracking
from stroke_eit.edge.monitoring.binning import Binner, Checked, Items
from stroke_eit.edge.monitoring.checking import Checker
from stroke_eit.edge.monitoring.events import Condition, Event, Outlook
from stroke_eit.edge.monitoring.evidence import Models
from stroke_eit.edge.monitoring.state import Bin, Memory, State, Stream, merged
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.firmware_interface.frame import Frame

Step = tuple[State, list[Event]]

CHUNK = 128
LONGEST_MOVEMENT_SECONDS, LONGEST_STIR_SECONDS = 35.0, 3.0
"""Of a patient, and in a tank. What lasts longer may be a loose electrode."""
HEAD_RATIO = 1.5
"""No head changes its readings by this factor."""
LEVEL_SECONDS = 300.0
REFERENCE_SECONDS = 3600.0
"""The age that is assumed of a baseline recorded apart."""


class Monitor:
    """Watches one subject for a lesion that appears or grows. It holds only constants and caches.

    Parameters
    ----------
    classifier
        Its bundle gives the quality check and the tables. Without tables, it judges each bin itself.
    anatomy
        Tables of the patient's own head, in place of the bundle's.

    Examples
    --------
    >>> monitor, state = Monitor(Classifier(load_bundle("head"))), State()  # doctest: +SKIP
    >>> state, events = monitor.step(state, frames)  # doctest: +SKIP
    """

    def __init__(self, classifier: Classifier, anatomy: Tables | None = None) -> None:
        manifest = classifier.bundle.manifest
        self.classifier, self.tables = classifier, tables_of(classifier.bundle, anatomy)
        self._classifying = classifying.Classifying(classifier)
        if self.tables:
            self._models = lru_cache(2)(partial(Models, self.tables))
        self._binner = Binner(
            Checker(
                classifier.scanner,
                "change" if "change" in manifest.modes else "single",
                HEAD_RATIO if self.tables else math.inf,
            ),
            history.BIN_SECONDS if self.tables else classifying.BIN_SECONDS,
            LONGEST_MOVEMENT_SECONDS if manifest.purpose == "head" else LONGEST_STIR_SECONDS,
            manifest.limits.max_movement,
        )

    def step(self, state: State, frames: Sequence[Frame], elapsed: float | None = None) -> Step:
        """Take in the next frames, however few or unsound. How a stream is cut into steps does not matter.

        `elapsed` is the caller's own count of seconds from the previous step's last frame to this one's.
        It stands in where the frames have no time, or theirs stops, wraps or jumps.
        """
        if not frames:
            return state, []
        stream = copy(state.stream)
        return self._absorb(state, stream, self._binner.feed(stream, frames, elapsed))

    def finish(self, state: State) -> Step:
        """At the end of a recording: judge the last frames, and own up to any that could not be judged."""
        stream = copy(state.stream)
        state, events = self._absorb(state, stream, self._binner.finish(stream))
        if not self.tables and (memory := copy(state.memory)).doubt:
            events += technical.lasting(
                memory, "inconclusive", memory.doubt, memory.doubt_since, state.seconds, True
            )
            state = replace(state, memory=memory)
        return state, events

    def start(self, reference: Iterable[Frame]) -> State:
        """A state whose baseline was recorded at some earlier time. Raises `BadSignal` if it is unfit."""
        stream, level = self._level(reference, Stream(), last=False)
        past = dict.fromkeys(["start", "seconds", "end"], -REFERENCE_SECONDS) | {"movements": -2.0}
        fresh = Stream(setup=stream.setup, doubted_until=np.zeros_like(level.ohms))
        return State(stream=fresh, memory=Memory(baseline=replace(level, **past)))

    def new_baseline(self, state: State, frames: Sequence[Frame], elapsed: float | None = None) -> Step:
        """Go on from these frames, and carry a standing finding forward. Raises `BadSignal` if unfit."""
        self._check_baseline(frames)
        old = state.stream
        stream = Stream(clock=old.clock, movements=old.movements + 1, raised=old.raised)
        memory = replace(state.memory, baseline=None, before=None, history=())
        items = chain(self._binner.feed(stream, frames, elapsed), self._first_bin(stream))
        after, events = self._absorb(replace(state, memory=memory), stream, items)
        if after.memory.baseline is None:
            raise BadSignal(stream.fault or "too much movement: keep the electrodes and the leads still")
        return after, events

    def acknowledge(self, state: State) -> Step:
        """The operator has seen the alarm, so a finding's growth counts from now."""
        memory = copy(state.memory)
        findings.acknowledge(memory)
        event = Event(event="acknowledged", seconds=state.seconds)
        return replace(state, memory=memory, revision=state.revision + 1), [event]

    def outlook(self, state: State) -> Outlook:
        stream, memory = state.stream, state.memory
        condition: Condition = "watching"
        if stream.fault:
            condition = "bad_signal"
        elif stream.moving_since is not None:
            condition = "movement"
        elif stream.level is None:
            condition = "starting"
        elif memory.doubt:
            condition = "inconclusive"
        return Outlook(
            seconds=state.seconds,
            condition=condition,
            reason=stream.fault or memory.doubt,
            baseline=memory.baseline is not None,
            smallest_ml=None if stream.fault else memory.smallest_ml,
            lost=tuple(stream.setup.pattern.numbers[each] for each in stream.lost) if stream.setup else (),
            finding=memory.finding,
        )

    def picture(self, state: State) -> Volume | None:
        """The change since a finding's onset, or else since the baseline. None without tables."""
        memory = state.memory
        before = memory.followed.anchor if memory.followed else memory.baseline
        if not (self.tables and before and memory.history):
            return None
        after = history.latest(memory.history, LEVEL_SECONDS)
        return reconstruct(*self._models(state.stream.setup).difference(before, after, memory.wander))

    def picture_of(self, state: State, frames: Iterable[Frame]) -> Volume:
        """The change from the baseline of `start` to the end of these frames. Raises `BadSignal`."""
        assert self.tables and state.memory.baseline
        _, after = self._level(frames, copy(state.stream), last=True)
        # Nothing is known of what happened in between, so the head may have turned.
        after = replace(after, segment=state.memory.baseline.segment + 1)
        return reconstruct(*self._models(state.stream.setup).difference(state.memory.baseline, after, 1.0))

    def _level(self, frames: Iterable[Frame], stream: Stream, last: bool) -> tuple[Stream, Bin]:
        """The mean of a recording's first or last five still minutes. Raises `BadSignal` if there is none."""
        bins: list[Bin] = []
        fed = (self._binner.feed(stream, chunk, None) for chunk in chunks(frames))
        with np.errstate(all="ignore"):
            for item in chain(chain.from_iterable(fed), self._binner.finish(stream)):
                if isinstance(item, Checked):
                    if bins and not last and (item.sudden or item.bin.start > bins[0].start + LEVEL_SECONDS):
                        break
                    recent = [] if item.sudden else [b for b in bins if b.end > item.bin.end - LEVEL_SECONDS]
                    bins = [*recent, item.bin.keeping(item.kept) if self.tables else item.bin]
        if not bins or (last and stream.fault):
            raise BadSignal(stream.fault or "there are no still frames")
        return stream, merged(bins)

    def _check_baseline(self, frames: Sequence[Frame]) -> None:
        if "change" in self.classifier.bundle.manifest.modes:
            self.classifier.baseline(frames)

    def _first_bin(self, stream: Stream) -> Items:
        if stream.level is None:
            yield from self._binner.finish(stream)

    def _absorb(self, state: State, stream: Stream, items: Items) -> Step:
        memory, revision = state.memory, state.revision
        events: list[Event] = []
        with np.errstate(all="ignore"):  # damaged data may overflow; the check refuses what is not finite
            for item in items:
                if isinstance(item, Event):
                    events.append(item)
                    continue
                memory, revision = copy(memory), revision + 1
                if memory.baseline is None:
                    events.append(Event(event="baseline", seconds=item.bin.end))
                assert stream.setup is not None
                if self.tables:
                    events += tracking.track(self._models(stream.setup), memory, item)
                else:
                    events += self._classifying.judge(stream.setup, memory, item)
        return State(state.version, revision + bool(events), stream, memory), events


def chunks(frames: Iterable[Frame], size: int = CHUNK) -> Iterator[list[Frame]]:
    remaining = iter(frames)
    while chunk := list(islice(remaining, size)):
        yield chunk
