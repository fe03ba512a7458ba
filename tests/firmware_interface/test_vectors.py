import numpy as np
import pytest
from scipy.io import savemat

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import read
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
}


@pytest.mark.parametrize("name", WRITERS)
def test_values_read_the_same_in_any_container(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert np.array_equal([frame.volts for frame in read(tmp_path / name, PLAIN)], VOLTS)
    with pytest.raises(InputError, match="vectors"):
        list(read(tmp_path / name))
    with pytest.raises(InputError, match="profile describes 208"):
        list(read(tmp_path / name, Profile(vectors="plain")))


def test_nan_is_refused_by_its_place(tmp_path):
    np.savetxt(tmp_path / "v.txt", VOLTS * [[1], [np.nan], [1]])
    np.save(tmp_path / "v.npy", VOLTS * [[1], [np.nan], [1]])
    for name, words in {"v.txt": "line 2", "v.npy": "value 1 of frame 2"}.items():
        with pytest.raises(InputError, match=words):
            list(read(tmp_path / name, PLAIN))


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
