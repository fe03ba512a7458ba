import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.io import savemat

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.files.vectors import ring_channels
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from tests.firmware_interface.subjects import disc, disc_ohms

VOLTS = np.array([disc(Pattern.skip(8), scale=scale).volts for scale in (1, 2, 3)])
PLAIN = Profile(electrodes=8, vectors="plain")


def as_text(values, separator, mark="."):
    return "".join(separator.join(map(repr, row)).replace(".", mark) + "\n" for row in values.tolist())


WRITERS = {
    "rows.csv": lambda path: path.write_text(as_text(VOLTS, ", ")),
    "rows.txt": lambda path: np.savetxt(path, VOLTS, header="three frames"),
    "german.csv": lambda path: path.write_text(as_text(VOLTS, ";", ",")),
    "columns.txt": lambda path: path.write_text(as_text(VOLTS.T, "\t")),
    "one column.txt": lambda path: path.write_text(as_text(VOLTS.reshape(-1, 1), "", ",")),
    "rows.npy": lambda path: np.save(path, VOLTS),
    "columns.mat": lambda path: savemat(path, {"vv": VOLTS.T}),
    "version 4.mat": lambda path: savemat(path, {"vv": VOLTS.T}, format="4"),
    "struct.mat": lambda path: savemat(path, {"data": {"meas": VOLTS.T, "name": "tank", "rate": 20}}),
    "rows.npz": lambda path: np.savez_compressed(path, VOLTS),
    "aligned.txt": lambda path: np.savetxt(path, VOLTS, "%26.17e"),
    "titled.csv": lambda path: path.write_text(
        "Tank 3,,\n\nrun 1,run 2,run 3\n" + as_text(VOLTS.T, ","), "utf-16"
    ),
    "pandas.csv": lambda path: path.write_text(
        f",{','.join(map(str, range(40)))}\n" + as_text(np.c_[range(3), VOLTS], ",")
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_values_read_the_same_in_any_container(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert np.array_equal([frame.volts for frame in read(tmp_path / name, PLAIN)], VOLTS)
    with pytest.raises(InputError, match="vectors"):
        list(read(tmp_path / name))
    with pytest.raises(InputError, match="profile describes 208"):
        list(read(tmp_path / name, Profile(vectors="plain")))


def test_nan_stays_nan_and_infinity_is_refused_by_its_place(tmp_path):
    for name, save, words in [("v.txt", np.savetxt, "line 2"), ("v.npy", np.save, "value 1 of frame 2")]:
        save(tmp_path / name, marked := np.where(np.arange(40) == 7, np.nan, VOLTS))
        np.testing.assert_equal([frame.volts for frame in read(tmp_path / name, PLAIN)], list(marked))
        save(tmp_path / name, VOLTS * [[1], [np.inf], [1]])
        with pytest.raises(InputError, match=words):
            list(read(tmp_path / name, PLAIN))


@pytest.mark.parametrize("cell", ["inf", "#DIV/0!", "0.5?"])
def test_a_fault_in_the_first_row_does_not_make_it_a_title(tmp_path, cell):
    (path := tmp_path / "v.csv").write_text(f"{cell},0.5,0.5\n" + as_text(VOLTS.T[1:], ","))
    with pytest.raises(InputError, match=re.escape(f"line 1: value 1 is {cell!r}")):
        list(read(path, PLAIN))


def test_the_current_is_stated_only_by_the_profile(tmp_path):
    np.save(path := tmp_path / "v.npy", 1e3 * VOLTS)
    assert not next(read(path, PLAIN)).current_stated
    frame = next(read(path, replace(PLAIN, amperes_rms=1e-4, unit="mv")))
    assert frame.current_stated
    assert frame.ohms == pytest.approx(disc_ohms(frame.pattern))


PARTS = VOLTS[0] * (1 - 0.3j)
PAIRS = PARTS[:, None].view(float)


@pytest.mark.parametrize("values", [PAIRS, PAIRS.T, PAIRS.reshape(1, -1), np.hstack([PAIRS, PAIRS])])
def test_real_and_imaginary_parts_are_not_taken_for_frames(tmp_path, values):
    np.savetxt(path := tmp_path / "v.txt", values)
    with pytest.raises(InputError, match='values = "real-imag"'):
        list(read(path, PLAIN))
    frames = list(read(path, replace(PLAIN, values="real-imag")))
    assert [frame.volts.tolist() for frame in frames] == [PARTS.tolist()] * (values.size // 80)
    if len(values) > 1:
        assert len(list(read(path, replace(PLAIN, values="real")))) == 2 * len(frames)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("v.txt", lambda path: np.savetxt(path, PARTS)),
        ("v.txt", lambda path: path.write_text(",".join(f"{z.real!r}{z.imag:+}i" for z in PARTS.tolist()))),
        ("v.csv", lambda path: path.write_text("Re (mV),Im (mV)\n" + as_text(1e3 * PAIRS, ","))),
        ("v.txt", lambda path: np.savetxt(path, PAIRS, header="real imag")),
        ("v.npz:a,b", lambda path: np.savez(path, a=PARTS.real, b=PARTS.imag)),
    ],
)
def test_a_file_can_say_itself_that_values_are_complex(tmp_path, name, save):
    save(tmp_path / name.partition(":")[0])
    (frame,) = read(tmp_path / name, PLAIN)
    assert frame.volts == pytest.approx(PARTS)


@pytest.mark.parametrize("row", ["19989,20468", "-12,5", "20,068"])
def test_a_comma_that_may_mean_several_things_is_refused(tmp_path, row):
    (path := tmp_path / "v.csv").write_text(f"{row}\n" * 40)
    with pytest.raises(InputError, match=f"the comma in '{row}' may be"):
        list(read(path, PLAIN))


@pytest.mark.parametrize("row", ["19989;20468", "19989, 20468", "19989.0,20468"])
def test_pairs_of_integers_are_two_frames_where_that_is_clear(tmp_path, row):
    (path := tmp_path / "v.csv").write_text(f"{row}\n" * 40)
    assert [frame.volts[0] for frame in read(path, PLAIN)] == [19989, 20468]


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("v.mat", lambda path: savemat(path, {"before": VOLTS[0], "after": VOLTS[1], "hz": 1e4})),
        ("v.npz", lambda path: np.savez(path, before=VOLTS[0], after=VOLTS[1], hz=1e4, pickled=[{}])),
        ("v.csv", lambda path: path.write_text("before,after\n" + as_text(VOLTS[:2].T, ","))),
    ],
)
def test_several_arrays_are_listed_and_one_can_be_named(tmp_path, name, save):
    save(path := tmp_path / name)
    with pytest.raises(InputError, match=rf"after \(40\).*name one, as in {name}:"):
        list(read(path, PLAIN))
    assert np.array_equal(next(read(f"{path}:After", PLAIN)).volts, VOLTS[1])
    with pytest.raises(InputError, match=r"nothing named 'during', but .*before"):
        list(read(f"{path}:during", PLAIN))


