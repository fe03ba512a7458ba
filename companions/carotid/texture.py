"""The 33 features of texture."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.special import entr
from skimage.feature import graycomatrix, graycoprops, hog, local_binary_pattern

from stroke_eit.companions.carotid.denoising import Grey

LEVELS = 32
TINY = 1e-9
RINGS = {"low": (1 / 64, 1 / 16), "middle": (1 / 16, 1 / 8), "high": (1 / 8, 1 / 2)}  # cycles a pixel
GABOR_PERIODS = (8, 24)  # pixels

Features = dict[str, float]


def texture(grey: Grey) -> Features:
    parts = _moments, _co_occurrence, _neighbourhood, _gradients, _spectrum, _structure
    return {name: value for part in parts for name, value in part(grey).items()}


def quantised(grey: Grey, levels: int = LEVELS) -> NDArray[np.uint8]:
    return np.minimum(grey * levels, levels - 1).astype(np.uint8)


def entropy(counts: NDArray[np.number]) -> float:
    """In bits."""
    return entr(counts / max(counts.sum(), TINY)).sum() / np.log(2)


def _moments(grey: Grey) -> Features:
    z = (grey - grey.mean()) / (grey.std() + TINY)
    square = z * z
    return {
        "mean": grey.mean(),
        "spread": grey.std(),
        "skewness": (square * z).mean(),
        "kurtosis": (square * square).mean() - 3,
    }


def _co_occurrence(grey: Grey) -> Features:
    """Haralick's, of pixels two apart, in four directions together."""
    counts = graycomatrix(quantised(grey), [2], np.arange(4) * np.pi / 4, LEVELS, symmetric=True)
    counts = counts.sum(axis=3, keepdims=True)
    i, j = np.indices((LEVELS, LEVELS)).reshape(2, -1)
    names = "contrast", "correlation", "variance", "homogeneity"
    return {
        "angular_second_moment": graycoprops(counts, "ASM").item(),
        **{name: graycoprops(counts, name).item() for name in names},
        "entropy": entropy(counts),
        "sum_entropy": entropy(np.bincount(i + j, counts.ravel())),
        "difference_entropy": entropy(np.bincount(abs(i - j), counts.ravel())),
    }


def _neighbourhood(grey: Grey) -> Features:
    """Amadasun and King's, from each tone's difference from its eight neighbours; as logarithms."""
    tones = quantised(grey)
    neighbours = (9 * ndimage.uniform_filter(tones.astype(float), 3) - tones) / 8
    p = np.bincount(tones.ravel()) / tones.size
    s = np.bincount(tones.ravel(), abs(tones - neighbours).ravel()) / tones.size
    weighted = (np.arange(len(p)) * p)[p > 0]
    return {
        "coarseness": -np.log(p @ s + TINY),
        "busyness": np.log((p @ s + TINY) / (abs(weighted - weighted[:, None]).sum() + TINY)),
    }


def _gradients(grey: Grey) -> Features:
    slope = np.hypot(*np.gradient(grey))
    cell = min(16, *grey.shape)
    oriented = hog(grey, 4, (cell, cell), (1, 1), block_norm="L2").reshape(-1, 4).mean(axis=0)
    return {
        "absolute_gradient": slope.mean(),
        "gradient_spread": slope.std(),
        "sharpness": abs(ndimage.laplace(grey)).mean() / (slope.mean() + TINY),
        **{f"hog_{45 * index}": share for index, share in enumerate(oriented)},
    }


def _spectrum(grey: Grey) -> Features:
    """Sums of the power over rings, over sectors, and under Gabor wavelets."""
    window = np.outer(*(np.hanning(side) for side in grey.shape))
    power = abs(fft.fft2((grey - grey.mean()) * window, norm="forward")) ** 2
    down, across = fft.fftfreq(grey.shape[0])[:, None], fft.fftfreq(grey.shape[1])
    frequency = np.hypot(down, across)
    detail = power * (frequency >= RINGS["low"][0])
    features = {
        f"radial_sum_{name}": np.log(power[(frequency >= low) & (frequency < high)].sum() + TINY)
        for name, (low, high) in RINGS.items()
    }
    for name, along, other in ("down", down, across), ("across", across, down):
        features[f"angular_sum_{name}"] = detail[abs(other) < np.tan(np.pi / 8) * abs(along)].sum() / (
            detail.sum() + TINY
        )
        for period in GABOR_PERIODS:
            gain = np.exp(-9 * (along * period - 1) ** 2) * np.exp(-9 * (other * period) ** 2)
            features[f"gabor_{name}_{period}"] = np.log((power * gain).sum() + TINY)
    return features


def _structure(grey: Grey) -> Features:
    """Shares of local binary patterns, and the fractal dimension from how differences grow with distance."""
    patterns = local_binary_pattern(quantised(grey, 256), 8, 2, "uniform")
    near, far = (
        abs(grey[lag:] - grey[:-lag]).mean() + abs(grey[:, lag:] - grey[:, :-lag]).mean() for lag in (1, 4)
    )
    return {
        "edge_patterns": np.mean(patterns == 4),
        "irregular_patterns": np.mean(patterns == 9),
        "fractal_dimension": 3 - np.log((far + TINY) / (near + TINY)) / np.log(4),
    }
