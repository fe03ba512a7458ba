"""The shipped model, from frames to verdicts, on heads that it has never seen."""

from collections import Counter

import numpy as np
import pytest

from stroke_eit.edge.scans.reciprocity import design
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.verdict import BLEED
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.recipes.head.conditions import Conditions, measure
from stroke_eit.training.recipes.head.demo import as_sample
from stroke_eit.training.simulation.head.cases import draw_cases
from stroke_eit.training.simulation.head.mirrors import mirrors
from stroke_eit.training.simulation.head.splits import SPLITS, simulate
from stroke_eit.training.studies.trial import draw_heads, trial

PATTERN = Pattern.skip(16, 2)
MODES = ["single", "two_frequency", "change"]


@pytest.fixture(scope="module")
def classifier():
    return Classifier(load_bundle("head"))


def tried(classifier, heads, mode, **conditions):
    return list(trial(classifier, heads, mode, Conditions(**conditions), np.random.default_rng(0)))


def share(rows, truth, *verdicts):
    return np.mean([row.verdict in verdicts for row in rows if row.truth == truth])


def large_bleeds(heads, rng):
    cases = draw_cases(heads, "change", 15, 0, 0, rng)
    return cases, np.flatnonzero((cases.label == BLEED) & (cases.ml > 40))


def change(classifier, ohms, baseline):
    return classifier.classify_sample(as_sample("", "none", "change", PATTERN, ohms, baseline))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("snr_db", "skip"), [(45, 2), (60, 0), (80, 4)])
def test_sound_heads_pass_the_quality_check_and_no_large_bleed_is_cleared(
    classifier, heads, mode, snr_db, skip
):
    rows = tried(classifier, heads, mode, snr_db=(snr_db, snr_db), skip=skip)
    assert not any(row.verdict == "bad_signal" for row in rows)
    assert share(rows, "bleed", "none", "ischemia") == 0


def test_a_baseline_tells_the_three_classes_apart(classifier, heads):
    rows = tried(classifier, heads, "change")
    assert share(rows, "bleed", "bleed") > 0.95
    assert share(rows, "ischemia", "ischemia") > 0.5
    assert share(rows, "none", "none") > 0.45
    assert np.mean([row.likeliest == row.truth for row in rows]) > 0.85


def test_a_new_bleed_gets_its_side_and_rough_volume(classifier, heads):
    rng = np.random.default_rng(1)
    cases, rows = large_bleeds(heads, rng)
    ohms, baselines = measure(cases, "change", PATTERN, Conditions(), rng)
    verdicts = {row: change(classifier, ohms[row], baselines[row]) for row in rows}
    sided = [row for row in rows if verdicts[row].side]
    assert len(sided) > 0.8 * len(rows)
    assert np.mean([(verdicts[row].side == "left") == cases.left[row] for row in sided]) > 0.95
    assert np.median([abs(np.log2(verdicts[row].volume_ml / cases.ml[row])) for row in sided]) < 1


def test_a_stable_or_shrinking_bleed_and_swapped_files_never_exclude_one(classifier, heads):
    rng = np.random.default_rng(2)
    cases, rows = large_bleeds(heads, rng)
    ohms, baselines = measure(cases, "change", PATTERN, Conditions(), rng)
    verdicts = {"swapped": [change(classifier, baselines[row], ohms[row]) for row in rows]}
    for story in "stable", "shrinking":
        cases.partner[:] += cases.lesion  # the baseline holds the bleed once, then twice over
        ohms, baselines = measure(cases, "change", PATTERN, Conditions(), rng)
        verdicts[story] = [change(classifier, ohms[row], baselines[row]) for row in rows]
    assert not any(verdict.bleed_excluded for story in verdicts.values() for verdict in story)
    assert Counter(verdict.verdict for verdict in verdicts["stable"]).most_common(1)[0][0] == "none"
    assert not any(verdict.verdict == "none" for verdict in verdicts["swapped"] + verdicts["shrinking"])


def test_a_scan_against_itself_shows_no_change(classifier, heads):
    rng = np.random.default_rng(3)
    ohms, _ = measure(draw_cases(heads, "single", 1, 0, 0, rng), "single", PATTERN, Conditions(), rng)
    assert {change(classifier, each, each).verdict for each in ohms} == {"none"}


def test_two_dead_electrodes_over_a_bleed_do_not_clear_it(classifier, heads):
    rng = np.random.default_rng(4)
    cases, rows = large_bleeds(heads, rng)
    ohms, baselines = measure(cases, "change", PATTERN, Conditions(), rng)
    verdicts = Counter()
    for row in rows:
        first = int(np.floor(np.arctan2(-cases.centre[row, 0], cases.centre[row, 1]) * 8 / np.pi))
        alive = ~(np.abs(PATTERN.currents) + np.abs(PATTERN.sensing))[:, [first, first + 1]].any(axis=1)
        verdicts[change(classifier, ohms[row] * alive, baselines[row]).verdict] += 1
    assert set(verdicts) <= {"bleed", "inconclusive"}
    assert verdicts["bleed"] > 0.8 * len(rows)


@pytest.mark.parametrize("mode", ["two_frequency", "change"])
def test_an_amplifier_that_compresses_does_not_clear_a_bleed(classifier, heads, mode):
    rng = np.random.default_rng(6)
    cases = draw_cases(heads, mode, 15, 0, 0, rng)
    scans = np.array(measure(cases, mode, PATTERN, Conditions(snr_db=(65, 65)), rng))
    scans, verdicts = scans[:, (cases.label == BLEED) & (cases.ml > 20)], set()
    for depth in 0.25, 0.5, 1:
        ceiling = np.abs(scans).max() / depth
        for pair in (ceiling * np.tanh(scans / ceiling)).swapaxes(0, 1):
            sample = as_sample("", "none", mode, PATTERN, *pair)
            before = sample.reference and classifier.baseline_or_fault(sample.reference)
            verdicts.add(classifier.classify(sample.frames, before or None).verdict)
    assert verdicts & {"bleed", "inconclusive"}
    assert not verdicts & {"none", "ischemia"}


def test_a_belt_put_on_again_gives_no_finding(classifier):
    rng = np.random.default_rng(5)
    twice = simulate(SPLITS["unseen"]._replace(belts=2), 16, 6, rng)["healthy"][:, :, 0]
    ohms = twice @ design(PATTERN).T + 0.02 * rng.normal(size=(6, 2, PATTERN.channels))
    assert {change(classifier, *pair).verdict for pair in ohms} <= {"inconclusive", "bad_signal"}


def test_a_head_from_another_source(classifier, data):
    heads = draw_heads(data / "head_mesh_tizzard/SAH031.mat", 16, 6, np.random.default_rng(6))
    rows = {mode: tried(classifier, heads, mode) for mode in MODES}
    assert all(share(each, "bleed", "none", "ischemia") == 0 for each in rows.values())
    assert share(rows["change"], "bleed", "bleed") > 0.9


def test_a_mirrored_head_gets_the_mirrored_verdict(classifier, heads):
    rng = np.random.default_rng(7)
    cases, rows = large_bleeds(heads, rng)
    row = rows[np.abs(cases.centre[rows, 0]).argmax()]
    pair = np.array([cases.scan[row], cases.partner[row]])
    own, mirrored = (
        change(classifier, *each @ design(PATTERN).T) for each in (pair, pair[:, mirrors(16)[1].pairs])
    )
    assert (own.side, mirrored.side) == (("left", "right") if cases.left[row] else ("right", "left"))
    assert own.probabilities == pytest.approx(mirrored.probabilities, abs=0.01)
