import random
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.errors import InputError, OutputError
from stroke_eit.firmware_interface import encoding
from stroke_eit.firmware_interface.files import read, table, write
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from tests.firmware_interface.subjects import by_channel, disc

FRAMES = [disc(Pattern.skip(8, hz=[1500, 20_000]), scale=scale) for scale in (1, 2, 3)]
HEADER = "source,sink,plus,minus,amperes,volts\n"


@pytest.fixture
def clean(tmp_path):
    write(tmp_path / "clean.csv", FRAMES)
    return (tmp_path / "clean.csv").read_text()


@pytest.fixture
def parse(tmp_path):
    def write_and_read(text, profile=None, encoding="utf-8"):
        (tmp_path / "saved.csv").write_bytes(text.encode(encoding))
        return list(read(tmp_path / "saved.csv", profile))

    return write_and_read


def each_row(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def shuffled(text):
    header, *rows = text.splitlines(keepends=True)
    random.Random(0).shuffle(rows)
    return header + "".join(rows)


FORMS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "a byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "a title": lambda text: "Tank 3, volts by source\n\n" + text,
    "blank rows": lambda text: text.replace("\n", "\n,,,,,,,\n", 3).replace("\n2,", "\n\n2,") + "\n\n",
    "capitals and units": lambda text: (
        text.upper().replace("VOLTS", "Volts (V)").replace("HZ", "Frequency [Hz]")
    ),
    "a row of units": lambda text: text.replace("\n", "\n-,-,-,-,-,Hz,A,V\n", 1),
    "quotes": each_row(lambda row: ",".join(f'"{cell}"' for cell in row.split(","))),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.([\de-]+)", r'"\1,\2"', text),
    "thousands with points": lambda text: (
        text.replace(",", ";").replace(".", ",").replace(";20000,", ";20.000,")
    ),
    "thousands with spaces": lambda text: text.replace(",20000.0,", ",20\xa0000,"),
    "reversed columns": each_row(lambda row: ",".join(reversed(row.split(",")))),
    "another column": each_row(lambda row: f'{row},"note, or two"'),
    "trailing commas": each_row(lambda row: row + ","),
    "a commented header and comments": lambda text: "# " + text.replace("\n2,", "\n#moved\n2,", 1),
    "the header repeated": lambda text: text.replace("\n2,", f"\n{text.split()[0]}\n2,", 1),
    "no last newline": str.rstrip,
    "no frame column": each_row(lambda row: row.partition(",")[2]),
    "rows shuffled across frames": shuffled,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_csv_reads_the_same_however_it_was_saved(clean, parse, form):
    frames = parse(FORMS[form](clean))
    assert [by_channel(frame) for frame in frames] == [by_channel(frame) for frame in FRAMES]
    assert frames[0].pattern is frames[2].pattern


def test_the_sign_of_each_column_is_as_documented(parse):
    (frame,) = parse(HEADER + "1,4,7,8,0.001,0.002\n4,1,7,8,-0.002,0.004\n")
    assert frame.pattern.currents.tolist() == [[1, 0, 0, -1, 0, 0, 0, 0], [-1, 0, 0, 1, 0, 0, 0, 0]]
    assert frame.pattern.sensing[0].tolist() == [0, 0, 0, 0, 0, 0, 1, -1]
    assert frame.ohms.tolist() == [2, -2]


def test_physically_bad_data_is_passed_on_untouched(parse):
    assert parse(HEADER + "1,2,3,4,1e-3,0\n1,2,1,2,1e-3,1e9\n")[0].volts.tolist() == [0, 1e9]


def test_a_profile_keeps_the_place_of_an_electrode_that_was_left_out(parse):
    assert parse(HEADER + "1,2,3,15,1e-3,1\n", Profile(electrodes=16))[0].pattern.electrodes == 16


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("1,2,3,4,NaN,1", "amperes is 'NaN'"),
        ("1,2,3,4,1e-3", "volts is missing"),
        ("1,2,3,4,1e-3,1e999", "volts is '1e999'"),
        ("1,2,3,4,one,1", "amperes is 'one'"),
        ("#REF!,2,3,4,1e-3,1", "source is '#REF!'"),
        ("1,2,3,4", "amperes is missing"),
        ("1,2,3,4,0,001,0,002", "more cells than the header"),
        ('1,2,3,4,0.001,"1,234"', "may be decimal or separate thousands"),
        ("0,1,2,3,1e-3,1", "whole numbers from 1"),
        ("1,2,3,4000000000,1e-3,1", "whole numbers from 1"),
        ("1,1,3,4,1e-3,1", "must differ"),
        ("1,2,3,4,0,1", "amperes cannot be zero"),
    ],
)
def test_a_bad_row_is_named_by_its_line(parse, row, words):
    with pytest.raises(InputError, match=f"saved.csv: line 20004.*{words}"):
        parse("Title\n" + HEADER + "\n" + "1,2,3,4,0.001,0.5\n" * 20_000 + row + "\n")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: "", "it is empty"),
        (lambda text: text.split()[0], "no whole frame"),
        (lambda text: text.replace("volts", "volts (counts)"), r"'volts \(counts\)' looks like volts.*V, mV"),
        (lambda text: text.replace("volts", "result"), "lacks the column volts"),
        (lambda text: text.replace("hz", "Volts"), "volts twice"),
        (lambda text: text.replace("frame", "sweep"), "if the column 'sweep' is frame or hz"),
        (lambda text: text.partition("\n")[2], "needs a header row"),
        (lambda text: text[: text.rindex("\n3,") + 1], "frame 3 has 79 rows and frame 1 has 80.*truncated"),
        (lambda text: text[: text.index("\n1,7,8,2,3") - 3], "truncated"),
        (lambda text: text.replace("\n2,1,2,3,4", "\n2,1,2,4,3"), "frame 2 has other electrodes"),
        (lambda text: "x" * 3_000_000, "a line is longer"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(clean, parse, change, words):
    with pytest.raises(InputError, match=words):
        parse(change(clean))


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_each_encoding_that_excel_saves(clean, parse, codec):
    assert len(parse("Cuve d'été, 100 µA\n" + clean, encoding=codec)) == 3


@given(
    st.lists(st.floats(allow_infinity=False), min_size=40, max_size=40),
    st.sampled_from(["r", ".17E", "+.17g"]),
)
def test_every_number_is_read_to_its_last_bit(tmp_path_factory, volts, style):
    cells = [repr(each) if style == "r" else format(each, style) for each in volts]
    path = tmp_path_factory.getbasetemp() / "exact.csv"
    path.write_text(HEADER + "".join(f"1,2,3,{n},1,{cell}\n" for n, cell in enumerate(cells, 4)))
    assert np.array_equal(next(read(path)).volts, volts, equal_nan=True)


def test_a_short_row_and_a_long_one_do_not_make_up_for_each_other(parse):
    with pytest.raises(InputError, match="line 2: volts is missing"):
        parse(HEADER + "1,2,3,4,1\n1,2,3,4,5,6,7\n")


def test_a_large_file_is_streamed_in_bounded_memory_and_must_be_in_order(tmp_path, parse, clean, monkeypatch):
    monkeypatch.setattr(table, "ANY_ORDER_BYTES", 0)
    monkeypatch.setattr(encoding, "JUDGED_BYTES", 1 << 16)
    write(path := tmp_path / "long.csv", (disc(FRAMES[0].pattern, scale=n + 1) for n in range(1500)))
    tracemalloc.start()
    scales = [round(frame.volts[0] / FRAMES[0].volts[0]) for frame in read(path)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scales == list(range(1, 1501))
    assert peak < path.stat().st_size
    with pytest.raises(InputError, match="must be sorted"):
        parse(shuffled(clean))


def test_writing_keeps_values_and_the_place_of_each_electrode(tmp_path):
    profile = Profile(electrodes=8, nose=3, clockwise=True)
    frame = disc(profile.pattern(), scale=np.pi + 1j)
    write(tmp_path / "out.csv", [frame])
    for (again,) in (read(tmp_path / "out.csv"), read(tmp_path / "out.csv", profile)):
        assert again.pattern == frame.pattern
        assert np.array_equal(again.volts, frame.volts)


def test_a_csv_of_the_first_release_opens_whole():
    frames = list(read(Path(__file__).parents[1] / "released/table.csv"))
    pattern = Profile(electrodes=5, nose=2, clockwise=True, hz=(1000,)).pattern()
    for frame, scale in zip(frames, (1 + 0.5j, 2 + 1j), strict=True):
        assert (frame.pattern, frame.seconds, frame.current_stated) == (pattern, None, True)
        assert frame.volts / frame.amperes == pytest.approx(disc(pattern, 1, scale).volts)


def test_writing_replaces_nothing_and_leaves_no_half_file(tmp_path, clean):
    with pytest.raises(OutputError, match="exists already"):
        write(tmp_path / "clean.csv", FRAMES[:1])
    with pytest.raises(InputError, match="channels change at frame 4"):
        write(tmp_path / "half.csv", [*FRAMES, disc()])
    assert [path.read_text() for path in tmp_path.iterdir()] == [clean]
