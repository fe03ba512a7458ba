"""Drawings light enough for the daemon to make while it classifies."""

from base64 import b64encode
from collections.abc import Sequence
from datetime import timedelta
from io import BytesIO

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image, ImageColor

from stroke_eit.edge.drawing import ANATOMY, CONDUCTIVE, GREY, RESISTIVE, Look
from stroke_eit.edge.imaging.picture import AXIS, DIRECTIONS, Picture
from stroke_eit.edge.monitoring.trend import Point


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
TEMPLATES.globals |= {"conductive": CONDUCTIVE, "resistive": RESISTIVE, "grey": GREY, "anatomy": ANATOMY}
TEMPLATES.filters |= {"percent": percent, "clock": lambda seconds: timedelta(seconds=round(seconds))}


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


def trend(points: Sequence[Point]) -> str:
    seconds = np.array([point.seconds for point in points] or [0.0])
    first, span, gaps = seconds[0], max(np.ptp(seconds), 10), np.diff(seconds, prepend=-np.inf)
    # A line must not run across a time in which nothing was measured.
    longest = 4 * np.median(gaps[1:]) if len(points) > 2 else 0
    paths, previous = dict.fromkeys(["bleed", "ischemia", "threshold", "starts", "bad"], ""), None
    for (time, verdict), gap in zip(points, gaps.tolist(), strict=False):
        x, odds = round(36 + 316 * float((time - first) / span)), verdict.probabilities
        if odds and verdict.threshold is not None:
            move = "L" if previous and gap < longest else "M"
            levels = {"bleed": odds["bleed"], "ischemia": odds["ischemia"], "threshold": verdict.threshold}
            for name, level in (levels | ({"starts": odds["bleed"]} if move == "M" else {})).items():
                paths[name] += f"{move}{x} {124 - 100 * level:.1f}h0"
        else:
            paths["bad"] += f"M{x} 74m-3 -3l6 6m0 -6l-6 6"
        previous = odds
    return TEMPLATES.get_template("trend.svg").render(paths=paths, first=first, last=first + span)


def _png(picture: Picture, look: Look) -> str:
    """Colour gives the sign and opacity the strength, so that it suits any background."""
    level = picture.image[::-1, :, None] / max(abs(picture.peak[1]), 1e-12)
    above, below = (GREY, GREY) if look == "anatomy" else (CONDUCTIVE, RESISTIVE)
    colour = np.where(level > 0, ImageColor.getrgb(above), ImageColor.getrgb(below))
    pixels = np.dstack([colour, 255 * level**2]).astype(np.uint8)
    Image.fromarray(pixels).save(file := BytesIO(), "png", compress_level=1)
    return b64encode(file.getvalue()).decode()
