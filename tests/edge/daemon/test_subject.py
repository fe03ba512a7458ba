from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from stroke_eit.edge.daemon.subject import Impression, Subject
from tests.edge.daemon.rig import case, heads
from tests.tanks import dead, loose, noisy


def doubts(first, *later, head=True):
    """Each of the later windows comes two seconds after the one before."""
    subject = Subject(head)
    subject.trust(Impression.of(first))
    return any(subject.moved(Impression.of(frames), 2.0 * n) for n, frames in enumerate(later))


def measured(frames, seed=0):
    return noisy(frames[0], 8, snr_db=45, seed=seed)


def test_another_head_is_doubted_and_the_same_one_with_a_lesion_is_not():
    assert all(doubts(measured(a[0]), measured(b[0], 1)) for a, b in permutations(heads(), 2))
    assert not any(doubts(measured(before), measured(after, 1)) for before, after in heads())


@pytest.mark.parametrize("first", range(1, 8))
def test_a_swap_within_a_window_is_doubted_by_the_next_at_the_latest(first):
    one, other = (measured(before) for before, _ in heads()[:2])
    subject, mixed = Subject(head=True), Impression.of(one[:first] + other[first:])
    subject.trust(Impression.of(one))
    assert subject.moved(mixed, 0) == (first < 7)
    subject.trust(mixed)
    subject.moved(Impression.of(other), 1)
    assert subject.doubted


@pytest.mark.parametrize("count", [2, 8])
def test_movement_and_a_few_loose_electrodes_raise_no_doubt(count):
    frame, random = heads()[0][0][0], np.random.default_rng(0)
    pattern, still = frame.pattern, measured([frame])

    def moving():
        gains = 1 + 0.02 * random.normal(size=pattern.electrodes)
        return replace(
            frame, volts=frame.volts * gains[pattern.plus] * gains[pattern.currents.argmax(axis=1)]
        )

    assert not doubts(still, *([moving() for _ in range(count)] for _ in range(100)))
    assert not doubts(still, *[measured([loose(frame, 1, 4, 9)])] * 3)


def test_a_tank_is_doubted_only_once_its_electrodes_have_been_off_for_a_while():
    empty, off = measured(case("none")), [dead(case("none")[0], *range(1, 17))] * 4
    assert not doubts(empty, measured(case("bleed")), measured(case("ischemia")), off, empty, head=False)
    assert doubts(empty, off, off, head=False)
