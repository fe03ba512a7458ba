import os
import shutil
import struct

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from tests.firmware_interface import vendor_files
from tests.firmware_interface.subjects import disc_ohms

MEASURED = {  # frames, electrodes, channels, hertz, amperes
    "kit4/datamat_1_0.mat": (1, 16, 1264, 0, 1.414e-3),
    "ktc2023/ref.mat": (1, 32, 2356, 0, 1.47e-3),
    "act3_rpi/ACT2006r.txt": (1, 32, 992, 28_800, 0.1414e-3),
    "sciospec_tank/setup_00001.eit": (1, 16, 224, 10_000, 5e-3),
    "sciospec_tank": (43, 16, 224, 10_000, 5e-3),
    "sciospec_tank/setup.h5": (255, 16, 224, 10_000, 5e-3),
    "swisstom_resistor_phantom/r-phantom.eit": (100, 32, 1024, 100_000, 5e-3),
}


@pytest.fixture
def saved(tmp_path):
    def write_and_read(content, name="file", profile=None):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read(tmp_path / name, profile))

    return write_and_read


@pytest.mark.parametrize("name", MEASURED)
def test_a_measured_empty_tank_has_the_order_and_sign_of_a_uniform_disc(data, name):
    frames = list(read(data / name))
    first, pattern = frames[0], frames[0].pattern
    found = len(frames), pattern.electrodes, pattern.channels, *pattern.frequencies, np.mean(first.amperes)
    assert found == pytest.approx(MEASURED[name], rel=0.02)
    assert all(frame.pattern is pattern for frame in frames)
    judged = ~pattern.senses_driven | pattern.senses_driven.all()
    assert np.corrcoef(first.ohms[judged], disc_ohms(pattern)[judged])[0, 1] > 0.9


