"""Three slices through a 3D picture's peak, as one PNG."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from stroke_eit.edge.imaging.volume import Volume

PANEL, FOOT = 300, 44
FAINTEST = 0.05
"""S/m. The colours never stretch further, so that noise stays pale."""
PAPER, BRAIN, INK = (255, 255, 255), (228, 228, 228), (40, 40, 40)
ROSE, FELL = (190, 20, 30), (20, 80, 190)
VIEWS = [(2, "from above", "L", "R"), (1, "from behind", "L", "R"), (0, "from the right", "back", "front")]


def slices_png(volume: Volume, labelled: bool = True, pale: bool = False) -> bytes:
    """Red where conductivity rose, as in a bleed, and blue where it fell. The patient's left is on the left.

    Unless it is `labelled`, it is three square panels on a transparent ground, in the order of `VIEWS`.
    A picture of no finding should be `pale`, or its drift would pass for one.
    """
    peak, zoom = volume.peak, (PANEL - 50 * labelled) / max(volume.change.shape)
    largest = abs(float(volume.change[peak]))
    sheet = Image.new("RGBA", (len(VIEWS) * PANEL, PANEL + FOOT * labelled), (*PAPER, 255 * labelled))
    for panel, (axis, *_) in enumerate(VIEWS):
        change, brain = (np.moveaxis(each, axis, 0)[peak[axis]] for each in (volume.change, volume.brain))
        picture, mask = _coloured(change / max(largest, FAINTEST) / (6 if pale else 1), brain, zoom)
        corner = panel * PANEL + (PANEL - picture.width) // 2, (PANEL - picture.height) // 2 + 14 * labelled
        sheet.paste(picture, corner, mask)
    if labelled:
        _label(ImageDraw.Draw(sheet), volume.peak_mm, largest)
    content = io.BytesIO()
    sheet.save(content, "PNG", compress_level=1)
    return content.getvalue()


def _label(draw: ImageDraw.ImageDraw, peak_mm: np.ndarray, largest: float) -> None:
    font = ImageFont.load_default(17)
    for panel, (axis, view, left, right) in enumerate(VIEWS):
        draw.text(
            ((panel + 0.5) * PANEL, 14), f"{view}, {'xyz'[axis]} = {peak_mm[axis]:.0f} mm", INK, font, "mm"
        )
        draw.text((panel * PANEL + 16, PANEL - 8), left, INK, font, "lm")
        draw.text(((panel + 1) * PANEL - 16, PANEL - 8), right, INK, font, "rm")
    key = f"Conductivity rose (red) or fell (blue), at most by {largest:.2f} S/m. Research use only."
    draw.text((len(VIEWS) * PANEL / 2, PANEL + FOOT // 2 + 4), key, INK, font, "mm")


def _coloured(shares: np.ndarray, brain: np.ndarray, zoom: float) -> tuple[Image.Image, Image.Image]:
    shares, brain = np.rot90(shares)[..., None], np.rot90(brain)
    colours = BRAIN + np.abs(shares) * (np.where(shares > 0, ROSE, FELL) - BRAIN)
    size = round(zoom * brain.shape[1]), round(zoom * brain.shape[0])
    picture = Image.fromarray(colours.astype(np.uint8)).resize(size, Image.Resampling.BILINEAR)
    mask = Image.fromarray(brain.astype(np.uint8) * 255).resize(size, Image.Resampling.BICUBIC)
    return picture, mask.point(lambda value: 255 * (value > 127))
