import numpy as np
import pytest

from stroke_eit.edge.features.raw import SKIP_2, RawFeatures
from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.disc import measure
from stroke_eit.firmware_interface.pattern import Pattern
from tests.tanks import METAL, tank_impedance


def extracted(pattern, ohms, sort=False):
    channels = usable(pattern)
    extract = RawFeatures(sort=sort).extractor(channels.pattern, frozenset(), "single")
    return extract(channels.take(np.atleast_2d(ohms)), None)


def test_skip_2_is_unaltered_or_sorted_however_it_was_listed():
    rng = np.random.default_rng(0)
    ohms, order = rng.normal(size=208).astype(np.float32), rng.permutation(208)
    np.testing.assert_array_equal(extracted(SKIP_2.select(order), ohms[order]).values[0], ohms)
    np.testing.assert_array_equal(extracted(SKIP_2, ohms, sort=True).values[0], sorted(ohms))


@pytest.mark.parametrize("pattern", [Pattern.skip(16), Pattern.skip(16, 4), Pattern.skip(32)], ids=repr)
def test_another_pattern_gives_what_skip_2_would_have_measured(pattern):
    z, stride = tank_impedance(METAL, electrodes=pattern.electrodes), pattern.electrodes // 16
    wanted = measure(SKIP_2, z[::stride, ::stride])
    np.testing.assert_allclose(extracted(pattern, measure(pattern, z)).values[0], wanted, atol=1e-5)


@pytest.mark.parametrize("pattern", [SKIP_2, Pattern.skip(16), Pattern.skip(16, 4)], ids=repr)
def test_the_noise_is_stated_as_the_features_have_it(pattern):
    clean = measure(pattern, tank_impedance(METAL))
    noisy = extracted(pattern, clean + 1e-4 * np.random.default_rng(0).normal(size=(200, len(clean))))
    values = extracted(pattern, clean).values
    true_db = 10 * np.log10(np.mean(values**2) / np.mean((noisy.values - values) ** 2))
    assert noisy.snr_db.mean() == pytest.approx(true_db, abs=0.5)
