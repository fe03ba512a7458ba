"""A scan's slices with the outline of the mask and, given a model, a heat map."""

import math
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import find_objects
from scipy.special import expit

from stroke_eit.companions.ct.masks import AIR, Grey, Mask, erode
from stroke_eit.companions.ct.regions import Regions, healthy_class, margins
from stroke_eit.companions.ct.volume import CtVolume
from stroke_eit.companions.model import CompanionModel, in_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SLICES = 24
OUTLINE, YELLOW, RED = np.array([[51, 191, 255], [255, 255, 0], [255, 0, 0]])
DPI, LINE, NARROWEST = 100, 18, 800  # the last two in pixels


def heat_map(scan: CtVolume, model: CompanionModel, label: int) -> Grey:
    """For each voxel, the strongest evidence of the class among the regions that hold it, from 0 to 255."""
    method = model.companion.methods[model.manifest.method]
    assert method.examples, "each method's examples are its regions"
    regions: Regions = method.examples(scan)
    strength = np.rint(255 * expit(margins(model.outputs(regions.rows), label))).astype(np.uint8)
    heat = np.zeros_like(scan.grey)
    for index in np.argsort(strength)[np.sum(strength == 0) :]:
        z, y, x = regions.corners[index]
        heat[z, max(y, 0) : y + regions.size, max(x, 0) : x + regions.size] = strength[index]
    return heat * scan.mask


def plot(scan: CtVolume, model: CompanionModel | None) -> "Figure":
    """Slices are drawn pixel for pixel, as the models see them."""
    from matplotlib.figure import Figure

    heat, caption = np.zeros_like(scan.grey), ""
    if model:
        answer, classes = model.predict(scan), model.manifest.classes
        findings = [label for label in range(len(classes)) if label != healthy_class(classes)]
        finding = max(findings, key=lambda label: answer["probabilities"][classes[label]])
        heat = heat_map(scan, model, finding)
        caption = f"{answer['model']}: {in_words(answer)}. Yellow to red: evidence of {classes[finding]}. "
    shown = _shown(heat, scan)
    pictures = _coloured(scan.grey[shown], scan.mask[shown], heat[shown])
    across, (_, rows, columns, _) = math.ceil(math.sqrt(1.5 * len(shown) - 0.5)), pictures.shape
    down, width = math.ceil(len(shown) / across), max(across * columns, NARROWEST)
    caption = fill(f"{caption}Research use only.", width // 9)
    height = down * rows + LINE * (2 + caption.count("\n"))
    figure = Figure((width / DPI, height / DPI), DPI, facecolor="black")
    for place, (index, picture) in enumerate(zip(shown, pictures, strict=True)):
        left, bottom = place % across * columns, (down - 1 - place // across) * rows
        figure.figimage(picture, left, bottom)
        figure.text((left + 4) / width, (bottom + rows - LINE) / height, str(index + 1), color="white")
    figure.text(0.005, 1 - 8 / height, caption, color="white", va="top", parse_math=False)
    return figure


def _coloured(grey: Grey, mask: Mask, heat: Grey) -> Grey:
    """As RGBA, without the black that surrounds all the slices."""
    (box,) = find_objects((grey.max(axis=0) > AIR).view(np.uint8)) or [np.s_[:, :]]
    grey, mask, heat = grey[:, *box], mask[:, *box], heat[:, *box]
    colours = np.stack([grey, grey, grey, np.full_like(grey, 255)], axis=-1)
    hot = np.nonzero(heat)
    strength = heat[hot][:, None] / 255
    colours[..., :3][hot] = (1 - 0.8 * strength) * grey[hot][:, None] + 0.8 * strength * (
        YELLOW + strength * (RED - YELLOW)
    )
    colours[mask & ~erode(mask, 3), :3] = OUTLINE
    return colours


def _shown(heat: Grey, scan: CtVolume) -> NDArray[np.intp]:
    """All the slices if they fit; else the hottest or, with no heat, an even spread."""
    if heat.any():
        return np.sort(np.argsort(heat.max(axis=(1, 2)))[-MOST_SLICES:])
    return np.unique(np.linspace(0, len(scan.grey) - 1, MOST_SLICES).round().astype(np.intp))
