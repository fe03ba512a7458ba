"""Monitoring a recording from Python."""

import math
from collections.abc import Iterator
from pathlib import Path

from stroke_eit.api.classification import Recording, _frames
from stroke_eit.edge.imaging.tables import Tables, load_tables
from stroke_eit.edge.models import DEFAULT_MODEL
from stroke_eit.edge.monitoring.events import Event
from stroke_eit.edge.monitoring.monitor import Monitor, chunks
from stroke_eit.edge.monitoring.state import State
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.verdicts.bundle import Bundle, load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.profile import Profile, load_profile

RATES = (0.01, 10_000.0)


def monitor(
    recording: Recording,
    model: str | Path = DEFAULT_MODEL,
    reference: Recording | None = None,
    anatomy: str | Path | None = None,
    profile: Profile | str | Path | None = None,
    rate: float | None = None,
) -> list[Event]:
    """Follow a recording as the daemon would, and give its events. Each alarm counts as acknowledged at once.

    Parameters
    ----------
    recording
        A file, or frames in order of time.
    model
        A model's name, or a bundle's path.
    reference
        An earlier recording to take the baseline from. By default it comes from the start of `recording`.
    anatomy
        The patient's labelled volume, or the `.npz` that `stroke-eit anatomy` made of it.
    profile
        The device's profile, for files that do not describe themselves.
    rate
        Frames a second, for frames that have no time. By default the profile's, or else 1.

    Returns
    -------
    list of Event
        Unsound data give a technical alarm.

    Raises
    ------
    InputError
        A file cannot be read, or `reference` is unfit to be a baseline.

    Examples
    --------
    >>> events = monitor("night.seit")  # doctest: +SKIP
    >>> [(e.cause, e.seconds, e.volume_ml) for e in events if e.event == "alarm"]  # doctest: +SKIP
    [('bleed', 9120.0, 8.1)]
    """
    steps = follow(recording, model, reference, anatomy, profile, rate)
    return [event for _, _, events in steps for event in events]


def follow(
    recording: Recording,
    model: str | Path,
    reference: Recording | None,
    anatomy: str | Path | None,
    profile: Profile | str | Path | None,
    rate: float | None,
) -> Iterator[tuple[Monitor, State, list[Event]]]:
    """As `monitor`, step by step."""
    profile = load_profile(Path(profile)) if isinstance(profile, str | Path) else profile
    rate = (profile.frames_per_second if profile else 1.0) if rate is None else rate
    if not (math.isfinite(rate) and RATES[0] <= rate <= RATES[1]):
        raise InputError(f"the rate is {RATES[0]:g} to {RATES[1]:g} frames a second, not {rate:g}")
    watcher = open_monitor(load_bundle(model), anatomy, profile)
    state = State() if reference is None else baseline_state(watcher, reference, profile)
    for frames in chunks(_frames(recording, profile)):
        untimed = any(frame.seconds is None for frame in frames)
        state, events = watcher.step(state, frames, len(frames) / rate if untimed else None)
        yield watcher, state, events
    if state.stream.clock.seconds is None:
        raise InputError("the recording has no frames")
    yield watcher, *watcher.finish(state)


def open_monitor(bundle: Bundle, anatomy: str | Path | None, profile: Profile | None) -> Monitor:
    classifier = Classifier(bundle, subject=(profile or Profile()).subject)
    return Monitor(classifier, None if anatomy is None else _own_tables(bundle, Path(anatomy)))


def baseline_state(watcher: Monitor, reference: Recording, profile: Profile | None) -> State:
    try:
        return watcher.start(_frames(reference, profile))
    except BadSignal as error:
        raise BadSignal(f"the reference cannot be a baseline: {error}") from error


def _own_tables(bundle: Bundle, path: Path) -> Tables:
    if path.suffix.lower() == ".npz":
        return load_tables(path)
    from stroke_eit.training.monitoring.anatomy import own_tables

    return own_tables(bundle, path)
