"""Pictures, trends and reports, drawn for the page, the printer and `stroke-eit plot`."""

CONDUCTIVE, RESISTIVE = "#f2543d", "#2f96f3"
"""Legible on black and on white, and apart for colour-blind readers."""
