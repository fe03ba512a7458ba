from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.edge.daemon.alarm import URGENCY, Latch


def heard(*events):
    """The causes that an operator sees who acknowledges each alarm at once."""
    latch, causes = Latch(), []
    for event in events:
        latch.quiet() if event == "none" else latch.observe(event, "")
        if latch.alarm:
            causes.append(latch.alarm.cause)
            latch.acknowledge(latch.alarm.number)
    return causes


def test_an_acknowledged_cause_sounds_again_only_after_it_has_ended():
    assert heard("bleed", "bleed", "none", "bleed") == ["bleed"]
    assert heard("bleed", "none", "none", "none", "bleed") == ["bleed", "bleed"]
    assert heard("ischemia", "ischemia", "bleed") == ["ischemia", "bleed"]


def test_each_loss_of_signal_is_heard():
    assert heard("no_frames", "no_frames", "bleed", "no_frames") == ["no_frames", "bleed", "no_frames"]
    assert heard("no_frames", "none", "no_frames") == ["no_frames", "no_frames"]


def test_doubt_must_last():
    assert heard("bad_signal", "none", "inconclusive", "bad_signal", "none") == []
    assert heard("inconclusive", "bad_signal", "inconclusive") == ["inconclusive"]


def test_acknowledging_an_old_alarm_leaves_a_newer_one():
    latch = Latch()
    latch.observe("ischemia", "")
    seen = latch.alarm
    latch.observe("bleed", "")
    latch.acknowledge(seen.number)
    assert latch.alarm.cause == "bleed"


@given(st.lists(st.sampled_from([*URGENCY, "none", "rearm"])))
def test_nothing_but_the_operator_clears_or_lowers_the_alarm_of_a_bleed(events):
    latch = Latch()
    latch.observe("bleed", "first")
    for event in events:
        {"none": latch.quiet, "rearm": latch.rearm}.get(event, lambda event=event: latch.observe(event, ""))()
    assert latch.alarm.message == "first"
