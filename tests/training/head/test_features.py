"""`stroke_eit.edge.features.head`, on simulated heads and with the shipped models' settings."""

from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace

from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.reciprocity import design, rms
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.verdict import NONE
from stroke_eit.firmware_interface.cap import CAP_INJECTIONS, cap_layout
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.recipes.head.conditions import Conditions, Hardware, cases_under, measure
from tests.training.head.conftest import HARDWARE, heads_for

AXES = 8  # of the lesion's, which lead the features


@cache
def settings(model):
    return load_bundle(model).manifest.features


@cache
def extractor(model, pattern, mode, lost=()):
    return settings(model).extractor(pattern, frozenset(lost), mode)


def measured(model, mode, snr_db, hardware=None, pattern=0):
    hardware, conditions = (
        hardware or HARDWARE[model](),
        Conditions(cases=6, snr_db=(snr_db, snr_db), pattern=pattern),
    )
    cases = cases_under(heads_for(model), hardware, mode, conditions, np.random.default_rng(0))
    return cases, *measure(cases, hardware, conditions, np.random.default_rng(1))


@pytest.mark.parametrize("mode", ["single", "two_frequency", "change"])
@pytest.mark.parametrize("snr_db", [45, 60])
def test_the_noise_is_measured_from_the_frame(model, mode, snr_db):
    cases, pattern, ohms, baseline = measured(model, mode, snr_db)
    seen = extractor(model, pattern, mode)(ohms, baseline, cases.hz)
    # A reference electrode adds to the frame's rms, and so to its noise, but tells nothing of the head.
    assert np.median(seen.snr_db) == pytest.approx(snr_db - 1.3 * (model == "cap"), abs=1.5)


def test_every_frequency_of_a_change_lowers_its_noise():
    cases, pattern, ohms, baseline = measured("head", "change", 200)
    noise = (
        np.random.default_rng(0).normal(size=(2, len(ohms), 16, pattern.channels))
        * 10**-2.25
        * rms(ohms)[..., None]
    )
    one, all16 = (
        extractor("head", pattern, "change")(
            ohms + noise[0, :, :n], baseline + noise[1, :, :n], np.geomspace(5, 2e3, n)
        )
        for n in (1, 16)
    )
    assert np.median(all16.snr_db - one.snr_db) == pytest.approx(12, abs=1)
    healthy = cases.label == NONE
    assert rms(all16.values[healthy, :AXES]).mean() < rms(one.values[healthy, :AXES]).mean()


def test_frequencies_between_the_two_of_training_give_the_same_features():
    cases, pattern, ohms, _ = measured("head", "two_frequency", 80)
    hz = np.array([25, 100, 500, 1000, 2000.0])
    lowness = np.interp(hz, *settings("head").spectrum)
    lowness = np.r_[lowness, 1 - lowness[1:-1]]  # so that the mean stays in the middle
    hz = np.exp(
        np.interp(-lowness, -np.array(settings("head").spectrum[1]), np.log(settings("head").spectrum[0]))
    )
    spectrum = ohms[:, 1:] + np.sort(lowness)[::-1, None] * (ohms[:, :1] - ohms[:, 1:])
    extract = extractor("head", pattern, "two_frequency")
    two, many = (
        extract(*each).values[:, :AXES] for each in [(ohms, None, cases.hz), (spectrum, None, np.sort(hz))]
    )
    assert rms((many - two).ravel()) < 0.1 * rms(two.ravel())


def test_the_place_of_the_reference_changes_nothing():
    cases, pattern, ohms, baseline = measured("cap", "change", 60)
    rng, extract = np.random.default_rng(2), extractor("cap", pattern, "change")
    elsewhere = [
        each + 20 * rng.normal(size=(len(each), 1, 31))[..., pattern.injection] for each in (ohms, baseline)
    ]
    own, moved = (extract(*each, cases.hz).values for each in [(ohms, baseline), elsewhere])
    assert rms((moved - own)[:, :AXES].ravel()) < 0.02 * rms(own[:, :AXES].ravel())


def test_a_cap_without_a_reference_shows_the_same_lesions():
    paired = Pattern.from_injections(32, [(a - 1, b - 1) for a, b in CAP_INJECTIONS])
    seen = []
    for hardware in None, Hardware.of(cap_layout(reference=False), paired):
        cases, pattern, ohms, baseline = measured("cap", "change", 75, hardware)
        seen.append(extractor("cap", pattern, "change")(ohms, baseline, cases.hz).values[:, :AXES])
    assert np.corrcoef(*np.reshape(seen, (2, -1)))[0, 1] > 0.97


def test_a_pattern_that_shows_less_says_so():
    snr_db = []
    for pattern, lost in (0, ()), (0, (3, 4)), (2, ()):  # skip 2, without two electrodes, and skip 4
        cases, pattern, ohms, baseline = measured("head", "change", 60, pattern=pattern)
        snr_db.append(np.median(extractor("head", pattern, "change", lost)(ohms, baseline, cases.hz).snr_db))
    assert snr_db[0] > max(snr_db[1:]) + 1


def test_fitting_the_head_to_its_baseline_quietens_the_drift_of_its_tissues():
    cases, pattern, ohms, baseline = measured("head", "change", 80)
    own, healthy = settings("head"), cases.label == NONE
    slopes = own.rows(own.slopes)
    slopes[5:] = 0  # the mean head's, whatever the baseline
    fitted, unfitted = (
        each.extractor(pattern, frozenset(), "change")(ohms, baseline, cases.hz).values[healthy, :40]
        for each in (own, replace(own, slopes=slopes.astype("<f4").tobytes()))
    )
    assert rms(fitted).mean() < 0.8 * rms(unfitted).mean()


def test_what_a_lost_electrode_reads_changes_nothing():
    cases, pattern, ohms, baseline = measured("head", "change", 60)
    extract = extractor("head", pattern, "change", (5,))
    touching = (pattern.currents[:, 5] != 0) | (pattern.sensing[:, 5] != 0)
    damaged = extract(np.where(touching, np.nan, ohms), baseline, cases.hz)
    np.testing.assert_array_equal(damaged.values, extract(ohms, baseline, cases.hz).values)


def test_a_wrong_current_changes_nothing(model):
    cases, pattern, ohms, _ = measured(model, "single", 60)
    own, doubled = (extractor(model, pattern, "single")(k * ohms, None, cases.hz).values for k in (1, 2))
    np.testing.assert_allclose(doubled, own, atol=0.01)


def test_data_made_reciprocal_do_not_pass_for_clean():
    cases, pattern, *both = measured("head", "change", 45)
    sums = design(usable(pattern).pattern)
    ohms, baseline = (each @ (sums @ np.linalg.pinv(sums)) for each in both)
    assert np.isnan(extractor("head", pattern, "single")(ohms, None, cases.hz).snr_db).all()
    assert extractor("head", pattern, "change")(ohms, baseline, cases.hz).snr_db.max() < 53
