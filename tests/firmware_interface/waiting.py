"""Waits that end on a condition. Their deadline only keeps a broken test from hanging."""

from time import monotonic, sleep

DEADLINE_SECONDS = 60


def collect(driver, count):
    frames, deadline = [], monotonic() + DEADLINE_SECONDS
    while len(frames) < count:
        assert monotonic() < deadline, f"only {len(frames)} of {count} frames came"
        frames += driver.receive(0.1)
    return frames


def until(condition):
    deadline = monotonic() + DEADLINE_SECONDS
    while not condition():
        assert monotonic() < deadline, "the condition never held"
        sleep(0.01)
