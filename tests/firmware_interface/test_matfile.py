import numpy as np
import pytest
from scipy.io import savemat

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import matfile
from stroke_eit.firmware_interface.files.matfile import load_mat, numeric_arrays


def test_arrays_are_found_inside_structs_and_cells(tmp_path):
    z, cell = np.arange(6).reshape(2, 3) + 1j, np.array([np.ones(2), np.ones(3)], object)
    savemat(path := tmp_path / "a.mat", {"z": z, "text": "a", "record": {"a": 1.0}, "runs": cell})
    expected = {"z": z, "record.a": 1.0, "runs.1": np.ones(2), "runs.2": np.ones(3)}
    np.testing.assert_equal(numeric_arrays(load_mat(path)), expected)


def test_version_7_3_has_matlabs_own_axes(data):
    assert load_mat(data / "ucl_stroke/Average_Healthy.mat")["Chn_ave"].shape == (930, 17)


def test_a_type_code_that_crashes_scipy_is_refused(tmp_path):
    savemat(path := tmp_path / "a.mat", {"v": np.ones(4)})
    whole = path.read_bytes()
    assert whole[176] == 9  # the code of a double
    path.write_bytes(whole[:176] + b"\x59" + whole[177:])
    with pytest.raises(InputError, match="truncated or damaged"):
        load_mat(path)


@pytest.mark.parametrize("hidden", [False, True])
def test_what_unpacks_to_too_much_is_refused(tmp_path, monkeypatch, hidden):
    monkeypatch.setattr(matfile, "MAX_BYTES", 1 << 20)
    values = np.zeros(10 << 20)
    savemat(path := tmp_path / "a.mat", {"v": {"deep": values} if hidden else values}, do_compression=True)
    with pytest.raises(InputError, match="over 1 MB"):
        load_mat(path)
