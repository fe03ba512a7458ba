from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.wording import wording
from stroke_eit.firmware_interface.pattern import Pattern
from tests.tanks import METAL, PLASTIC, dead, frame_of, noisy, tank, tank_impedance, touching

CASES = [(None, "none"), (PLASTIC, "ischemia"), (METAL, "bleed")]


@pytest.mark.parametrize(("sigma", "expected"), CASES)
@pytest.mark.parametrize("pattern", [Pattern.skip(16), Pattern.skip(16, 2), Pattern.skip(32)])
def test_a_simulated_tank_gets_its_class_in_both_modes(tank_classifier, pattern, sigma, expected):
    reference = tank_classifier.baseline(tank(pattern=pattern, seed=1))
    for mode, before in [("single", None), ("change", reference)]:
        verdict = tank_classifier.classify(tank(sigma, pattern=pattern), before)
        assert (verdict.verdict, verdict.mode, verdict.bleed_excluded) == (
            expected,
            mode,
            expected != "bleed",
        )


@pytest.mark.parametrize("pattern", [Pattern.skip(16), Pattern.skip(16, 2)])
def test_errors_that_keep_reciprocity_seldom_hide_metal(tank_classifier, pattern):
    rng, reference = np.random.default_rng(0), tank_classifier.baseline(tank(pattern=pattern, seed=1))
    excluded = []
    for seed in range(25):
        centre = rng.uniform(0, 0.75) * np.exp(2j * np.pi * rng.random())
        (frame,) = noisy(frame_of(tank_impedance(METAL, centre, radius=0.13), pattern), seed=seed)
        top, stray = np.abs(frame.volts).max(), touching(pattern, rng.integers(1, 17))
        for volts in top * np.tanh(frame.volts / top), frame.volts * np.where(stray, 1.3, 1):
            for before in None, reference:
                excluded.append(
                    tank_classifier.classify([replace(frame, volts=volts)], before).bleed_excluded
                )
    assert sum(excluded) <= 1


def test_a_bleed_that_was_there_already_is_not_excluded(tank_classifier):
    verdict = tank_classifier.classify(tank(METAL), tank_classifier.baseline(tank(METAL, seed=1)))
    assert (verdict.verdict, verdict.bleed_excluded) == ("none", False)


def test_a_tank_model_never_clears_a_person():
    classifier = Classifier(load_bundle("tank"), subject="person")
    verdicts = [classifier.classify(tank(sigma)) for sigma, _ in CASES]
    assert [verdict.verdict for verdict in verdicts] == ["inconclusive", "inconclusive", "bleed"]
    assert not any(verdict.bleed_excluded for verdict in verdicts)


def test_an_inconclusive_baseline_is_not_free_of_bleeds(tank_classifier):
    manifest = tank_classifier.bundle.manifest
    single = manifest.modes["single"]
    bands = tuple(structs.replace(band, can_exclude=False) for band in single.calibration.bands)
    single = structs.replace(single, calibration=structs.replace(single.calibration, bands=bands))
    manifest = structs.replace(manifest, modes=manifest.modes | {"single": single})
    unsure = Classifier(replace(tank_classifier.bundle, manifest=manifest))
    assert unsure.classify(tank()).verdict == "inconclusive"
    verdict = unsure.classify(tank(PLASTIC), unsure.baseline(tank(seed=1)))
    assert (verdict.verdict, verdict.bleed_excluded) == ("ischemia", False)


def test_the_verdict_records_what_it_did_without(tank_classifier):
    frames = [dead(frame, 5) for frame in tank(METAL, 9, Pattern.skip(16, hz=[1e3, 1e4, 1e5]))]
    frames = [
        replace(each, volts=np.where(each.pattern.hz == 1e5, np.abs(each.volts[::-1]), each.volts))
        for each in frames
    ]
    frames[4] = replace(frames[4], volts=frames[4].volts * np.arange(624))
    verdict = tank_classifier.classify(frames)
    assert (verdict.verdict, verdict.lost_electrodes, verdict.dropped_frames) == ("bleed", (5,), 1)
    assert (verdict.frequencies_hz, verdict.dropped_hz) == ((1e4,), (1e5,))
    assert (
        wording(verdict).left_out
        == "Left out electrodes: 5. Left out frequencies: 100000 Hz. Left out frames with a glitch: 1."
    )


def test_the_dn_matrix_shows_where_the_metal_is(tank_classifier):
    change = tank_classifier.dn_matrix(tank(METAL), tank_classifier.baseline(tank(seed=1)))
    # cos 1 couples to cos 2 through x, and to sin 2 through y.
    assert np.degrees(np.arctan2(change[0, 3], change[0, 2])) == pytest.approx(45, abs=3)
