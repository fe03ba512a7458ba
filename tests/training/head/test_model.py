"""The shipped models, from frames to verdicts, on heads that they have never seen."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.verdict import BLEED, NONE
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.training.recipes.head.conditions import Conditions, cases_under, measure
from stroke_eit.training.recipes.head.demo import at_frequencies
from stroke_eit.training.simulation.anatomy.benchmark import SolvedHead
from stroke_eit.training.simulation.head.fem.template import template
from stroke_eit.training.simulation.head.population import draw_head
from stroke_eit.training.simulation.head.splits import transfer
from stroke_eit.training.simulation.head.wearing import latitudes, put_on
from stroke_eit.training.studies import mri
from stroke_eit.training.studies.trial import draw_heads, judged, sided_auc, trial

CLEARED = "none", "ischemia"


@cache
def loaded(model):
    return Classifier(load_bundle(model))


@pytest.fixture
def classifier(model):
    return loaded(model)


def share(rows, truth, *verdicts, least_ml=30):
    return np.mean(
        [row.verdict.verdict in verdicts for row in rows if row.truth == truth and not row.ml < least_ml]
    )


def large_bleeds(heads, hardware, rng, mode="change"):
    cases = cases_under(heads, hardware, mode, Conditions(), rng)
    return cases, np.flatnonzero((cases.label == BLEED) & (cases.ml > 40))


def change(classifier, pattern, ohms, baseline):
    scan, before = (
        [Frame(at_frequencies(pattern, [2000]), 5e-5 * each.ravel(), 5e-5)] for each in (ohms, baseline)
    )
    return classifier.classify(scan, classifier.baseline_or_fault(before))


def test_a_baseline_tells_the_three_classes_apart(classifier, heads):
    rows = trial(classifier, heads, "change", Conditions(), np.random.default_rng(0))
    assert share(rows, "bleed", *CLEARED, least_ml=10) < 0.03  # one of these 46; thresholds allow 1%
    assert share(rows, "bleed", *CLEARED, least_ml=20) == 0
    assert share(rows, "bleed", "bleed") > 0.95
    assert share(rows, "ischemia", "ischemia") > 0.5
    assert share(rows, "none", "none") > 0.3
    assert share(rows, "none", "bleed", "bad_signal") < 0.05
    volumes = [
        row.verdict.volume_ml / row.ml for row in rows if row.truth == "bleed" and row.verdict.volume_ml
    ]
    assert 1 / 1.4 < np.median(volumes) < 1.4


@pytest.mark.parametrize("mode", ["single", "two_frequency"])
def test_one_scan_of_a_sound_head_is_explained_and_seldom_cries_bleed(classifier, heads, mode):
    rows = trial(classifier, heads, mode, Conditions(), np.random.default_rng(0), sided=True)
    assert np.mean([row.verdict.explained for row in rows]) > 0.95
    assert share(rows, "none", "bleed") < 0.1
    assert sided_auc([row for row in rows if row.ml > 30]) > 0.62


def test_no_threshold_lets_one_scan_at_one_frequency_clear_a_bleed_or_guess_one(classifier):
    bands = classifier.bundle.manifest.modes["single"].calibration.bands
    assert not any(band.can_exclude for band in bands)
    assert min(band.bleed_above for band in bands) > 0.66
    assert {band.lost for band in bands} == {0, 1, 2}


def test_a_new_bleed_gets_its_side_and_mirrors_with_the_head(classifier, heads, hardware):
    sides = []
    for seed in range(3):  # some draws are mirrored
        rng = np.random.default_rng(seed)
        cases, rows = large_bleeds(heads, hardware, rng)
        pattern, ohms, baselines = measure(cases, hardware, Conditions(), rng)
        sides += [
            (change(classifier, pattern, ohms[row], baselines[row]).side, cases.left[row]) for row in rows
        ]
    assert np.mean([side == ("left" if left else "right") for side, left in sides]) > 0.85


def test_a_stable_or_shrinking_bleed_and_swapped_files_never_exclude_one(classifier, heads, hardware):
    rng = np.random.default_rng(2)
    cases, rows = large_bleeds(heads, hardware, rng)
    pattern, ohms, baselines = measure(cases, hardware, Conditions(), rng)
    verdicts = {"swapped": [change(classifier, pattern, baselines[row], ohms[row]) for row in rows]}
    for story in "stable", "shrinking":
        cases.baseline[:] += cases.lesion  # the baseline holds the bleed once, then twice over
        pattern, ohms, baselines = measure(cases, hardware, Conditions(), rng)
        verdicts[story] = [change(classifier, pattern, ohms[row], baselines[row]) for row in rows]
    assert any(verdict.verdict == "none" for verdict in verdicts["stable"])
    assert not any(verdict.bleed_excluded for story in verdicts.values() for verdict in story)
    assert not any(verdict.verdict == "none" for verdict in verdicts["swapped"] + verdicts["shrinking"])


def test_two_dead_electrodes_over_a_bleed_do_not_clear_it(classifier, heads, hardware, model):
    rng, dead = np.random.default_rng(4), {"head": [11, 12], "cap": [7, 12]}[model]
    cases, rows = large_bleeds(heads, hardware, rng)
    pattern, ohms, baselines = measure(cases, hardware, Conditions(), rng)
    alive = ~(np.abs(pattern.currents) + np.abs(pattern.sensing))[:, dead].any(axis=1)
    rows = rows[cases.left[rows] == 0]
    verdicts = Counter(change(classifier, pattern, ohms[row] * alive, baselines[row]).verdict for row in rows)
    assert set(verdicts) <= {"bleed", "inconclusive"}
    assert verdicts["bleed"] > 0.7 * len(rows)


def test_an_amplifier_that_compresses_does_not_clear_a_bleed(classifier, heads, hardware):
    rng, verdicts = np.random.default_rng(6), set()
    cases, rows = large_bleeds(heads, hardware, rng)
    pattern, *scans = measure(cases, hardware, Conditions(snr_db=(65, 65)), rng)
    for depth in 0.25, 0.5, 1:
        ceiling = np.abs(scans).max() / depth
        squeezed = ceiling * np.tanh(np.array(scans) / ceiling)
        verdicts |= {change(classifier, pattern, *squeezed[:, row]).verdict for row in rows}
    assert "bleed" in verdicts
    assert not verdicts & set(CLEARED)


def test_one_electrode_that_drifts_is_no_bleed(classifier, heads, hardware):
    rng = np.random.default_rng(7)
    cases = cases_under(heads, hardware, "change", Conditions(cases=3), rng)
    pattern, ohms, baselines = measure(cases, hardware, Conditions(), rng)
    for electrode, row in enumerate(np.flatnonzero(cases.label == NONE)):
        touching = (np.abs(pattern.currents) + np.abs(pattern.sensing))[:, electrode]
        for gain in -0.02, 0.02:
            assert (
                change(classifier, pattern, ohms[row] * (1 + gain * touching), baselines[row]).verdict
                != "bleed"
            )


def test_electrodes_put_on_again_give_no_finding(classifier, heads, hardware):
    rng, shape = np.random.default_rng(5), template(latitudes(hardware.headgear), 64, 20)
    cases = cases_under(heads, hardware, "change", Conditions(cases=1), rng)
    for row in range(3):
        head = draw_head(row, shape)
        for scans in cases.scan, cases.baseline:
            scans[row] = transfer(head.resistance(put_on(head, hardware.headgear, rng), head.conductivity()))
    rows = list(judged(classifier, replace(cases, label=0 * cases.label), hardware, Conditions(), rng, False))
    assert {row.verdict.verdict for row in rows[:3]} <= {"inconclusive", "bad_signal"}


def test_a_head_from_another_source(classifier, hardware, data):
    rng = np.random.default_rng(6)
    heads = draw_heads(str(data / "head_mesh_tizzard/SAH031.mat"), hardware, 4, rng)
    rows = trial(classifier, heads, "change", Conditions(), rng)
    assert share(rows, "bleed", *CLEARED, least_ml=10) == 0
    assert share(rows, "bleed", "bleed") > 0.85


def test_real_anatomy_solved_from_its_voxels_by_another_solver(classifier, data):
    people = []
    for name in "02", "06", "11":
        voxels = np.load(data / f"mri_heads/head{name}_2mm.npz")
        lesions = {key: voxels[key] for key in ("lesion_kind", "lesion_ml", "lesion_centre_mm")}
        # These files hold no slopes, so every tissue drifts as a fifth of the whole.
        slopes, still = np.tile(-voxels["resistance"] / 5, (5, 1, 1)), np.zeros((49, 3, 49))
        facts = voxels["conductivity"], voxels["places_mm"], voxels["resistance"], slopes, still, None
        people.append(
            SolvedHead(
                None,
                name,
                False,
                *facts,
                **lesions,
                lesion_deep=None,
                lesion_change=voxels["lesion_change"] / 1.2,
            )
        )
    rows = [row for each in mri.score(classifier, people, 60, 1).values() for row in each["change"]]
    assert share(rows, "bleed", *CLEARED, least_ml=10) == 0
    assert share(rows, "bleed", "bleed", least_ml=10) > 0.8
    assert share(rows, "none", "none") > 0.3
    assert share(rows, "ischemia", "bleed") == 0


def test_the_measured_mean_of_ten_healthy_people_is_explained_and_is_no_stroke(data):
    verdict = loaded("cap").classify(read(data / "ucl_stroke/Average_Healthy.mat"))
    assert (verdict.mode, verdict.explained, len(verdict.frequencies_hz)) == ("two_frequency", True, 17)
    assert verdict.verdict in ("none", "inconclusive")
