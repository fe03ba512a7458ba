"""A scan's slices with the outline of the mask and, given a model, a heat map."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from stroke_eit.companions.ct.masks import erode
from stroke_eit.companions.ct.regions import Regions, healthy_class, margins
from stroke_eit.companions.ct.scan import Scan
from stroke_eit.companions.model import Model, in_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SLICES = 24
OUTLINE = (0.2, 0.75, 1.0)


def heat_map(scan: Scan, model: Model, label: int) -> NDArray[np.float32]:
    """For each voxel, the strongest evidence of the class among the regions that hold it, from 0 to 1."""
    method = model.companion.methods[model.manifest.method]
    assert method.examples, "each method's examples are its regions"
    regions: Regions = method.examples(scan)
    strength, heat = expit(margins(model.outputs(regions.rows), label)), np.zeros(scan.grey.shape, np.float32)
    for index in np.argsort(strength):
        z, y, x = regions.corners[index]
        heat[z, max(y, 0) : y + regions.size, max(x, 0) : x + regions.size] = strength[index]
    return heat * scan.mask


def plot(scan: Scan, model: Model | None) -> "Figure":
    from matplotlib import colormaps
    from matplotlib.cm import ScalarMappable
    from matplotlib.figure import Figure

    figure = Figure()
    axes, heat = figure.add_axes((0.01, 0.01, 0.9, 0.9)), np.zeros(scan.grey.shape, np.float32)
    if model:
        probabilities, classes = model.probabilities(scan), model.manifest.classes
        findings = [each for each in np.argsort(-probabilities) if each != healthy_class(classes)]
        heat = heat_map(scan, model, findings[0])
        bar = figure.colorbar(ScalarMappable(cmap="autumn_r"), figure.add_axes((0.92, 0.25, 0.012, 0.45)))
        bar.set_label(f"evidence of the class {classes[findings[0]]}", parse_math=False)
        answer = in_words(model.answer(probabilities, scan.doubt()))
        figure.suptitle(f"{model.manifest.method}: {answer}", parse_math=False, wrap=True)
    shown = _shown(heat, scan)
    opacity = 0.8 * heat[shown, ..., None]
    colours = (1 - opacity) * scan.grey[shown, ..., None] / 255 + opacity * colormaps["autumn_r"](
        heat[shown]
    )[..., :3]
    colours[scan.mask[shown] & ~erode(scan.mask[shown], 3)] = OUTLINE
    across, (height, width) = math.ceil(math.sqrt(1.5 * len(shown) - 0.5)), scan.grey.shape[1:]
    sheet = np.zeros((math.ceil(len(shown) / across) * height, across * width, 3), np.uint8)
    for place, (index, picture) in enumerate(zip(shown, colours, strict=True)):
        top, left = place // across * height, place % across * width
        sheet[top : top + height, left : left + width] = picture * 255
        axes.text(left + 4, top + 4, str(index + 1), color="white", va="top")
    axes.imshow(sheet, interpolation="none")
    axes.set_axis_off()
    inches = max(2.4 * across, 9)
    figure.set_size_inches(inches, inches * np.clip(sheet.shape[0] / sheet.shape[1], 0.4, 1))
    return figure


def _shown(heat: NDArray[np.float32], scan: Scan) -> NDArray[np.intp]:
    """All the slices if they fit; else the hottest or, with no heat, an even spread."""
    if heat.any():
        return np.sort(np.argsort(-heat.max(axis=(1, 2)))[:MOST_SLICES])
    return np.unique(np.linspace(0, len(scan.grey) - 1, MOST_SLICES).round().astype(np.intp))
