import numpy as np
import pytest
from scipy.special import logit

from stroke_eit.edge.features.base import Features
from stroke_eit.edge.verdicts.verdict import BLEED, NONE
from stroke_eit.training.learning.calibration import adjusted_threshold, calibrate
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.metrics import Scored, auc, share, summary


def population(rng, rows, separation, snr_db=60.0, lost=0, subjects=None):
    """Scores that are the true log odds of a bleed, times two."""
    label = np.tile([NONE, BLEED], rows // 2)
    evidence = separation * (rng.normal(size=rows) + np.where(label == BLEED, 0.5, -0.5) * separation)
    outputs = np.column_stack([np.zeros(rows), np.full(rows, -50), 2 * evidence, np.ones(rows)])
    features = Features(np.zeros((rows, 1), np.float32), np.full(rows, snr_db), np.ones(rows))
    return outputs, Examples.of(
        features, label=label, subject=np.arange(rows) % (subjects or rows), lost=lost
    )


def test_a_threshold_needs_299_subjects():
    scores = np.linspace(0.2, 1, 1000)
    assert adjusted_threshold(scores, 298, 0.99) is None
    assert adjusted_threshold(scores, 299, 0.99) == 0.2


@pytest.mark.parametrize("bleeds", [299, 1000, 5000])
def test_the_sensitivity_holds_with_95_percent_confidence(bleeds):
    rng = np.random.default_rng(0)
    # For uniform scores, the threshold is the share of new bleeds that it misses.
    missed = np.array([adjusted_threshold(rng.random(bleeds), bleeds, 0.99) for _ in range(2000)])
    assert 0.93 < np.mean(missed <= 0.01) < 0.99


def test_each_band_gets_thresholds_that_hold_on_new_subjects():
    rng = np.random.default_rng(0)
    conditions = [(4.0, 60, 0), (2.0, 40, 0), (3.0, 60, 2)]
    outputs, examples = zip(*(population(rng, 8000, *each) for each in conditions), strict=True)
    calibration = calibrate(np.vstack(outputs), Examples.join(examples), [30, 50], 0.99)
    assert calibration.temperature == pytest.approx(2, rel=0.05)
    assert logit(calibration.band(60, 0).exclude_below) > logit(calibration.band(40, 0).exclude_below) + 1
    assert calibration.band(60, 1) is None
    for each in conditions:
        result = summary(Scored.of(*population(rng, 20000, *each), calibration))
        assert result["sensitivity"]["value"] >= 0.99
        assert result["specificity"]["value"] >= 0.94
        assert result["cleared"]["value"] > 0.2


def test_a_coin_may_not_exclude():
    (band,) = calibrate(*population(np.random.default_rng(0), 8000, 0.1), [30], 0.99).bands
    assert not band.can_exclude


def test_many_scans_of_few_subjects_may_not_exclude():
    (band,) = calibrate(*population(np.random.default_rng(0), 8000, 6.0, subjects=200), [30], 0.99).bands
    assert not band.can_exclude


def test_thresholds_do_not_cross_on_a_model_that_separates_well():
    (band,) = calibrate(*population(np.random.default_rng(0), 8000, 12.0), [30], 0.99).bands
    assert band.exclude_below == band.bleed_above == 0.5


def test_intervals_count_subjects_and_not_rows():
    hits = np.arange(100) < 90
    assert share(hits, np.arange(100)) == {
        "value": 0.9,
        "low": 0.8256,
        "high": 0.9448,
        "count": 90,
        "of": 100,
    }
    assert share(hits, np.arange(100) % 10)["low"] < 0.6
    assert auc(np.array([0, 0, 1, 1], bool), np.array([0.1, 0.4, 0.35, 0.8]), np.arange(4))["value"] == 0.75
