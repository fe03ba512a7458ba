"""The one rule that turns a network's output into a finding. Calibration and the model card use it too."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from stroke_eit.edge.verdicts.manifest import DISTANCE, LEFT_LOGIT, LOG_ML, Calibration
from stroke_eit.edge.verdicts.verdict import BLEED, ISCHEMIA, NONE, Finding, Outcome, Side

SURE_OF_SIDE = math.log(0.9 / 0.1)


class Decision(NamedTuple):
    outcome: Outcome
    reason: str = ""
    probabilities: tuple[float, ...] | None = None
    threshold: float | None = None
    side: Side | None = None
    volume_ml: float | None = None
    conflict: Finding | None = None

    @property
    def clears(self) -> bool:
        return self.outcome in ("none", "ischemia")

    def withheld(self, reason: str) -> "Decision":
        """The same probabilities, but no finding."""
        return Decision("inconclusive", reason, self.probabilities, self.threshold)


def probabilities(outputs: Sequence[float], change: float, calibration: Calibration) -> tuple[float, ...]:
    if change < calibration.min_change:
        return (1.0, 0.0, 0.0)
    top = max(outputs[:3])
    odds = [math.exp((logit - top) / calibration.temperature) for logit in outputs[:3]]
    return tuple(each / sum(odds) for each in odds)


def decide(
    outputs: Sequence[float], snr_db: float, lost: int, change: float, calibration: Calibration
) -> Decision:
    if not math.isfinite(sum(outputs) + change):
        return Decision(
            "bad_signal", "no conductivity fits the data: check the contacts, the pattern and the model"
        )
    band = calibration.band(snr_db, lost)
    if band is None:
        without = f" without {lost} of its electrodes" if lost else ""
        reason = (
            f"the signal is too noisy ({snr_db:.0f} dB) for this model{without}: check contacts and leads"
        )
        return Decision("bad_signal", reason)

    p = probabilities(outputs, change, calibration)

    def inconclusive(reason: str) -> Decision:
        return Decision("inconclusive", reason, p, band.exclude_below)

    outcome: Outcome
    if outputs[DISTANCE] > band.max_distance and change >= calibration.min_change:
        return inconclusive(
            "the data are unlike any that the model was trained on: check the model and the belt"
        )
    if band.can_announce and p[BLEED] >= max(band.bleed_above, band.exclude_below):
        outcome = "bleed"
    elif not band.can_exclude:
        return inconclusive(
            "calibration does not support excluding a bleed from data of this kind and quality"
        )
    elif p[BLEED] >= band.exclude_below:
        return inconclusive("a bleed is neither shown nor excluded")
    elif p[ISCHEMIA] > p[NONE]:
        outcome = "ischemia"
    else:
        return Decision("none", "", p, band.exclude_below)

    side: Side | None = None
    if calibration.gives_side and abs(outputs[LEFT_LOGIT]) > SURE_OF_SIDE:
        side = "left" if outputs[LEFT_LOGIT] > 0 else "right"
    volume_ml = (
        float(f"{math.exp(min(outputs[LOG_ML], 6)):.1g}") if calibration.gives_volume and side else None
    )
    return Decision(outcome, "", p, band.exclude_below, side, volume_ml)
