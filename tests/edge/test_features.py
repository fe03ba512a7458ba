import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.edge.features.dn import dn_fit, dn_matrices
from stroke_eit.edge.features.planar import PlanarFeatures
from stroke_eit.edge.scans.channels import signs_between, usable
from stroke_eit.edge.scans.disc import electrode_basis, measure, orders, uniform_impedance, uniform_ohms
from stroke_eit.edge.scans.reciprocity import reciprocity
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.single_ended import SingleEnded
from tests.tanks import METAL, PLASTIC, tank_impedance

D = np.diag(orders(16)).astype(float)
PATTERNS = [Pattern.skip(16), Pattern.skip(16, 4), Pattern.skip(32, 2)]


def dn_of(pattern, ohms, reference=None):
    fit = dn_fit(pattern)
    return dn_matrices(fit.nd_change(fit.change(ohms[None], reference)))[0]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_uniform_disc_of_any_conductivity_gives_d(pattern):
    assert dn_of(pattern, 37 * uniform_ohms(pattern)) == pytest.approx(D, abs=1e-9)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_known_change_is_recovered_through_drift_and_offsets(pattern):
    change = np.zeros((32, 32))
    change[0, 3] = change[3, 0] = 0.004
    change[1, 4] = change[4, 1] = -0.003
    basis, before = electrode_basis(pattern.electrodes, 16), uniform_ohms(pattern)
    offsets = pattern.sensing @ np.random.default_rng(0).normal(0, 1e-3 * before.std(), pattern.electrodes)
    after = 1.12 * (before + measure(pattern, basis @ change @ basis.T) + offsets)
    found = np.linalg.inv(dn_of(pattern, 5 * after, 5 * before[None])) - np.linalg.inv(D)
    assert found[:8, :8] == pytest.approx(change[:8, :8], abs=8e-4)


def test_a_matrix_that_is_not_positive_definite_is_nan():
    assert np.isnan(dn_matrices(np.full((1, 528), -1, np.float32))).all()


@given(st.integers(0, 2**32 - 1))
def test_order_orientation_repeats_and_driven_channels_change_nothing(seed):
    rng, z = np.random.default_rng(seed), tank_impedance(METAL)
    whole = Pattern.skip(16, 2, driven=True)
    rows = rng.permutation(np.r_[np.arange(whole.channels), rng.integers(whole.channels, size=9)])
    drive = rng.permuted([whole.currents.argmax(axis=1), whole.currents.argmin(axis=1)], axis=0)[:, rows]
    sense = rng.permuted([whole.plus[rows], whole.minus[rows]], axis=0)
    scrambled = Pattern.from_quadruples(16, *drive, *sense)
    channels = usable(scrambled)
    standard = usable(Pattern.skip(16, 2)).pattern
    signs = signs_between(channels.pattern, standard)
    assert signs * channels.take(measure(scrambled, z)) == pytest.approx(measure(standard, z))


def test_trigonometric_currents_give_adjacent_channels_free_of_contact_impedance():
    recorded = SingleEnded(electrode_basis(16, 8).T[:-1] + 1e-9, 0.0).pattern
    contacts = np.diag(np.random.default_rng(0).uniform(0.5, 2, 16))
    channels = usable(recorded)
    ohms = channels.take(measure(recorded, uniform_impedance(16) + contacts))
    assert ohms == pytest.approx(uniform_ohms(channels.pattern), abs=1e-5)


@pytest.mark.parametrize("snr_db", [30, 50, 70])
def test_one_frame_measures_its_own_noise(snr_db):
    pattern = usable(Pattern.skip(16)).pattern
    clean = uniform_ohms(pattern)
    noise = (
        10 ** (-snr_db / 20) * np.sqrt(np.mean(clean**2)) * np.random.default_rng(0).normal(size=(200, 208))
    )
    extract = PlanarFeatures().extractor(pattern, frozenset(), "single")
    assert extract(clean + noise, None).snr_db.mean() == pytest.approx(snr_db, abs=0.5)


def test_a_batch_gives_what_its_rows_give_and_ignores_a_lost_electrode():
    pattern = usable(Pattern.skip(16)).pattern
    ohms = measure(pattern, np.array([tank_impedance(), tank_impedance(METAL)]))
    ohms *= 1 + 0.01 * np.random.default_rng(0).normal(size=ohms.shape)
    extract = PlanarFeatures().extractor(pattern, frozenset([3]), "single")
    together = extract(ohms, None).values
    ohms[:, (pattern.plus == 3) | (pattern.currents[:, 3] != 0)] = np.nan
    assert extract(ohms[1:], None).values == pytest.approx(together[1:], abs=1e-5)


def test_amplifier_offsets_are_not_taken_for_noise_whichever_way_current_flows():
    source, sink = np.repeat([(i, (i + 1) % 16)[:: 1 - 2 * (i % 2)] for i in range(16)], 16, axis=0).T
    plus = np.tile(np.arange(16), 16)
    recorded = Pattern.from_quadruples(16, source, sink, plus, (plus + 1) % 16)
    ohms = uniform_ohms(recorded) + recorded.sensing @ np.random.default_rng(0).normal(0, 0.01, 16)
    channels = usable(recorded)
    assert reciprocity(channels.pattern).residual(channels.take(ohms)) == pytest.approx(0, abs=1e-9)


@given(st.integers(0, 15), st.sampled_from([1, -1]))
def test_turning_or_mirroring_the_belt_changes_no_feature(by, direction):
    pattern = usable(Pattern.skip(16, 2)).pattern
    z = tank_impedance(METAL) + tank_impedance(PLASTIC, -0.5 + 0.1j)
    order = np.roll(np.arange(16)[::direction], by)
    extract = PlanarFeatures().extractor(pattern, frozenset(), "single")
    original, moved = extract(measure(pattern, np.array([z, z[np.ix_(order, order)]])), None).values
    assert moved == pytest.approx(original, abs=1e-4)