def test_a_colon_in_a_files_own_name_names_no_array(tmp_path):
    np.savetxt(tmp_path / "12", VOLTS[0])
    np.savetxt(tmp_path / "12:30", VOLTS[1])
    assert np.array_equal(next(read(tmp_path / "12:30", PLAIN)).volts, VOLTS[1])


def test_a_column_of_times_is_kept(tmp_path):
    header = ",".join(["time (ms)", *(f"ch{n}" for n in range(40))])
    (path := tmp_path / "v.csv").write_text(f"{header}\n" + as_text(np.c_[[0, 50, 100], VOLTS], ","))
    assert [frame.seconds for frame in read(path, PLAIN)] == [0, 0.05, 0.1]


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_one_frame_may_be_a_table_of_injections_or_of_frequencies(tmp_path, turn):
    np.save(path := tmp_path / "v.npy", turn(VOLTS[0].reshape(8, 5)))
    assert np.array_equal(next(read(path, PLAIN)).volts, VOLTS[0])
    np.save(path, turn(VOLTS))
    assert np.array_equal(next(read(path, replace(PLAIN, hz=(1, 2, 3)))).volts, VOLTS.ravel())


@pytest.mark.parametrize(
    ("size", "fix"),
    [
        (256, "driven_channels = true"),
        (928, "electrodes = 32"),
        (1024, "electrodes = 32 with driven_channels = true"),
        (192, "a skip that differs from sense_skip"),
        (624, "a list of 3 under hz"),
        (207, "that the file is whole"),
    ],
)
def test_a_wrong_length_names_the_key_that_would_fit(tmp_path, size, fix):
    np.save(tmp_path / "v.npy", np.ones(size))
    with pytest.raises(InputError, match=f"it holds {size} values.*208.*{fix}"):
        list(read(tmp_path / "v.npy", Profile(vectors="plain")))


@given(st.integers(6, 20), st.integers(0, 4), st.integers(0, 4), st.booleans())
def test_channels_are_counted_as_the_pattern_has_them(electrodes, skip, sense_skip, driven):
    pattern = Pattern.skip(electrodes, skip, sense_skip=sense_skip, driven=driven)
    assert ring_channels(electrodes, skip, sense_skip, driven) == pattern.channels


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "v.npy", np.array([{}], object))
    with pytest.raises(InputError, match="not numeric"):
        list(read(tmp_path / "v.npy", PLAIN))


@pytest.mark.parametrize(("order", "parser", "skip"), [("fixed", "std", 0), ("rotating", "fmmu", 2)])
def test_pyeits_own_output_has_the_order_and_sign_of_a_uniform_disc(tmp_path, order, parser, skip):
    pyeit = {name: pytest.importorskip(f"pyeit.{name}") for name in ("mesh", "eit.fem", "eit.protocol")}
    protocol = pyeit["eit.protocol"].create(16, dist_exc=skip + 1, step_meas=1, parser_meas=parser)
    np.save(
        tmp_path / "v.npy",
        pyeit["eit.fem"].EITForward(pyeit["mesh"].create(16, h0=0.15), protocol).solve_eit(),
    )
    (frame,) = read(tmp_path / "v.npy", Profile(vectors="pyeit", order=order, skip=skip, sense_skip=0))
    assert np.corrcoef(frame.ohms, disc_ohms(frame.pattern))[0, 1] > 0.99


def test_eidors_drives_into_the_later_electrode_and_senses_the_earlier_minus_the_later(tmp_path):
    i, j = np.divmod(np.arange(64), 8)
    theirs = Pattern.from_quadruples(8, (i + 1) % 8, i, j, (j + 1) % 8)
    np.savetxt(tmp_path / "v.txt", 1e-4 * disc_ohms(theirs))
    (frame,) = read(tmp_path / "v.txt", Profile(vectors="eidors", electrodes=8, driven_channels=True))
    assert frame.ohms == pytest.approx(disc_ohms(frame.pattern))