@pytest.mark.parametrize("name", [name for name in MEASURED if name != "sciospec_tank"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_truncated_measured_file_is_refused(data, saved, name, share):
    whole = (data / name).read_bytes()
    with pytest.raises(InputError):
        saved(whole[: int(share * len(whole))], (data / name).name)


@pytest.mark.parametrize("compressed", [False, True])
def test_kit4_is_numbered_clockwise_unless_a_profile_says_otherwise(tmp_path, compressed):
    savemat(path := tmp_path / "tank.mat", vendor_files.kit4_variables(), do_compression=compressed)
    (frame,) = read(path)
    assert frame.pattern.numbers[:3] == (1, 16, 15)
    assert frame.ohms == pytest.approx(disc_ohms(frame.pattern))
    assert next(read(path, Profile(clockwise=False))).pattern == Pattern.skip(16, driven=True)


@pytest.mark.parametrize("lines", [9, 11, 14, 18])
def test_sciospec_potentials_become_differences_between_undriven_electrodes(saved, lines):
    (frame,) = saved(vendor_files.sciospec_eit(lines).replace("\n", "\r\n"))
    assert frame.pattern.electrodes == 6
    assert frame.volts[:8].tolist() == [-1, -1, -1, 3, -2, -2, -2, 6]
    assert frame.pattern.hz[:8].tolist() == [1000] * 4 + [2000] * 4
    assert not frame.pattern.senses_driven.any()


def test_a_short_sciospec_header_takes_its_mode_from_the_setup_file(tmp_path, saved):
    (tmp_path / "setup.setUp").write_text("Gain: 1\nMeasureMode: 2\n")
    with pytest.raises(InputError, match="single-ended"):
        saved(vendor_files.sciospec_eit(11), "setup_00001.eit")


def test_a_sciospec_file_takes_its_reference_electrode_from_the_profile(saved):
    (frame,) = saved(vendor_files.sciospec_eit(), profile=Profile(reference_electrode=8))
    assert frame.volts[:5].tolist() == [-5, -4, -3, -2, -1]


def test_a_capture_states_no_current(data):
    path = data / "sciospec_wire/burst10.bin"
    assert [next(read(path, each)).current_stated for each in (None, Profile(amperes_rms=0.005))] == [
        False,
        True,
    ]


def test_a_bad_sciospec_file_is_refused_with_its_line(saved):
    text = vendor_files.sciospec_eit()
    with pytest.raises(InputError, match="line 20: a value is 'NaN'"):
        saved(text.replace("\t3\t", "\tNaN\t", 1))
    with pytest.raises(InputError, match="truncated, or needs `electrodes`"):
        saved(text[: text.index("4 5\n")])
    assert saved(text[: text.index("4 5\n")], profile=Profile(electrodes=6))[0].pattern.electrodes == 6
    with pytest.raises(InputError, match="all of electrodes 1 to 6"):
        saved(text.replace("5,6,7,8", "5,7,8,9"))
    with pytest.raises(InputError, match="single-ended"):
        saved(text.replace("1.0\n1\n1\n", "1.0\n1\n2\n"))


def test_a_sciospec_folder_is_read_in_order_and_may_hold_only_one_setup(tmp_path):
    (folder := tmp_path / "setup").mkdir()
    for n in (100_000, 2, 99_999):
        (folder / f"setup_{n:05}.eit").write_text(
            vendor_files.sciospec_eit().replace("\t3\t", f"\t{n + 4}\t")
        )
    assert [frame.volts[0] for frame in read(tmp_path)] == [2, 99_999, 100_000]
    shutil.copy(folder / "setup_00002.eit", folder / "other_00001.eit")
    with pytest.raises(InputError, match="one Sciospec setup, and this has 2"):
        list(read(folder))


def test_sciospecs_two_exports_agree(data):
    text, binary = next(read(data / "sciospec_tank")), next(read(data / "sciospec_tank/setup.h5"))
    assert text.pattern == binary.pattern
    assert text.volts == pytest.approx(binary.volts, abs=1e-7)


def test_an_hdf5_file_that_is_foreign_or_claims_gigabytes_is_refused(tmp_path):
    with h5py.File(path := tmp_path / "other.h5", "w") as file:
        file["x"] = 1
    with pytest.raises(InputError, match="not Sciospec's export"):
        list(read(path))
    with h5py.File(path, "w") as file:
        for name in ("Meas.V.Real", "Meas.V.Imag", "protocol/Meas.V.01(V)"):
            file.create_dataset(f"data/DS1/{name}", (1, 10**10), "f4", chunks=(1, 100))
    with pytest.raises(InputError, match="claims more than"):
        list(read(path))


@pytest.mark.parametrize(
    ("change", "frames"),
    [
        (lambda messages: messages, 10),
        (lambda messages: [message + b"\x18\x01\x92\x18" for message in messages], 10),
        (lambda messages: messages[:300] + messages[301:], 9),
        (lambda messages: messages[:256] + messages[257:], 9),
        (lambda messages: [*messages[:300], messages[300][:50] + messages[300][51:], *messages[301:]], 9),
        (lambda messages: [*messages[:300], b"\xb4\x89\x01\x09\x1b" + messages[300][5:], *messages[301:]], 9),
    ],
    ids=["whole", "status 92", "one dropped", "a frame's first dropped", "one a byte short", "one misnamed"],
)
def test_a_real_sciospec_capture_gives_only_its_whole_frames(data, saved, change, frames):
    path = data / "sciospec_wire/burst10.bin"
    whole, clean = path.read_bytes(), {frame.volts.tobytes() for frame in read(path)}
    found = saved(whole[:4] + b"".join(change([whole[at : at + 140] for at in range(4, len(whole), 140)])))
    assert len(found) == frames
    assert {frame.volts.tobytes() for frame in found} <= clean


@pytest.mark.parametrize("degrees", [0, 90, 115, 180, -65])
def test_swisstoms_arbitrary_phase_is_removed(saved, degrees):
    frame = saved(vendor_files.swisstom(2, degrees))[1]
    assert np.corrcoef(frame.ohms, disc_ohms(frame.pattern))[0, 1] > 0.9999
    assert np.abs(frame.volts.imag).max() < 1e-4 * frame.volts.real.max()


def test_swisstoms_channels_are_those_in_its_protocol_file(data):
    folder = data / "swisstom_resistor_phantom"
    whole = next(read(folder / "r-phantom.eit")).pattern
    assert whole.select(~whole.senses_driven) == Pattern.from_quadruples(
        32, *np.loadtxt(folder / "r-phantom-protocol.prt", int).T - 1, hz=100_000
    )


def test_a_swisstom_file_with_a_huge_length_or_missing_frames_is_refused(saved):
    whole = vendor_files.swisstom(2)
    with pytest.raises(InputError, match="damaged at frame 1"):
        saved(whole[:2272] + struct.pack(">i", 2**31 - 1) + whole[2276:])
    with pytest.raises(InputError, match="holds 1 of its 2 frames"):
        saved(whole[: len(vendor_files.swisstom(1))])


def test_act3s_agar_heart_lies_where_its_authors_put_it(data):
    saline, chest = (next(read(data / f"act3_rpi/ACT{number}r.txt")) for number in (2006, 2000))
    assert np.iscomplexobj(chest.volts)
    assert saline.pattern.numbers[0] == 8
    # The heart conducts, so the voltages near it, at the bottom, rise least.
    rise = np.bincount(chest.pattern.plus, (chest.ohms - saline.ohms) * saline.ohms)
    assert rise[14:18].mean() < rise[6:10].mean()
    with pytest.raises(InputError, match=r"name ACT2000r\.txt"):
        list(read(data / "act3_rpi/ACT2000q.txt"))


def test_openeit_is_refused_with_the_reason(data):
    paths = list(data.glob("openeit/*/*.txt"))
    assert len(paths) == 8
    for path in paths:
        with pytest.raises(InputError, match=r"no sign or phase.*cannot give a DN matrix"):
            list(read(path, Profile(vectors="plain")))


def test_what_is_not_a_recording_is_named(tmp_path, saved):
    os.mkfifo(tmp_path / "pipe")
    for name, words in {"absent": "No such file", "pipe": "a port or a pipe", "": "Sciospec setup"}.items():
        with pytest.raises(InputError, match=words):
            list(read(tmp_path / name))
    with pytest.raises(InputError, match="save it as CSV"):
        saved(b"PK\3\4")
