"""A column that looks like ours is read or refused."""

from itertools import product

import numpy as np
import pytest

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import header, read
from stroke_eit.firmware_interface.files.columns import Column, named_columns
from stroke_eit.firmware_interface.files.text import named_rows
from stroke_eit.firmware_interface.profile import Profile

OURS = {"source": 1, "sink": 4, "plus": 7, "minus": 8, "amperes": 0.001, "volts": 0.002}


@pytest.fixture
def frame_of(tmp_path):
    def one_row(instead_of, cells, profile=None):
        row = {name: value for name, value in OURS.items() if name not in instead_of.split()} | cells
        text = ";".join(row) + "\n" + ";".join(map(str, row.values())) + "\n"
        (tmp_path / "a.csv").write_bytes(text.encode("cp1252"))
        return next(read(tmp_path / "a.csv", profile))

    return one_row


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        ("frequency_hz", 2010),
        ("Frequency (kHz)", 2.01),
        ("FREQ[KHZ]", "2,01"),
        ("freqHz", 2010),
        ("f / MHz", 0.00201),
        ("kHz", 2.01),
        ("Frequency in Hz", 2010),
    ],
)
def test_a_frequency_by_any_name(frame_of, heading, value):
    assert frame_of("", {heading: value}).pattern.frequencies == (2010,)


@pytest.mark.parametrize(
    ("instead_of", "cells", "volts"),
    [
        ("volts amperes", {"Voltage (mV)": 2, "Current (µA rms)": 1000}, 0.002),
        ("volts amperes", {"V": 0.002, "I_mA": 1}, 0.002),
        ("source sink plus minus", {"I+": 1, "I-": 4, "V+": 7, "V-": 8}, 0.002),
        ("source sink plus minus", {"A": 1, "B": 4, "M": 7, "N": 8}, 0.002),
        ("source plus", {"drive_pos": 1, "Sense Plus": 7}, 0.002),
        ("volts", {"Re (mV)": 2, "Im (uV)": -500}, 0.002 - 0.0005j),
        ("volts", {"v_real": 0.002, "v_imag": 0.001, "magnitude": 9, "phase": 9}, 0.002 + 0.001j),
        ("volts", {"Magnitude (mV)": 2, "Phase (°)": 180}, -0.002),
        ("", {"phase_rad": np.pi / 2}, 0.002j),
        ("", {"n": 9, "volts_std": 9, "noise (mV)": 9, "image": 9, "_time": "noon", "T (°C)": 21}, 0.002),
    ],
)
def test_other_names_and_units(frame_of, instead_of, cells, volts):
    frame = frame_of(instead_of, cells)
    assert frame.pattern == frame_of("", {}).pattern
    assert (*frame.volts, *frame.amperes) == pytest.approx((volts, 0.001))


@pytest.mark.parametrize(
    ("heading", "cell", "seconds"),
    [
        ("seconds", 1.5, 1.5),
        ("Time (ms)", 1500, 1.5),
        ("t_min", 2, 120),
        ("time", "01:00:01.5", 3601.5),
        ("Timestamp", "1970-01-02T01:00:00+01:00", 86_400),
        ("seconds", "", None),
    ],
)
def test_times(frame_of, heading, cell, seconds):
    assert frame_of("", {heading: cell}).seconds == seconds


@pytest.mark.parametrize(
    ("instead_of", "cells", "words"),
    [
        ("", {"excitation frequency": 1}, "looks like hz"),
        ("", {"frequncy": 1}, "looks like hz"),
        ("", {"Frequency (rad/s)": 1}, "looks like hz.*Hz, kHz, MHz"),
        ("", {"carrier_khz": 1}, "looks like hz"),
        ("", {"f": 1}, "looks like hz"),
        ("", {"hz": 1, "Frequency (kHz)": 1}, "hz twice"),
        ("", {"frame counter": 1}, "looks like frame"),
        ("", {"Time (ticks)": 1}, "looks like seconds"),
        ("", {"timestamp": 1.7e12}, "state its unit"),
        ("", {"time": "01/02/2024 10:00"}, "neither a number"),
        ("", {"volts_imag_raw": 1}, "looks like volts_imag"),
        ("", {"unit": "mV"}, "put each unit in a heading"),
        ("", {"phase": 3}, "phase has no unit"),
        ("volts", {"volts": -1, "phase (deg)": 3}, "cannot be negative"),
        ("volts", {"magnitude": 1}, "has no sign"),
        ("amperes", {"current (mA peak)": 1}, "looks like amperes"),
        ("amperes", {"Strom": 1}, "lacks the column amperes: if 'Strom'"),
    ],
)
def test_a_lookalike_is_refused(frame_of, instead_of, cells, words):
    with pytest.raises(InputError, match=words):
        frame_of(instead_of, cells)


def test_no_name_runs_into_its_unit_or_into_another_column():
    for column in (columns := [*header.COLUMNS, header.MAGNITUDE, header.PHASE]):
        units = {f" ({unit})": scale for unit, scale in column.units.items()}
        for name, unit in product([*column.names, *column.letters, *column.symbols], units):
            assert named_columns([name + unit], columns) == {column.name: [(0, units[unit])]}, name + unit
    assert [header.VOLTS.scale(cell) for cell in ("U (V)", "uV", "[µV]")] == [1, 1e-6, 1e-6]


def test_a_row_of_units_applies(tmp_path):
    (path := tmp_path / "a.csv").write_text(",".join(OURS) + "\n,,,,[µA],mV\n1,4,7,8,1000,2\n")
    assert next(read(path)).ohms == pytest.approx([2])


def test_with_no_column_the_current_is_the_profiles_or_is_not_stated(frame_of):
    assert not frame_of("amperes", {}).current_stated
    frame = frame_of("amperes", {}, Profile(amperes_rms=0.002))
    assert (frame.current_stated, frame.ohms.tolist()) == (True, [1])


@pytest.mark.parametrize("mark", ["NaN", "nan", "", "#N/A", "NA"])
def test_a_channel_marked_as_missing_is_nan(frame_of, mark):
    assert np.isnan(frame_of("", {"volts": mark}).volts).all()


def test_a_list_gives_columns_by_our_names_and_refuses_lookalikes(tmp_path):
    def rows(header):
        (tmp_path / "list.csv").write_text(f"{header}\na,b,c\n")
        return named_rows(
            tmp_path / "list.csv", {"file"}.issubset, [Column("file"), Column("reference", "baseline")]
        )

    assert rows("File,Baseline,Age") == [(2, {"file": "a", "reference": "b", "age": "c"})]
    for line in "file,baseline_2", "file,refrence", "file,reference,baseline":
        with pytest.raises(InputError, match=r"looks like reference|reference twice"):
            rows(line)
