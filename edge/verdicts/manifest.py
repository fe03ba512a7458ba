"""What a bundle says about itself. Training writes this, and the device obeys it."""

import math
from operator import attrgetter
from typing import Annotated, Any, Literal

import msgspec

from stroke_eit.edge.features import FeatureSettings
from stroke_eit.edge.scans.faults import Limits
from stroke_eit.edge.scans.modes import Mode

FORMAT = 1

# A network gives three class logits, then these. The last two are optional.
DISTANCE, LEFT_LOGIT, LOG_ML = 3, 4, 5

FLOOR = attrgetter("min_snr_db")

Positive = Annotated[float, msgspec.Meta(gt=0)]


class Band(msgspec.Struct, frozen=True, kw_only=True):
    """Thresholds for one number of lost electrodes, from this noise level up to the next band's."""

    lost: int
    min_snr_db: float
    exclude_below: Annotated[float, msgspec.Meta(ge=0, le=0.5)]
    bleed_above: Annotated[float, msgspec.Meta(ge=0, le=1)]
    can_exclude: bool
    max_distance: Positive
    bleeds: int
    """How many different subjects with a covered bleed set the threshold."""


class Calibration(msgspec.Struct, frozen=True, kw_only=True):
    source: Literal["simulated", "measured"]
    sensitivity: float
    """The target, which holds with 95% confidence in each band that can exclude."""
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
    origin: Origin
    precision: Literal["float32", "int8"] = "float32"
    checksums: dict[str, str] = {}
    """The SHA-256 of every other file in the bundle."""
