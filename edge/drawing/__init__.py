"""Pictures, trends and reports, drawn for the page, the printer and `stroke-eit plot`."""

from typing import Literal

from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.edge.verdicts.verdict import Verdict

CONDUCTIVE, RESISTIVE, GREY = "#f2543d", "#2f96f3", "#8591a3"
"""Legible on black and on white, and apart for colour-blind readers."""

Look = Literal["finding", "noise", "anatomy"]
ANATOMY = "Anatomy only: a lesion shows against a baseline."


def look(verdict: Verdict, bundle: Bundle) -> Look:
    """What a picture mostly shows. It is scaled to its peak, so noise or a skull could pass for a lesion."""
    if bundle.manifest.purpose != "tank" and verdict.mode != "change":
        return "anatomy"
    return "noise" if verdict.verdict == "none" else "finding"
