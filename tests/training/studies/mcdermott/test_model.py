from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from stroke_eit.edge.daemon.exam import OpenExam
from stroke_eit.edge.daemon.service import Daemon
from stroke_eit.edge.features.raw import SKIP_2
from stroke_eit.edge.home import home
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.export.studies import export_model
from stroke_eit.firmware_interface.emulators import Emulator
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.studies.mcdermott.frames import draw
from stroke_eit.training.studies.mcdermott.model import svm_model
from tests.edge.daemon.rig import Rig, running
from tests.tanks import dead


@pytest.fixture(scope="module")
def path(load, tmp_path_factory):
    (path,) = export_model(next(svm_model("small", load)), tmp_path_factory.mktemp("svm"))
    return path


@pytest.fixture(scope="module")
def cases(load):
    test = load("test")
    ohms, bleed, _ = draw(test["healthy"], test["bleeds"], 96, 60, np.random.default_rng(0))
    return [Sample.of("", "bleed", SKIP_2, row, None).frames for row in ohms], bleed


@pytest.mark.parametrize("subject", ["person", "phantom", "unstated"])
def test_it_flags_bleeds_but_clears_nobody_and_says_nothing_of_ischemia(path, cases, subject):
    classifier = Classifier(load_bundle(path), subject=subject)
    verdicts = [classifier.classify(frames) for frames in cases[0]]
    assert {verdict.verdict for verdict in verdicts} == {"bleed", "inconclusive"}
    assert np.mean([verdict.verdict == "bleed" for verdict in verdicts] == cases[1]) > 0.85
    assert not any(verdict.bleed_excluded for verdict in verdicts)
    assert all(verdict.probabilities["none"] == verdict.probabilities["ischemia"] for verdict in verdicts)


def test_even_with_thresholds_that_exclude_it_clears_no_person(path, cases):
    bundle = load_bundle(path)
    mode = bundle.manifest.modes["single"]
    assert not any(band.can_exclude for band in mode.calibration.bands)
    bands = tuple(
        structs.replace(band, can_exclude=True, exclude_below=0.5) for band in mode.calibration.bands
    )
    mode = structs.replace(mode, calibration=structs.replace(mode.calibration, bands=bands))
    bundle = replace(bundle, manifest=structs.replace(bundle.manifest, modes={"single": mode}))
    for subject, clears in ("phantom", True), ("person", False):
        classifier = Classifier(bundle, subject=subject)
        assert any(classifier.classify(frames).bleed_excluded for frames in cases[0][:8]) == clears


def test_it_gives_no_finding_on_a_head_with_a_skull_or_with_a_dead_electrode(path, cases):
    classifier = Classifier(load_bundle(path))
    skulled = [classifier.classify(sample.frames) for sample in load_bundle("head").samples]
    assert {verdict.verdict for verdict in skulled} <= {"inconclusive", "bad_signal"}
    assert not any(verdict.explained for verdict in skulled)
    assert classifier.classify(cases[0][-1]).explained
    assert classifier.classify([dead(cases[0][-1][0], 5)]).verdict == "bad_signal"


def test_the_daemon_runs_it(path):
    samples = {sample.name: sample.frames for sample in load_bundle(path).samples}
    with Emulator(samples["healthy"], rate=100) as emulator:
        exam = OpenExam.first(home(), str(path), "onnxruntime", "unstated")
        rig = Rig(Daemon(exam, Profile(port=str(emulator.port), timeout_seconds=60)), emulator)
        rig.daemon.report = rig.results.append
        with running(rig.daemon):
            found = {name: rig.scan(frames).verdict.verdict for name, frames in samples.items()}
    assert found == {"healthy": "inconclusive", "bleed": "bleed"}
