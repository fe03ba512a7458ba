"""What lesions, and everything else that changes in a head, do to the readings of one layout."""

import io
import zipfile
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from stroke_eit.arrays import Singles
from stroke_eit.edge.verdicts.bundle import SHIPPED, SUFFIX, Bundle, load_bundle
from stroke_eit.errors import InputError

FILE = "monitor.npz"
VERSION = 1
CELL_MM = 12.0
WANDER_SECONDS = 7200.0
"""How long the wander of tissues and electrodes takes to forget its past."""


class Setting(msgspec.Struct, frozen=True, kw_only=True):
    """The alarm's threshold, and what it gave on simulated nights."""

    version: int = VERSION
    threshold: float
    """The log odds of a lesion against none, at which a finding is announced."""
    false_alarms_a_day: float | None = None
    healthy_hours: float = 0.0
    alarm_ml: dict[str, float] = {}
    """The median volume at the alarm, by kind of lesion."""
    electrodes_mm: tuple[tuple[float, float, float], ...] = ()
    """The layout's places that the tables were made for, without a reference."""
    credit: str = ""


@dataclass(frozen=True, eq=False)
class Tables:
    """Rows run over the pairs `np.triu_indices(electrodes, 1)`, in shares of the healthy head's rms."""

    setting: Setting
    healthy: Singles
    """(pairs,): the mean head."""
    shapes: Singles
    """(rows, pairs): how heads differ from it, one standard deviation each."""
    gains: Singles
    """(pairs,): from a head's departure from `healthy` to the logarithm of how strongly a lesion shows."""
    places_mm: Singles
    """(places, 3): the cells of the brain."""
    prior: Singles
    """(places,): how likely a bleed is to grow in each; the mean is 1."""
    bleed: Singles
    """(places, pairs): a millilitre of blood in place of brain."""
    drained: Singles
    """(places, pairs): what the CSF that this millilitre may drive out adds."""
    wander: Singles
    """(rows, pairs): the slow changes of a healthy head, one standard deviation each."""
    turn: Singles
    """(rows, pairs): likewise the step that a turn in bed makes, the largest first."""
    slides: Singles
    """(electrodes, 2, electrodes): what a millimetre along the skin adds to an electrode's own pairs."""

    @property
    def electrodes(self) -> int:
        return len(self.slides)

    def encode(self) -> bytes:
        """Half precision keeps the cap's tables small, so each array is stored over its largest value."""
        stored: dict[str, ArrayLike] = {"setting": np.frombuffer(msgspec.json.encode(self.setting), np.uint8)}
        for name in _ARRAYS:
            array = getattr(self, name)
            scale = 2.0 ** np.ceil(np.log2(np.abs(array).max(initial=1e-30)) - 10)
            stored |= {name: (array / scale).astype(np.float16), f"{name}_scale": np.float32(scale)}
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:  # np.savez would date each entry
            for name, array in stored.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as entry:
                    np.save(entry, array)
        return content.getvalue()

    @classmethod
    def decode(cls, content: bytes) -> "Tables":
        try:
            with np.load(io.BytesIO(content)) as stored:
                setting = msgspec.json.decode(stored["setting"].tobytes(), type=Setting)
                if setting.version != VERSION:
                    raise InputError(f"they are of version {setting.version}; update stroke-eit")
                arrays = {name: stored[name].astype(np.float32) * stored[f"{name}_scale"] for name in _ARRAYS}
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"these are not the monitor's tables, or they are damaged: {error}") from error
        return cls(setting, **arrays)


_ARRAYS = [field.name for field in fields(Tables)[1:]]


def load_tables(path: Path) -> Tables:
    """Read what `stroke-eit anatomy` wrote."""
    try:
        return Tables.decode(path.read_bytes())
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from error


def tables_of(bundle: Bundle, anatomy: Tables | None = None) -> Tables | None:
    """A patient's tables, or the bundle's. A head model with none borrows a shipped model's of its layout."""
    if anatomy is not None:
        if bundle.manifest.purpose != "head" or places_of(bundle) != anatomy.setting.electrodes_mm:
            raise InputError(
                f"the anatomy was not prepared for the {bundle.manifest.name} model's electrodes"
            )
        if anatomy.electrodes not in bundle.manifest.limits.electrodes:
            raise InputError(f"the anatomy was prepared for a belt of {anatomy.electrodes} electrodes")
        return anatomy
    if FILE in bundle.files:
        return Tables.decode(bundle.files[FILE])
    if bundle.manifest.purpose != "head":
        return None
    for tables in _shipped():
        same = places_of(bundle) == tables.setting.electrodes_mm
        if same and tables.electrodes == min(bundle.manifest.limits.electrodes):
            return tables
    return None


def places_of(bundle: Bundle) -> tuple[tuple[float, float, float], ...]:
    layout = bundle.manifest.layout
    return layout.select(layout.scalp).places_mm if layout else ()


@cache
def _shipped() -> list[Tables]:
    bundles = [load_bundle(path) for path in sorted(SHIPPED.glob("*" + SUFFIX))]
    return [Tables.decode(bundle.files[FILE]) for bundle in bundles if FILE in bundle.files]
