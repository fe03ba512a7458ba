"""Runs in the guest, where a nanosecond is one instruction. Prints a line of JSON for each count."""

import json
from dataclasses import replace
from time import perf_counter_ns

import numpy as np

from stroke_eit.edge.daemon.intake import WINDOW
from stroke_eit.edge.monitoring.monitor import Monitor, chunks
from stroke_eit.edge.monitoring.state import State
from stroke_eit.edge.verdicts.bundle import SHIPPED, load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.firmware_interface.emulators import WireFirmware
from stroke_eit.firmware_interface.protocols.wire import Kind, Parser, packet
from stroke_eit.training.simulation.nights import demo_night

MONITORED_SECONDS = 300


def instructions(job, rounds=5):
    counts = []
    for _ in range(rounds):
        start = perf_counter_ns()
        job()
        counts.append(perf_counter_ns() - start)
    return min(counts)


def stages(classifier, sample):
    (frame,), firmware, parser = sample.frames, WireFirmware(), Parser()
    parser.feed(firmware.hear(packet(Kind.QUERY), frame))
    noise = np.random.default_rng(0).normal(0, 1e-4 * frame.volts.std(), (WINDOW, len(frame.volts)))
    stream = b"".join(firmware.measure(replace(frame, volts=frame.volts + each)) for each in noise)
    reference = sample.reference and classifier.baseline(sample.reference)

    frames = parser.feed(stream)
    (seen,) = classifier.scanner.observe(frames, reference)
    features = classifier.features(seen).values
    physical = instructions(lambda: classifier.physical_check(seen))
    return {
        "mode": seen.mode,
        "parse": instructions(lambda: parser.feed(stream)),
        "quality": instructions(lambda: list(classifier.scanner.observe(frames, reference))),
        "features": instructions(lambda: classifier.features(seen)),
        "network": instructions(lambda: classifier.networks[seen.mode](features)),
        "total": instructions(lambda: classifier.classify(parser.feed(stream), reference)) - physical,
        "physical check": physical,
    }


def monitoring(bundle):
    """At a frame a second, with a bleed to follow, which is the most work. What leads up to it is thinned."""
    monitor, frames = Monitor(Classifier(bundle)), list(demo_night(bundle, hours=1, bleed_at_hours=0.2))
    start, _ = monitor.step(State(), frames[:-MONITORED_SECONDS:10])
    assert start.memory.finding

    def watch():
        state = start
        for window in chunks(frames[-MONITORED_SECONDS:], WINDOW):
            state, _ = monitor.step(state, window)

    return {
        "each_second": instructions(watch, 2) // MONITORED_SECONDS,
        "picture": instructions(lambda: monitor.picture(start), 2),
    }


for path in sorted(SHIPPED.glob("*.bundle")):
    bundle = load_bundle(path)
    for runtime in ["onnxruntime", *["litert"] * (path.stem == "head")]:
        classifier = Classifier(bundle, runtime)
        for sample in bundle.samples:
            print(json.dumps({"model": path.stem, "runtime": runtime, **stages(classifier, sample)}))
    if bundle.manifest.purpose == "head":
        print(json.dumps({"model": path.stem, **monitoring(bundle)}))
