import json

import h5py
import numpy as np
import pytest

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.cap import cap_layout, cap_pattern
from stroke_eit.firmware_interface.files import read, ucl

MILLIVOLTS = np.arange(930 * 17.0).reshape(930, 17)


def write_dataset(path, records, hz=ucl.HZ):
    """As MATLAB saves a struct array in version 7.3: transposed, with each field a column of references."""
    pattern = cap_pattern()
    protocol = np.array([pattern.currents.argmax(1), pattern.currents.argmin(1), pattern.plus, pattern.minus])
    with h5py.File(path, "w", userblock_size=512) as file:

        def stored(name, value):
            text = isinstance(value, str)
            file[name] = np.array([list(map(ord, value))], "u2").T if text else np.array(value, float).T
            file[name].attrs["MATLAB_class"] = np.bytes_("char" if text else "double")
            return file[name].ref

        for field, values in zip(
            ["NameTag", "Classification", "VoltagesCleaned"], zip(*records, strict=True), strict=True
        ):
            references = [[stored(f"#refs#/{field}{index}", value)] for index, value in enumerate(values)]
            file.create_dataset(f"EITDATA/{field}", data=references, dtype=h5py.ref_dtype)
        stored("EITSETTINGS/Freq", np.c_[list(hz)])
        stored("EITSETTINGS/Protocol", protocol.T + 1)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def test_each_record_opens_by_its_name(tmp_path):
    cleaned = np.where(np.arange(930)[:, None] == 3, np.nan, 2 * MILLIVOLTS)
    records = [("Subject_01a", "healthy", MILLIVOLTS), ("Patient_03", "haemorrhage", cleaned)]
    write_dataset(path := tmp_path / "ucl.mat", records)
    with pytest.raises(InputError, match=r"Patient_03 \(haemorrhage\): name one, as in ucl.mat:Subject_01a"):
        list(read(path))
    (frame,) = read(f"{path}:patient_03")
    assert frame.pattern == cap_pattern(ucl.HZ)
    np.testing.assert_allclose(frame.ohms.reshape(17, 930), cleaned.T / 0.28)


def test_the_healthy_mean_has_the_studys_own_settings(data):
    (frame,) = read(data / "ucl_stroke/Average_Healthy.mat")
    settings, pattern = json.loads((data / "ucl_stroke/EITSETTINGS.json").read_text()), frame.pattern
    quadruples = np.array(
        [pattern.currents.argmax(1), pattern.currents.argmin(1), pattern.plus, pattern.minus]
    )
    assert (quadruples.T + 1).tolist() == settings["Protocol"] * 17
    assert (pattern.hz[::930].tolist(), pattern.layout) == (settings["Freq"], cap_layout())
    medians = np.median(np.abs(frame.ohms).reshape(17, 930), axis=1) * 0.28
    assert medians[[0, -1]] == pytest.approx([5.21, 3.79], abs=0.01)
