"""Pictures, trends and reports, drawn for the page, the printer and `stroke-eit plot`."""

from collections.abc import Sequence
from typing import Literal

from stroke_eit.edge.imaging.picture import Picture, picture
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.edge.verdicts.classifier import Classifier, Scan
from stroke_eit.edge.verdicts.verdict import Verdict
from stroke_eit.firmware_interface.frame import Frame

CONDUCTIVE, RESISTIVE, GREY = "#f2543d", "#2f96f3", "#8591a3"
"""Legible on black and on white, and apart for colour-blind readers."""

Look = Literal["finding", "noise", "anatomy"]
ANATOMY = "Anatomy only: a lesion shows against a baseline."


def look(verdict: Verdict, bundle: Bundle) -> Look:
    """What a picture mostly shows. It is scaled to its peak, so noise or a skull could pass for a lesion."""
    if bundle.manifest.purpose != "tank" and verdict.mode != "change":
        return "anatomy"
    return "noise" if verdict.verdict == "none" else "finding"


def flat_picture(
    classifier: Classifier, verdict: Verdict, frames: Sequence[Frame], baseline: Scan | None
) -> Picture | None:
    """The picture in the plane of a ring. Other layouts have none, and neither have unsound data."""
    try:
        return None if verdict.verdict == "bad_signal" else picture(classifier.dn_matrix(frames, baseline))
    except BadSignal:
        return None
