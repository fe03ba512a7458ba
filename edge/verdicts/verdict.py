"""The answer, in the form that every interface gives it."""

from typing import Literal

import msgspec

from stroke_eit.edge.scans.modes import Mode

Finding = Literal["none", "ischemia", "bleed"]
Outcome = Literal["none", "ischemia", "bleed", "inconclusive", "bad_signal"]
Side = Literal["left", "right"]

CLASSES: tuple[Finding, ...] = ("none", "ischemia", "bleed")
NONE, ISCHEMIA, BLEED = range(3)

CAUTION: tuple[Outcome, ...] = ("none", "ischemia", "inconclusive", "bad_signal", "bleed")
"""For combining verdicts: the later wins, so a bleed is excluded only if every part excludes it."""
URGENCY: tuple[Outcome, ...] = ("none", "bad_signal", "inconclusive", "ischemia", "bleed")
"""For alarms, the trend and reports: the later is shown first, so a finding outranks any doubt."""


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """What `classify` answers, and one line of its `--json` output.

    `verdict` is "bleed", "ischemia", "none", "inconclusive" or "bad_signal"; the last has neither threshold
    nor probabilities. Only `bleed_excluded` rules out a bleed. `mode` says what the scan was compared with,
    `side` is the lesion's, and `reason` says why there is no finding or no exclusion.

    Examples
    --------
    >>> verdict = stroke_eit.classify("plastic.csv", model="tank")
    >>> verdict.verdict, verdict.bleed_excluded, verdict.explained
    ('ischemia', True, True)
    """

    schema: int = 1
    verdict: Outcome
    bleed_excluded: bool = False
    mode: Mode
    model: str
    threshold: float | None = None
    """A bleed is not excluded at or above this probability."""
    probabilities: dict[Finding, float] | None = None
    """Of `none`, `ischemia` and `bleed`, from 0 to 1."""
    side: Side | None = None
    volume_ml: float | None = None
    """The lesion's rough volume, where the data support one."""
    covers_ml: float | None = None
    """The smallest bleed that the verdict speaks for."""
    reason: str = ""
    explained: bool = False
    """A physical model of the model's kind of body fits the data, whatever the network says."""
    conflict: Finding | None = None
    """What was found on the weak side itself, where that made the verdict inconclusive."""
    bleed_odds: float | None = None
    """Of a bleed against ischemia, if there is a lesion opposite the weak side. It excludes nothing."""
    frequencies_hz: tuple[float, ...] = ()
    """Those that the verdict rests on; 0 where the source does not say."""
    dropped_hz: tuple[float, ...] = ()
    """Frequencies that failed the quality check."""
    dropped_frames: int = 0
    """Brief glitches that no body could have given."""
    lost_electrodes: tuple[int, ...] = ()
    """By the user's own numbers."""
    missing_channels: tuple[tuple[int, int, int, int], ...] = ()
    """The source, sink, plus and minus of each channel that was marked NaN."""
