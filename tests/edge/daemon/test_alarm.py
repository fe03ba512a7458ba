from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.edge.daemon.alarm import Latch
from stroke_eit.edge.store.records import Event


class Unrecorded:
    exam = 1

    def __init__(self):
        self.events = []

    def write(self, create):
        pass


def sounding(*causes):
    latch, recorder = Latch(), Unrecorded()
    for cause in causes:
        latch.sound(Event(event="alarm", cause=cause, seconds=0.0, message=cause), recorder)
    return latch


def test_acknowledging_an_old_alarm_leaves_a_newer_one():
    latch = sounding("ischemia", "bleed")
    latch.acknowledge(1)
    assert latch.alarm.cause == "bleed"


def test_a_lesser_alarm_that_came_later_sounds_in_its_turn_and_an_earlier_one_does_not():
    latch = sounding("bad_signal", "bleed", "no_frames")
    assert [each.event.cause for each in latch.acknowledge(latch.alarm.number)] == ["bad_signal", "bleed"]
    assert latch.alarm.cause == "no_frames"


@given(st.lists(st.sampled_from(["restart", "no_frames", "bad_signal", "change", "ischemia"])))
def test_nothing_but_its_own_acknowledgement_clears_or_lowers_the_alarm_of_a_bleed(causes):
    latch = sounding("bleed", *causes)
    for number in [0, *range(2, len(causes) + 3)]:
        assert latch.alarm.cause == "bleed"
        latch.acknowledge(number)
    assert [each.number for each in latch.sounding] == [1]
