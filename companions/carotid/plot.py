"""A picture before and after denoising, with its outline and a model's answer."""

from textwrap import fill

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import binary_erosion

from stroke_eit.arrays import Floats
from stroke_eit.companions.carotid.sonogram import Sonogram
from stroke_eit.companions.model import CompanionModel, in_words

OUTLINE = (242, 162, 2)
DPI, GAP, LINE, NARROWEST = 100, 8, 20, 240  # the last three in pixels


def draw(sonogram: Sonogram, model: CompanionModel | None) -> Figure:
    """Each panel is drawn pixel for pixel, as the features see it."""
    panels: dict[str, Floats] = {
        "Picture": sonogram.scaled,
        f"Denoised, {sonogram.outlined}": sonogram.denoised,
        "Removed, at 5 times the contrast": 0.5 + 5 * (sonogram.scaled - sonogram.denoised),
    }
    rows, columns = sonogram.scaled.shape
    step = max(columns, NARROWEST) + GAP
    answer = f"{model.manifest.method}: {in_words(model.predict(sonogram))}. " if model else ""
    caption = fill(f"{answer}Research use only.", 3 * step // 8)
    width, height = 3 * step + GAP, rows + LINE * (2 + caption.count("\n")) + 2 * GAP
    figure = Figure((width / DPI, height / DPI), DPI)
    for place, (title, grey) in enumerate(panels.items()):
        colours = np.dstack([*[np.rint(255 * grey.clip(0, 1))] * 3, np.full_like(grey, 255)]).astype(np.uint8)
        if grey is sonogram.denoised:
            colours[sonogram.region & ~binary_erosion(sonogram.region), :3] = OUTLINE
        figure.figimage(colours, GAP + place * step, GAP)
        figure.text((GAP + place * step) / width, (rows + 2 * GAP) / height, title, fontsize=8)
    figure.text(GAP / width, 1 - GAP / 2 / height, caption, fontsize=9, va="top", parse_math=False)
    return figure
