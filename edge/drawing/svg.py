"""Drawings light enough for the daemon to make while it classifies."""

from base64 import b64encode
from io import BytesIO

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image, ImageColor

from stroke_eit.edge.drawing import CONDUCTIVE, GREY, RESISTIVE, Look
from stroke_eit.edge.imaging.picture import AXIS, DIRECTIONS, Picture


def percent(probability: float) -> str:
    """Never rounded to a certainty."""
    if not 0.001 <= probability <= 0.99:
        return "<0.1%" if probability < 0.5 else ">99%"
    return f"{100 * probability:.2g}%"


TEMPLATES = Environment(
    loader=PackageLoader("stroke_eit.edge.drawing"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)
TEMPLATES.globals |= {"conductive": CONDUCTIVE, "resistive": RESISTIVE, "grey": GREY}
TEMPLATES.filters |= {"percent": percent}


def head(picture: Picture | None = None, look: Look = "finding") -> str:
    """The head from above. Only a finding is drawn in full colour."""
    drawn = picture and {"png": _png(picture, look), "place": picture.peak[0], "value": picture.peak[1]}
    return TEMPLATES.get_template("head.svg").render(picture=drawn, look=look)


def profiles(picture: Picture, look: Look = "finding") -> str:
    """Across the head and along it."""
    across, along = picture.profiles[0], picture.profiles[DIRECTIONS // 2, ::-1]
    scale = max(np.abs([across, along]).max(), 1e-12) * (4 if look == "noise" else 1)
    curves = [
        (" ".join(f"{80 * s:.1f},{-34 * y / scale:.1f}" for s, y in zip(AXIS, curve, strict=True)), *ends)
        for curve, ends in [(across, ("left", "right")), (along, ("back", "nose"))]
    ]
    return TEMPLATES.get_template("profiles.svg").render(curves=curves, look=look)


def slices(png: bytes) -> str:
    """The three slices of a 3D picture, with their labels."""
    return TEMPLATES.get_template("slices.svg").render(png=b64encode(png).decode())


def _png(picture: Picture, look: Look) -> str:
    """Colour gives the sign and opacity the strength, so that it suits any background."""
    level = picture.image[::-1, :, None] / max(abs(picture.peak[1]), 1e-12)
    above, below = (GREY, GREY) if look == "anatomy" else (CONDUCTIVE, RESISTIVE)
    colour = np.where(level > 0, ImageColor.getrgb(above), ImageColor.getrgb(below))
    pixels = np.dstack([colour, 255 * level**2]).astype(np.uint8)
    Image.fromarray(pixels).save(file := BytesIO(), "png", compress_level=1)
    return b64encode(file.getvalue()).decode()
