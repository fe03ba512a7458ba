from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from scipy.optimize import nnls

from stroke_eit.edge.physics import inclusions
from stroke_eit.edge.physics.pursuit import left_over
from stroke_eit.edge.scans.disc import measure
from stroke_eit.edge.scans.reciprocity import design
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.verdict import CLASSES
from stroke_eit.firmware_interface.pattern import Pattern
from tests.tanks import METAL, PLASTIC, frame_of, noisy, tank, tank_impedance, touching


def answering(bundle, finding):
    """The same bundle, with networks that give that class whatever they are shown."""
    classifier = Classifier(bundle)
    outputs = np.array([[*(20.0 * (name == finding) for name in CLASSES), 0, 0, 0]])
    classifier.networks = dict.fromkeys(classifier.networks, lambda features: outputs)
    return classifier


@pytest.mark.parametrize("sigma", [0.02, 50])
def test_the_formula_for_a_disc_agrees_with_finite_elements(sigma):
    index, pattern = 7, Pattern.skip(16, 2)
    rho = inclusions.RHO[1]
    turn = inclusions.CENTRES[index] / (a := abs(inclusions.CENTRES[index]))
    near, far = (a - rho) / (1 - a * rho), (a + rho) / (1 + a * rho)
    added = tank_impedance(sigma, turn * (near + far) / 2, radius=(far - near) / 2) - tank_impedance()
    formula = inclusions.discs(16, (1 - sigma) / (1 + sigma))[index * len(inclusions.RHO) + 1]
    assert np.linalg.norm(design(pattern) @ formula - measure(pattern, added)) < 0.08 * np.linalg.norm(
        measure(pattern, added)
    )


@given(st.integers(0, 2**32 - 1))
def test_with_enough_steps_the_pursuit_is_least_squares_without_negative_weights(seed):
    rng = np.random.default_rng(seed)
    shapes, target = rng.normal(size=(30, 8)), rng.normal(size=30)
    shapes = (shapes / np.linalg.norm(shapes, axis=0)).astype(np.float32)
    assert left_over(shapes, 8, target, 16) == pytest.approx(nnls(shapes, target)[1] ** 2, rel=1e-3)


@pytest.mark.parametrize("with_baseline", [False, True])
def test_a_network_cannot_clear_metal_by_itself(with_baseline):
    classifier = answering(load_bundle("tank"), "ischemia")
    baseline = classifier.baseline(tank(seed=1)) if with_baseline else None
    assert classifier.classify(tank(PLASTIC), baseline).bleed_excluded
    verdict = classifier.classify(tank(METAL), baseline)
    assert (verdict.verdict, verdict.explained) == ("inconclusive", True)


def test_a_network_cannot_call_a_drifted_electrode_a_bleed():
    classifier, (frame,) = answering(load_bundle("tank"), "bleed"), tank(pattern=Pattern.skip(16, 2))
    drifted = replace(frame, volts=frame.volts * (1 - 0.03 * touching(frame.pattern, 9)))
    verdict = classifier.classify([drifted], classifier.baseline(tank(pattern=frame.pattern, seed=1)))
    assert (verdict.verdict, verdict.explained) == ("inconclusive", False)
    assert "electrode 9 has drifted" in verdict.reason


@pytest.fixture(scope="module")
def head():
    bundle = load_bundle("head")
    return bundle, next(each.frames[0] for each in bundle.samples if len(each.pattern.frequencies) == 2)


@pytest.mark.parametrize(
    ("low", "high", "cause"),
    [(1e3, 1e3, "units"), (0.02, 0.02, "units"), (3, 1, "at each frequency"), (1, 1.5, "at each frequency")],
)
def test_a_head_must_have_a_plausible_size_at_and_between_its_frequencies(head, low, high, cause):
    classifier, frame = answering(head[0], "ischemia"), head[1]
    factors = np.where(frame.pattern.hz == frame.pattern.frequencies[0], low, high)
    verdict = classifier.classify([replace(frame, volts=frame.volts * factors)])
    assert (verdict.verdict, verdict.explained) == ("bad_signal", False)
    assert cause in verdict.reason


@pytest.mark.parametrize(
    ("calibrated", "excluded"),
    [
        ({}, False),
        ({"source": "measured"}, False),
        ({"source": "measured", "on_people": True, "sensitivity": 0.95}, False),
        ({"source": "measured", "on_people": True, "sensitivity": 0.99}, True),
    ],
)
def test_only_full_calibration_on_people_lets_a_head_model_exclude(head, calibrated, excluded):
    bundle, mode = head[0], head[0].manifest.modes["single"]
    bands = tuple(
        structs.replace(each, can_exclude=True, exclude_below=0.1) for each in mode.calibration.bands
    )
    mode = structs.replace(mode, calibration=structs.replace(mode.calibration, bands=bands, **calibrated))
    bundle = replace(bundle, manifest=structs.replace(bundle.manifest, modes={"single": mode}))
    healthy = next(each for each in bundle.samples if each.name.startswith("healthy"))
    verdict = answering(bundle, "ischemia").classify(healthy.frames)
    assert (verdict.verdict, verdict.bleed_excluded) == ("ischemia", excluded)


@pytest.mark.parametrize("sigma", [None, PLASTIC, METAL])
def test_a_tank_of_a_heads_size_is_still_no_head(sigma):
    frames = noisy(frame_of(100 * tank_impedance(sigma), Pattern.skip(16, 2)))
    verdict = answering(load_bundle("head"), "bleed").classify(frames)
    assert verdict.verdict in ("inconclusive", "bad_signal")
    assert "tank model" in verdict.reason
