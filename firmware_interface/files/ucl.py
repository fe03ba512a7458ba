"""The UCLH stroke data set (Goren et al., Sci. Data 5, 180112, 2018): its records, and its healthy mean."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.cap import cap_layout, cap_pattern
from stroke_eit.firmware_interface.files.names import choose
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern

HZ = (5, 10, 20, 100, 200, 300, 400, 500, 600, 700, 800, 900, 1000, 1200, 1350, 1700, 2000)
MEAN, MEAN_SHAPE = "Chn_ave", (930, len(HZ))
PEAK_AMPERES = 280e-6
"""The authors scale every frequency to this current, and give peak millivolts."""


class Record(NamedTuple):
    name: str
    """Such as Patient_04a. The letter tells one person's recordings apart."""
    classification: str
    """healthy, ischaemia or haemorrhage."""
    frame: Frame
    """NaN where the authors removed a channel."""


def is_ucl(variables: Mapping[str, Any]) -> bool:
    return "EITDATA" in variables or getattr(variables.get(MEAN), "shape", ()) == MEAN_SHAPE


def ucl_frames(variables: Mapping[str, Any], name: str) -> Iterator[Frame]:
    records = {record.name: record for record in ucl_records(variables)}
    yield records[choose({key: record.classification for key, record in records.items()}, name)].frame


def ucl_records(variables: Mapping[str, Any]) -> list[Record]:
    """The records among the variables of UCL_Stroke_EIT_Dataset.mat, or the one of Average_Healthy.mat."""
    try:
        if "EITDATA" not in variables:
            return [Record(MEAN, "healthy", _frame(variables[MEAN], cap_pattern(HZ)))]
        pattern = _pattern(variables["EITSETTINGS"]) if "EITSETTINGS" in variables else cap_pattern(HZ)
        fields = [variables["EITDATA"][name] for name in ("NameTag", "Classification", "VoltagesCleaned")]
        rows = [fields] if isinstance(fields[0], str) else zip(*fields, strict=True)
        return [
            Record(name.strip(), classification.strip().lower(), _frame(millivolts, pattern))
            for name, classification, millivolts in rows
        ]
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"it is not laid out as the UCL data set is: {error}") from error


def _pattern(settings: Mapping[str, Any]) -> Pattern:
    hz, quadruples = np.ravel(settings["Freq"]), np.asarray(settings["Protocol"], int) - 1
    source, sink, plus, minus = np.tile(quadruples.T, len(hz))
    layout = cap_layout()
    pattern = Pattern.from_quadruples(
        layout.electrodes, source, sink, plus, minus, hz.repeat(len(quadruples))
    )
    return pattern.with_layout(layout)


def _frame(millivolts: Any, pattern: Pattern) -> Frame:
    """`millivolts` is (measurements, frequencies)."""
    values = np.asarray(millivolts, float)
    if values.size != len(values) * len(pattern.frequencies):
        raise InputError(f"a record's voltages are {values.shape}, not a column for each frequency")
    return Frame(pattern, values.ravel("F") / 1e3 / 2**0.5, PEAK_AMPERES / 2**0.5)
