"""`stroke_eit.edge.features.belt`, on simulated heads and with the shipped model's settings."""

import numpy as np
import pytest

from stroke_eit.edge.features.belt import CONTEXT, VHED
from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.reciprocity import design, rms
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.recipes.head.conditions import Conditions, measure
from stroke_eit.training.simulation.head.cases import draw_cases

AXES = 103
MODES = ["single", "two_frequency", "change"]


@pytest.fixture(scope="module")
def settings():
    return load_bundle("head").manifest.features


def skip(count):
    return usable(Pattern.skip(16, count)).pattern


def measured(heads, mode, pattern, snr_db):
    cases = draw_cases(heads, mode, 3, 0, 0, np.random.default_rng(0))
    return measure(cases, mode, pattern, Conditions(snr_db=(snr_db, snr_db)), np.random.default_rng(1))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("lost", [(), (3, 4)])
@pytest.mark.parametrize("snr_db", [45, 60])
def test_the_noise_is_measured_from_the_frame(settings, heads, mode, lost, snr_db):
    seen = settings.extractor(skip(2), frozenset(lost), mode)(*measured(heads, mode, skip(2), snr_db))
    assert np.median(seen.snr_db) == pytest.approx(snr_db, abs=1)
    assert seen.values.shape[1] == AXES * (1 if mode == "single" else 2) + VHED + CONTEXT + 16


def test_patterns_agree_on_a_head_and_one_that_amplifies_noise_says_so(settings, heads):
    seen = {
        count: settings.extractor(skip(count), frozenset(), "single")(
            *measured(heads, "single", skip(count), 70)
        )
        for count in (0, 2, 4)
    }
    for count in 0, 4:
        assert (
            rms((seen[count].values - seen[2].values)[:, :24]).mean()
            < 0.2 * rms(seen[2].values[:, :24]).mean()
        )
    assert np.median(seen[4].snr_db) < np.median(seen[2].snr_db) - 5


def test_what_a_lost_electrode_reads_changes_nothing(settings, heads):
    ohms, baseline = measured(heads, "change", skip(2), 60)
    extract = settings.extractor(skip(2), frozenset([5]), "change")
    touching = (skip(2).currents[:, 5] != 0) | (skip(2).sensing[:, 5] != 0)
    damaged = extract(np.where(touching, np.nan, ohms), baseline)
    np.testing.assert_array_equal(damaged.values, extract(ohms, baseline).values)


def test_large_offsets_are_taken_out(settings, heads):
    ohms, _ = measured(heads, "single", skip(2), 60)
    offsets = (
        0.05 * rms(ohms)[:, None] * np.random.default_rng(2).normal(size=(len(ohms), 16)) @ skip(2).sensing.T
    )
    extract = settings.extractor(skip(2), frozenset(), "single")
    clean, offset = extract(ohms, None), extract(ohms + offsets, None)
    assert rms((offset.values - clean.values)[:, :AXES]).mean() < 0.3
    assert np.median(offset.snr_db) > 58


def test_data_made_reciprocal_do_not_pass_for_clean(settings, heads):
    reciprocal = design(skip(2)) @ np.linalg.pinv(design(skip(2)))
    ohms, baseline = (each @ reciprocal for each in measured(heads, "change", skip(2), 45))
    assert np.isnan(settings.extractor(skip(2), frozenset(), "single")(ohms, None).snr_db).all()
    assert settings.extractor(skip(2), frozenset(), "change")(ohms, baseline).snr_db.max() < 53
