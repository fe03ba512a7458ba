"""Rates, clocks, and the stored state."""

import zlib
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.edge.monitoring import tracking
from stroke_eit.edge.monitoring.state import Clock, decode, encode
from stroke_eit.edge.monitoring.timing import times
from stroke_eit.errors import InputError
from stroke_eit.training.simulation.nights import Night
from stroke_eit.training.simulation.nights.demo import mean_sleeper
from tests.edge.monitoring.nights import (
    BELT,
    changed,
    findings,
    frames,
    head_monitor,
    of_kind,
    run,
    technical,
)


@pytest.fixture(scope="module")
def bleeding():
    return frames(45, bleed=(12, 30), seed=1)


@pytest.fixture(scope="module")
def unbroken(bleeding):
    return run(bleeding)[1]


def test_how_a_stream_is_cut_does_not_matter(bleeding, unbroken):
    assert findings(unbroken) and run(bleeding, size=7)[1] == unbroken


def test_a_stored_state_goes_on_as_if_unbroken(bleeding, unbroken):
    state, events = None, []
    for first, last in pairwise([0, 3, 500, 1501, 2222, len(bleeding)]):
        state, new = run(bleeding[first:last], state and decode(encode(state)))
        events += new
    assert events == unbroken


def test_a_step_leaves_its_state_alone(bleeding):
    state, _ = run(bleeding[:2000])
    stored = encode(state)
    run(bleeding[2000:], state)
    head_monitor().acknowledge(state)
    head_monitor().new_baseline(state, bleeding[2000:2008])
    assert encode(state) == stored


def test_the_state_does_not_grow():
    night = frames(8 * 60, rate=0.1)
    early, _ = run(night[:1200])
    assert len(encode(run(night[1200:], early)[0])) < 1.3 * len(encode(early)) < 60_000


def test_a_damaged_or_newer_state_is_refused(bleeding):
    stored = encode(run(bleeding[:100])[0])
    newer = zlib.compress(msgspec.msgpack.encode({"version": 2}))
    flipped = stored[:500] + bytes([stored[500] ^ 1]) + stored[501:]
    for content in (b"", stored[:-9], flipped, newer, zlib.compress(b"\x01")):
        with pytest.raises(InputError, match="stored state"):
            decode(content)


def test_a_state_of_the_first_version_goes_on(bleeding):
    state = decode((Path(__file__).parent / "first.state").read_bytes())
    assert head_monitor().outlook(state).finding.cause == "bleed"
    assert head_monitor().picture(state).peak_mm[0] < 0


@pytest.mark.parametrize(("rate", "snr_db"), [(0.1, 55), (20, 32)])
def test_any_rate_behaves_alike(unbroken, rate, snr_db):
    """These have the same noise in a minute's mean."""
    _, events = run(frames(32, bleed=(12, 30), seed=1, rate=rate, snr_db=snr_db), size=512)
    assert findings(events)[0].cause == "bleed" and not technical(events)
    assert findings(events)[0].seconds == pytest.approx(findings(unbroken)[0].seconds, abs=420)


@pytest.mark.parametrize(
    "clock",
    [lambda t: t % 600, lambda t: t + 1.7e9 * (t > 900), lambda t: None, lambda t: np.nan, lambda t: 7.0],
    ids=["wraps", "is set", "is missing", "is nan", "stands"],
)
def test_a_bad_clock_does_no_harm(bleeding, unbroken, clock):
    state, events = run(bleeding[:1])
    for first in range(1, len(bleeding), 16):
        some = [replace(each, seconds=clock(each.seconds)) for each in bleeding[first : first + 16]]
        state, new = head_monitor().step(state, some, elapsed=len(some))
        events += new
    assert findings(events)[0].seconds == pytest.approx(findings(unbroken)[0].seconds, abs=130)
    assert not technical(events)


def test_a_bleed_that_grows_during_a_gap_is_found(bleeding):
    _, events = run(bleeding[:700] + bleeding[2400:])
    assert [(each.since_seconds, each.seconds) for each in of_kind(events, "gap")] == [(699, 2400)]
    assert findings(events)[0].cause == "bleed"


def test_a_spell_of_bad_signal_alarms_at_the_same_time_however_the_stream_is_cut(bleeding):
    spoilt = changed(bleeding[:400], lambda volts: 0 * volts, 200, 230)
    assert technical(run(spoilt, size=400)[1]) == ["bad_signal"]
    assert run(spoilt, size=400)[1] == run(spoilt, size=1)[1]


def test_a_source_that_slows_to_a_frame_a_minute_is_still_judged():
    night = frames(60, bleed=(30, 1, 60.0), snr_db=60)
    assert findings(run(night[:100] + night[100::60])[1])[0].cause == "bleed"


def test_the_callers_clock_shows_a_pause_that_the_source_forgot():
    clock, *_ = times(Clock(), [0, 1, 2], None)
    assert times(clock, [0, 1, 2], elapsed=603)[1] == [603, 604, 605]


@given(st.lists(st.none() | st.floats(), min_size=1, max_size=30), st.none() | st.floats())
def test_time_is_finite_and_never_runs_back(stamps, elapsed):
    clock, first, _ = times(Clock(), stamps, elapsed)
    seconds = first + times(clock, stamps, elapsed)[1]
    assert seconds[0] == 0 and np.isfinite(seconds).all() and (np.diff(seconds) >= 0).all()


def test_a_turn_too_faint_for_one_bin_is_found_later(monkeypatch):
    sleeper = mean_sleeper(head_monitor().tables, BELT)
    sparse = list(Night(replace(sleeper, lying=0.25 * sleeper.lying), BELT, 2, rate=0.1, seed=1).frames())
    state, events = run(sparse)
    monkeypatch.setattr(tracking, "NOISY", np.inf)
    assert state.memory.history[-1].segment > run(sparse)[0].memory.history[-1].segment
    assert not findings(events)


def test_very_quiet_data_claim_no_more_than_the_tables_can_give():
    quiet, quieter = (run(frames(15, snr_db=snr_db))[0].memory for snr_db in (60, 90))
    assert quieter.smallest_ml == pytest.approx(quiet.smallest_ml, rel=0.05)
