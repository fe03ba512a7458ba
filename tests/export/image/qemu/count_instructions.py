"""Runs in the guest, where a nanosecond is one instruction. Prints a line per model, runtime and case."""

import json
from dataclasses import replace
from time import perf_counter_ns

import numpy as np

from stroke_eit.edge.daemon.intake import WINDOW
from stroke_eit.edge.verdicts.bundle import SHIPPED, load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.firmware_interface.emulators import WireFirmware
from stroke_eit.firmware_interface.protocols.wire import Kind, Parser, packet


def instructions(job):
    counts = []
    for _ in range(5):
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
    return {
        "mode": seen.mode,
        "parse": instructions(lambda: parser.feed(stream)),
        "quality": instructions(lambda: list(classifier.scanner.observe(frames, reference))),
        "features": instructions(lambda: classifier.features(seen)),
        "network": instructions(lambda: classifier.networks[seen.mode](features)),
        "total": instructions(lambda: classifier.classify(parser.feed(stream), reference)),
    }


for path in sorted(SHIPPED.glob("*.bundle")):
    bundle = load_bundle(path)
    for runtime in "onnxruntime", "litert":
        classifier = Classifier(bundle, runtime)
        for sample in bundle.samples:
            print(json.dumps({"model": path.stem, "runtime": runtime, **stages(classifier, sample)}))
