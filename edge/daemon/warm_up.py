"""Compile or load every kernel that the daemon may call, so that none is compiled while it watches."""

from dataclasses import replace

import numpy as np

from stroke_eit.edge.drawing import flat_picture
from stroke_eit.edge.monitoring.monitor import Monitor
from stroke_eit.edge.monitoring.state import State
from stroke_eit.edge.verdicts.classifier import Classifier

SECONDS, NOISE = 200, 1e-4


def warm_up(classifier: Classifier) -> None:
    """Judge and draw each of the bundle's samples, and monitor the first for a few minutes."""
    samples = classifier.bundle.samples
    for sample in samples:
        baseline = classifier.baseline(sample.reference) if sample.reference else None
        flat_picture(classifier, classifier.classify(sample.frames, baseline), sample.frames, baseline)

    if not samples:
        return
    frame, monitor = samples[0].frames[-1], Monitor(classifier)
    noise = np.random.default_rng(0).normal(0, NOISE * frame.volts.std(), (SECONDS, len(frame.volts)))
    frames = [replace(frame, volts=frame.volts + each, seconds=float(t)) for t, each in enumerate(noise)]
    classifier.contacts(frames[:8])
    monitor.picture(monitor.step(State(), frames)[0])
