"""What a bundle says about itself. Training writes this, and the device obeys it."""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import Annotated, Any, Literal, get_args

import msgspec

from stroke_eit.edge.features import FeatureSettings
from stroke_eit.edge.physics import Body
from stroke_eit.edge.scans.faults import Limits
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.firmware_interface.layout import Layout

FORMAT = 2

Output = Literal["none", "ischemia", "bleed", "distance", "left", "log_ml", "bleed_if_left", "bleed_if_right"]
"""The three class logits; the distance from the training data; the logit of a left lesion; the log of its
volume; and the logit of bleed against ischemia, given a lesion on each side."""
OUTPUTS: tuple[Output, ...] = get_args(Output)
"""The order in which the decision rule takes them, whatever the network's own."""
DISTANCE, LEFT_LOGIT, LOG_ML, BLEED_IF_LEFT, BLEED_IF_RIGHT = range(3, len(OUTPUTS))

FULL_SENSITIVITY = 0.99
IMPOSSIBLE = 1e-20
"""Stands for a probability of 0, which has no logit."""

FLOOR = attrgetter("min_snr_db")

Positive = Annotated[float, msgspec.Meta(gt=0)]


class Band(msgspec.Struct, frozen=True, kw_only=True):
    """Thresholds for one number of lost electrodes, from this noise level up to the next band's."""

    lost: int
    min_snr_db: float
    exclude_below: Annotated[float, msgspec.Meta(ge=0, le=0.5)]
    bleed_above: Annotated[float, msgspec.Meta(ge=0, le=1)]
    can_exclude: bool
    can_announce: bool = True
    """Whether `bleed` may be given: it must be several times likelier with a bleed than without."""
    max_distance: Positive
    bleeds: int
    """How many different subjects with a covered bleed set the threshold."""


class Calibration(msgspec.Struct, frozen=True, kw_only=True):
    source: Literal["simulated", "measured"]
    on_people: bool = False
    """Every recording that set the thresholds was declared to be of a person."""
    sensitivity: float
    """The target, which holds with 95% confidence in each band that can exclude."""
    provisional: bool = False
    """The thresholds give verdicts, but rest on too few subjects to exclude a bleed."""
    temperature: Positive
    min_change: float = 0.0
    """A smaller difference from the reference counts as no change."""
    gives_side: bool = False
    gives_volume: bool = False
    bands: tuple[Band, ...]

    def band(self, snr_db: float, lost: int) -> Band | None:
        """None if calibration does not reach so far. Noise that is unknown is taken to be the worst."""
        bands = [band for band in self.bands if band.lost == lost]
        if math.isnan(snr_db):
            return min(bands, key=FLOOR, default=None)
        return max([band for band in bands if snr_db >= band.min_snr_db], key=FLOOR, default=None)


class ModeSettings(msgspec.Struct, frozen=True, kw_only=True):
    hz: tuple[tuple[float, float], ...]
    """The range of each frequency that the mode takes: the main one, then the lower one if there are two."""
    covers_ml: float | None
    calibration: Calibration
    metrics: dict[str, Any] = {}


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    recipe: str
    size: str
    seed: int
    recordings: tuple[str, ...] = ()
    """Fingerprints of the measured recordings that it was fitted to, which therefore cannot test it."""


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}\Z")]
    purpose: Literal["tank", "disc", "phantom", "head"]
    limits: Limits
    features: FeatureSettings
    modes: dict[Mode, ModeSettings]
    outputs: tuple[Output, ...] = OUTPUTS[: LOG_ML + 1]
    """The names of the networks' leading columns. A network may end after the class logits."""
    gives_probabilities: bool = False
    """The classes' columns are probabilities, and not logits."""
    layout: Layout | None = None
    """Where the model's electrodes are, without any reference. None is a ring."""
    body: Body | None = None
    """What the physical check needs. A bundle without it excludes no bleed."""
    origin: Origin
    precision: Literal["float32", "int8"] = "float32"
    checksums: dict[str, str] = {}
    """The SHA-256 of every other file in the bundle."""

    def named(self, row: Sequence[float]) -> dict[Output, float]:
        """A network's outputs by name, with a logit for each class, be it one that the network lacks."""
        outputs = dict(zip(self.outputs, row, strict=False))
        logits = {name: outputs[name] for name in OUTPUTS[:DISTANCE] if name in outputs}
        if self.gives_probabilities:
            logits = {name: math.log(max(p, IMPOSSIBLE)) for name, p in logits.items()}
        lacking = min(logits.values(), default=math.nan) + math.log(IMPOSSIBLE)
        return dict.fromkeys(OUTPUTS[:DISTANCE], lacking) | outputs | logits
