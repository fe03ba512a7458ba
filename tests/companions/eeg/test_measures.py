import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.companions.eeg.bands import BANDS, WAVE_HZ, Spectrum
from stroke_eit.companions.eeg.electrodes import PLACES
from stroke_eit.companions.eeg.plot import HEAD, scalp_map
from stroke_eit.companions.eeg.report import report
from tests.companions.eeg.signals import TEN_TWENTY, background, recording, sine

TONES = dict(zip(BANDS, [(2, 50), (6, 40), (10.3, 30), (17, 20), (26, 10)], strict=True))


@pytest.mark.parametrize("rate", [100, 173.61, 256, 1000])
def test_each_band_has_its_own_tones_power_despite_drift_and_mains(rate):
    wave = sum(sine(*tone, rate=rate) for tone in TONES.values()) + sine(50, 100, rate=rate) * (rate > 100)
    (row,) = report(recording(wave + np.linspace(3000, 5000, len(wave)), rate=rate))["bands"]
    for band, (_, amplitude) in TONES.items():
        assert row[band] == pytest.approx(amplitude**2 / 2, rel=0.02)
    assert row["delta_alpha_ratio"] == pytest.approx((50 / 30) ** 2, rel=0.02)


def test_a_band_filter_passes_its_tone_without_delay():
    spectrum = Spectrum(sum(sine(*tone, rate=WAVE_HZ) for tone in TONES.values()).astype(np.float32), WAVE_HZ)
    for band, tone in TONES.items():
        error = spectrum.filtered(spectrum.gain(band)) - sine(*tone, rate=WAVE_HZ)
        assert np.abs(error[2 * WAVE_HZ : -2 * WAVE_HZ]).max() < 1


@given(st.floats(1.5, 29))
def test_a_tone_keeps_its_power_and_its_frequency(hz):
    (row,) = report(recording(sine(hz, 10) + 100))["bands"]
    assert sum(row[band] for band in BANDS) == pytest.approx(50, rel=0.02)
    assert row["zero_crossing_hz"] == pytest.approx(hz, abs=0.03)


def test_amplitudes_and_duration_between_two_samples():
    wave = np.interp(np.arange(2560) / 256, [0, 2, 2.5, 3, 3.5, 10], [0, 10, 80, -30, 25, 900])
    measured = report(recording(wave), (2, 3.5))
    expected = {"first": 10, "last": 25, "difference": 15, "min": -30, "max": 80, "range": 110}
    (row,) = measured["amplitudes"]
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert (measured["duration"], row["max_at"], row["min_at"]) == (1.5, 2.5, 3)


@pytest.mark.parametrize("samples", [-41, 0, 7, 23])
def test_correlation_and_lag(samples):
    wave, other = background(np.random.default_rng(0), 30, 1000, 2)
    later, inverse, unrelated, *_ = report(
        recording(np.array([wave, np.roll(wave, samples), -wave, other]), rate=1000)
    )["pairs"]
    assert later["lag"] == pytest.approx(samples / 1000, abs=3e-4) and later["highest"] > 0.97
    assert inverse["correlation"] == -1
    assert abs(unrelated["correlation"]) < 0.2 and unrelated["lag"] is None


def test_a_rhythm_gets_the_lag_of_the_nearest_cycle():
    (pair,) = report(recording(np.array([sine(22), sine(22, delay=0.0075)])))["pairs"]
    assert pair["lag"] == pytest.approx(0.0075, abs=3e-4)
    assert pair["correlation"] == pytest.approx(np.cos(2 * np.pi * 22 * 0.0075), abs=0.01)


@pytest.mark.parametrize(("right", "signed"), [(1, 0), (0.5, -0.6), (2, 0.6)])
def test_symmetry_index(right, signed):
    wave, middle = background(np.random.default_rng(0), 10, channels=2)
    measured = report(recording(np.array([right * wave, middle, wave]), ["C4", "Cz", "C3"]))
    assert (measured["symmetry_index"], measured["right_minus_left"]) == pytest.approx((abs(signed), signed))
    assert report(recording(wave, ["C3"]))["symmetry_index"] is None


def test_the_scalp_map_restores_a_plane_and_needs_an_area():
    field = scalp_map(np.array([PLACES[name] for name in TEN_TWENTY]) @ [3, 5], tuple(TEN_TWENTY), 5)
    assert field[2].tolist() == pytest.approx(3 * np.linspace(-HEAD, HEAD, 5), abs=1e-6)
    assert field[-1, 2] == pytest.approx(5 * HEAD) and np.isnan(field[0, 0])
    assert scalp_map(np.ones(3), ("C3", "Cz", "C4")) is None
