"""Finding the lumen without a mask: a dark ellipse with an echoing wall above it and below it."""

from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from skimage.segmentation import watershed

from stroke_eit.companions.carotid.denoising import Grey, Region

STEP = 4  # the search is on every fourth pixel
HALF_HEIGHTS = (3, 4, 5, 6.5, 8, 10, 13)  # in steps
ASPECTS = (1, 1.6, 4)  # the last is an artery seen along its length
WALL = 1.4  # its outer edge, as a multiple of the radius
ELLIPSES = np.array([(height, height * aspect) for height, aspect in product(HALF_HEIGHTS, ASPECTS)])
SKIN = 0.12  # the share of the depth in which no artery lies
MARGIN = 32


def outline(denoised: Grey) -> Region:
    """The best ellipse, with its rim moved to the strongest edges nearby."""
    level = np.sqrt(denoised)  # a far wall is faint
    inside, above, below, around = _means(level)
    grain = _means(abs(level - ndimage.gaussian_filter(level, 3)), parts=1)[
        0
    ]  # muscle is dark too, but striped
    heights = ELLIPSES[:, :1, None]
    merit = (np.minimum(above, below) + around - 2 * (inside + grain)) * heights**0.5
    rows = np.arange(merit.shape[1])[:, None]
    merit = np.where(rows - heights > SKIN * len(rows), merit, -np.inf)
    best, *centre = np.unravel_index(merit.argmax(), merit.shape)
    offsets = np.indices(level.shape) / STEP - np.reshape(centre, (2, 1, 1))
    radius = np.hypot(*offsets / ELLIPSES[best, :, None, None])
    edges = ndimage.gaussian_gradient_magnitude(level, 2)
    region = watershed(edges, (radius < 0.8) + 2 * (radius > WALL), mask=radius < WALL + 0.2) == 1
    return ndimage.gaussian_filter(region.astype(np.float32), 2) > 0.5


def _means(values: Grey, parts: int = 4) -> NDArray[np.float32]:
    """(part, ellipse, row, column)."""
    coarse = np.pad(ndimage.uniform_filter(values, STEP)[::STEP, ::STEP], MARGIN, mode="edge")
    means = fft.irfft2(fft.rfft2(coarse) * _templates(coarse.shape)[:parts], coarse.shape)
    return means[..., MARGIN:-MARGIN, MARGIN:-MARGIN]


@lru_cache(maxsize=4)
def _templates(shape: tuple[int, ...]) -> NDArray[np.complex64]:
    """The spectra that average each ellipse's inside, and its wall above, below and all round."""
    down, across = np.meshgrid(*(fft.fftfreq(side, 1 / side) for side in shape), indexing="ij")
    y, x = down / ELLIPSES[:, :1, None], across / ELLIPSES[:, 1:, None]
    radius = np.hypot(y, x)
    wall = (radius >= 1) & (radius < WALL)
    parts = np.stack([radius < 1, wall & (-y > abs(x)), wall & (y > abs(x)), wall])
    return fft.rfft2((parts / parts.sum(axis=(2, 3), keepdims=True)).astype(np.float32)).conj()
