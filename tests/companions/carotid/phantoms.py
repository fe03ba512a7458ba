"""Simulated B-mode pictures of an artery, with or without plaque."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from stroke_eit.companions.carotid.sonogram import read_sonogram
from stroke_eit.companions.declaration import Case


def artery(shape=(250, 250), centre=(0.5, 0.5), radii=(0.13, 0.13), plaque=False):
    """The picture without speckle, and its lumen. Places and radii are shares of the sides."""
    y, x = (
        (axis / side - c) / r
        for axis, side, c, r in zip(np.indices(shape), shape, centre, radii, strict=True)
    )
    radius = np.hypot(y, x)
    grey = np.select([(radius < 1) & (y > 0.2) & plaque, radius < 1, radius < 1.25], [0.6, 0.08, 0.8], 0.4)
    return gaussian_filter(grey, 0.7).astype(np.float32), radius < 1


def speckled(grey, seed=0):
    """Fully developed speckle after logarithmic compression."""
    echoes = gaussian_filter(np.random.default_rng(seed).normal(size=(2, *grey.shape)), (0, 0.6, 0.9))
    noise = np.log(np.hypot(*echoes))
    return np.clip(grey + 0.08 * (noise - noise.mean()), 0, 1).astype(np.float32)


def save(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.uint8(np.round(values * 255.0))).save(path)
    return path


def study(folder, count, shape=(96, 96), seed=0):
    """Class folders with `count` pictures each, and their masks."""
    rng = np.random.default_rng(seed)
    for label in ("normal", "plaque"):
        for index in range(count):
            grey, lumen = artery(
                shape, rng.uniform(0.45, 0.55, 2), rng.uniform(0.17, 0.2, 2), label == "plaque"
            )
            save(folder / label / f"{index}.png", speckled(grey, rng))
            save(folder / label / f"{index}_mask.png", lumen)
    return folder


def read(path, **options):
    return read_sonogram(Case(path, (path,), ({},)), **options)
