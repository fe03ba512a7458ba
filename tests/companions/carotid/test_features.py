import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from stroke_eit.companions.carotid.denoising import denoise
from stroke_eit.companions.carotid.outline import outline
from stroke_eit.companions.carotid.region import region_features
from stroke_eit.companions.carotid.sonogram import Sonogram
from stroke_eit.companions.carotid.texture import texture
from tests.companions.carotid.phantoms import artery, read, speckled

NOISE = np.random.default_rng(0).random((256, 256), np.float32)


def dice(found, truth):
    return 2 * np.sum(found & truth) / (found.sum() + truth.sum())


@settings(max_examples=6)
@given(st.integers(32, 256), st.integers(32, 256))
@example(250, 250)
def test_without_a_threshold_the_picture_comes_back_at_any_size(rows, columns):
    grey = NOISE[:rows, :columns]
    assert np.allclose(denoise(grey, (0, 0, 0)), grey, atol=1e-4)


def test_denoising_removes_speckle_and_keeps_edges_that_a_blur_loses():
    clean, _ = artery()
    noisy, edges = speckled(clean), np.hypot(*np.gradient(clean)) > 0.05
    before, after, blurred = (
        (each - clean) ** 2 for each in (noisy, denoise(noisy), gaussian_filter(noisy, 2))
    )
    assert after.mean() < before.mean() / 4
    assert after[edges].mean() < min(before[edges].mean(), blurred[edges].mean() / 2)


def test_a_black_border_does_not_hide_the_speckle():
    clean = np.full((100, 100), 0.5, np.float32)
    noisy = speckled(clean)
    assert denoise(np.pad(noisy, 70))[90:150, 90:150].std() < noisy.std() * 0.6


@pytest.mark.parametrize(
    ("centre", "radii"), [((0.4, 0.3), (0.08, 0.08)), ((0.6, 0.7), (0.14, 0.17)), ((0.5, 0.5), (0.1, 0.45))]
)
def test_the_lumen_is_found_across_and_along_the_artery(centre, radii):
    grey, lumen = artery(centre=centre, radii=radii)
    assert dice(outline(denoise(speckled(grey))), lumen) > 0.9


def test_the_outline_matches_the_masks_of_real_carotids(data):
    sonograms = [read(path, masks=True) for path in (data / "us_carotid_cca" / "images").iterdir()]
    overlaps = [dice(outline(sonogram.denoised), sonogram.mask) for sonogram in sonograms]
    assert len(overlaps) == 15 and min(overlaps) > 0.8 and np.mean(overlaps) > 0.9


def test_texture_of_uniform_noise():
    expected = {
        "mean": 1 / 2,
        "spread": 12**-0.5,
        "kurtosis": -6 / 5,
        "angular_second_moment": 1 / 32**2,
        "entropy": 10,
        "variance": (32**2 - 1) / 12,
        "contrast": (32**2 - 1) / 6,
        "fractal_dimension": 3,
    }
    features = texture(NOISE)
    assert len(features) == 33
    assert {name: features[name] for name in expected} == pytest.approx(expected, rel=0.02)
    assert [features["skewness"], features["correlation"]] == pytest.approx([0, 0], abs=0.02)
    assert features["coarseness"] < texture(gaussian_filter(NOISE, 3))["coarseness"]


def test_stripes_show_in_their_own_direction_and_period():
    stripes = np.float32(0.5 + 0.3 * np.sin(2 * np.pi * np.indices((240, 240))[0] / 24))
    layers, columns = texture(stripes), texture(stripes.T)
    assert [layers["angular_sum_down"], layers["angular_sum_across"]] == pytest.approx([1, 0], abs=0.01)
    assert layers["absolute_gradient"] == pytest.approx(4 * 0.3 / 24, rel=0.02)
    for features, family, strongest in [
        (layers, "gabor", "gabor_down_24"),
        (columns, "gabor", "gabor_across_24"),
        (layers, "radial", "radial_sum_low"),
        (layers, "hog", "hog_90"),
        (columns, "hog", "hog_0"),
    ]:
        assert max((name for name in features if name.startswith(family)), key=features.get) == strongest


def test_shape_and_tones_of_a_clear_round_lumen():
    features = region_features(*artery(radii=(0.16, 0.16)))
    expected = {"width": 80, "area": np.pi * 40**2, "perimeter": 80 * np.pi, "extent": np.pi / 4}
    expected |= {"roundness": 1, "convexity": 1, "solidity": 1, "grey_scale_median": 0.08, "wall_median": 0.8}
    assert len(features) == 30
    assert {name: features[name] for name in expected} == pytest.approx(expected, rel=0.03)
    assert features["length_irregularity"] < 0.02 and features["correlogram_1"] > 0.9
    assert features["plaque_volume"] == features["connectivity"] == 0


def test_plaques_are_counted_and_sized():
    grey, lumen = artery(radii=(0.16, 0.16))
    grey[110:120, 110:120] = grey[130:140, 125:135] = 0.7
    features = region_features(grey, lumen)
    assert features["connectivity"] == 2
    assert features["plaque_volume"] == pytest.approx(4 / 3 * np.pi * (200 / np.pi) ** 1.5)
    assert features["bright_grains_15"] > 3 * features["bright_grains_7"]


def test_a_notch_makes_the_shape_irregular():
    grey, lumen = artery()
    lumen[120:130, 120:] = False
    features = region_features(grey, lumen)
    assert (
        features["convexity"] < 0.8 and features["solidity"] < 0.92 and features["length_irregularity"] > 0.2
    )


@settings(max_examples=12)
@given(
    st.integers(32, 256), st.sampled_from([0, 0.02, 1]), st.sampled_from(["none", "all", "line", "specks"])
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_all_63_features_are_finite_for_any_picture_and_mask(rows, contrast, kind):
    grey = contrast * NOISE[:rows]
    y, x = np.indices(Sonogram(grey).scaled.shape)
    masks = {"none": None, "all": y >= 0, "line": y == 0, "specks": (y % 20 == 0) & (x % 20 == 0)}
    features = Sonogram(grey, masks[kind]).features
    assert len(features) == 63 and np.isfinite(list(features.values())).all()
