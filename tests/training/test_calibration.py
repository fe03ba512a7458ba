import numpy as np
import pytest
from scipy.special import logit, ndtr

from stroke_eit.edge.features.base import Features
from stroke_eit.edge.verdicts.verdict import BLEED, NONE
from stroke_eit.training.learning.calibration import adjusted_threshold, calibrate
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.metrics import Scored, auc, share, summary
from stroke_eit.training.learning.tables import results_table
from stroke_eit.training.studies.thresholds import Support, bleeds_needed, recalibrate, supported_sensitivity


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


def test_three_subjects_that_all_rank_right_leave_wide_intervals():
    bleed = np.array([0, 0, 1], bool)
    figure = auc(bleed, np.array([0.1, 0.2, 0.9]), np.arange(3))
    assert (figure["value"], figure["high"]) == (1, 1)
    assert figure["low"] < 0.5
    assert share(np.ones(3, bool), np.arange(3))["low"] < 0.5


@pytest.mark.parametrize(("each", "separation"), [(3, 3.0), (10, 2.0), (50, 1.0)])
def test_the_interval_of_the_auc_holds_the_truth(each, separation):
    rng, bleed, truth = np.random.default_rng(0), np.arange(2 * each) < each, ndtr(separation / 2**0.5)
    studies = rng.normal(size=(300, 2 * each)) + separation * bleed
    figures = [auc(bleed, scores, np.arange(2 * each)) for scores in studies]
    assert np.mean([figure["low"] <= truth <= figure["high"] for figure in figures]) > 0.92


def test_tied_scores_count_as_half():
    assert auc(np.array([0, 0, 1, 1], bool), np.array([0.0, 1, 1, 1]), np.arange(4))["value"] == 0.75


def test_a_table_has_one_figure_to_a_cell():
    result = {"subjects": 4, "sensitivity": share(np.array([1, 1, 1, 0], bool), np.arange(4))}
    assert "| 0.750 | 0.301 to 0.954 | 3 of 4 |" in results_table({"one": result})
    values, intervals, counts = results_table({"one": result, "other": result}).split("\n\n")
    assert values.endswith("| 0.750 | 0.750 |")
    assert intervals.endswith("| 0.301 to 0.954 | 0.301 to 0.954 |")
    assert counts.endswith("| 3 of 4 | 3 of 4 |")


@pytest.fixture(scope="module")
def simulated():
    rng = np.random.default_rng(0)
    parts = [population(rng, 2000, 6.0, snr_db, lost) for snr_db in (35, 45, 60) for lost in (0, 1)]
    outputs, examples = zip(*parts, strict=True)
    return calibrate(np.vstack(outputs), Examples.join(examples), [30, 40, 50], 0.99)


def after_study(old, outputs, examples, asked=None, of_people=False, same_network=True):
    return recalibrate(outputs, examples, old, Support.of(examples, old, asked, of_people), same_network)


@pytest.mark.parametrize("bleeds", [1, 2, 6, 28, 29, 298, 299, 1000])
def test_the_sensitivity_that_is_offered_is_the_most_that_can_be_had(bleeds):
    offered, scores = supported_sensitivity(bleeds), np.linspace(0.1, 1, bleeds)
    assert bleeds_needed(offered) <= bleeds
    assert adjusted_threshold(scores, bleeds, offered - 1e-9) is not None
    assert adjusted_threshold(scores, bleeds, offered + 0.001) is None


def test_a_small_study_keeps_the_sensitivity_that_it_states(simulated):
    rng, kept = np.random.default_rng(0), []
    later = population(rng, 600, 1.5)
    for _ in range(60):
        new = after_study(simulated, *population(rng, 16, 1.5))
        assert (new.provisional, new.sensitivity) == (True, 0.687)
        kept.append(1 - Scored.of(*later, new).cleared[later[1].label == BLEED].mean() >= new.sensitivity)
    assert np.mean(kept) >= 0.95


def test_a_small_study_pools_its_bands_and_leaves_the_rest(simulated):
    rng = np.random.default_rng(0)
    outputs, examples = zip(population(rng, 6, 6.0, 45), population(rng, 6, 6.0, np.inf), strict=True)
    study = np.vstack(outputs), Examples.join(examples)
    new = after_study(simulated, *study)
    assert set(Scored.of(*study, new).outcome) == {"none", "bleed"}
    assert [new.band(*each) for each in [(35, 0), (60, 1)]] == [simulated.band(35, 0), simulated.band(60, 1)]

    other = after_study(simulated, *study, same_network=False)
    assert set(Scored.of(*population(rng, 20, 6.0, 35), other).outcome) == {"inconclusive"}


def test_only_the_bands_that_a_large_study_reaches_exclude(simulated):
    new = after_study(simulated, *population(np.random.default_rng(0), 600, 6.0))
    assert (new.provisional, new.sensitivity) == (False, 0.99)
    assert [(band.lost, band.min_snr_db) for band in new.bands if band.can_exclude] == [(0, 50)]


def test_a_lower_sensitivity_excludes_only_when_it_is_asked_for(simulated):
    study = population(np.random.default_rng(0), 120, 8.0)
    assert "give --sensitivity 0.951" in Support.of(study[1], simulated, None, False).advice()
    assert after_study(simulated, *study).provisional
    assert not after_study(simulated, *study, 0.951).provisional
    assert after_study(simulated, *study, 0.8).provisional


def test_few_people_clear_nobody_unless_that_is_asked_for(simulated):
    study = population(np.random.default_rng(0), 16, 8.0)
    assert "give --sensitivity 0.687" in Support.of(study[1], simulated, None, True).advice()
    assert not any(band.can_exclude for band in after_study(simulated, *study, of_people=True).bands)
    asked = after_study(simulated, *study, 0.687, of_people=True)
    assert asked.provisional
    assert asked.band(60, 0).can_exclude
