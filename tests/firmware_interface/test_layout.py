import json
import pickle

import msgspec
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.cap import CAP_NAMES, cap_layout, cap_pattern
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.montage import standard_places_mm
from stroke_eit.firmware_interface.pattern import Pattern

BUILDING_HEADS = (1, 2, 5, 6, 8, 11, 14)
NUMBERED = [f"E{k}" for k in range(1, 33)]


def cap_mm():
    return cap_layout(reference=False).array_mm


def apart_mm(a, b):
    return np.linalg.norm(a - b, axis=1)


def write_bids(folder, names, places, **sidecar):
    path = folder / "sub-01_electrodes.tsv"
    rows = ["\t".join(map(str, [name, *place])) for name, place in zip(names, places, strict=True)]
    path.write_text("\n".join(["name\tx\ty\tz", *rows]))
    if sidecar:
        (folder / "sub-01_coordsystem.json").write_text(json.dumps(sidecar))
    return path


def test_named_places_lie_on_the_mean_of_real_heads(data):
    heads = [np.load(data / f"mri_heads/head{k:02d}_2mm.npz")["places_mm"][16:] for k in BUILDING_HEADS]
    apart = apart_mm(Layout.from_names([*CAP_NAMES, "NFpz"]).array_mm, np.mean(heads, axis=0))
    assert apart.mean() < 5 and apart.max() < 12


def test_the_cap_has_the_channels_of_the_study(data):
    protocol = np.array(json.loads((data / "ucl_stroke/EITSETTINGS.json").read_text())["Protocol"]) - 1
    assert cap_pattern() == Pattern.from_quadruples(33, *protocol.T).with_layout(cap_layout())


def test_the_studys_file_is_in_metres_and_faces_backwards(data):
    path = data / "ucl_stroke/_electrodes.tsv"
    layout, given = Layout.from_bids(path, "nfpz"), np.loadtxt(path, skiprows=1, usecols=(1, 2, 3))
    assert layout.reference == 32 and apart_mm(layout.array_mm[:32], cap_mm()).mean() < 20
    assert apart_mm(layout.array_mm[:32], layout.array_mm[0]) == pytest.approx(
        1e3 * apart_mm(given[:32], given[0]), abs=0.2
    )


@pytest.mark.parametrize("scale", [1, 0.1, 0.001])
def test_names_undo_any_turn_shift_and_unit(tmp_path, scale):
    places = (Rotation.random(rng=3).apply(cap_mm()) + np.array([90, -40, 200])) * scale
    assert apart_mm(Layout.from_bids(write_bids(tmp_path, CAP_NAMES, places)).array_mm, cap_mm()).max() < 0.2


def test_places_in_the_head_frame_stay(tmp_path):
    for names in CAP_NAMES, NUMBERED:
        assert Layout.from_bids(write_bids(tmp_path, names, cap_mm() + 2)) == Layout(cap_mm() + 2, names)


@pytest.mark.parametrize("system", ["CapTrak", "CTF"])
def test_a_named_system_is_moved_into_the_head_frame(tmp_path, system):
    import mne

    info = mne.create_info(list(CAP_NAMES), 100, "eeg").set_montage("colin27_1005")
    x, y, z = 0.915 * np.array([channel["loc"][:3] for channel in info["chs"]]).T
    places = np.column_stack([x, y, z] if system == "CapTrak" else [y, -x, z])
    path = write_bids(tmp_path, NUMBERED, places, EEGCoordinateSystem=system, EEGCoordinateUnits="m")
    assert apart_mm(Layout.from_bids(path).array_mm, cap_mm()).max() < 3


def test_landmarks_place_any_system(tmp_path):
    turn = Rotation.random(rng=4)
    landmarks = {k.upper(): list(turn.apply(standard_places_mm()[k]) + 70) for k in ("nas", "lpa", "rpa")}
    path = write_bids(tmp_path, NUMBERED, turn.apply(cap_mm()) + 70, AnatomicalLandmarkCoordinates=landmarks)
    assert apart_mm(Layout.from_bids(path).array_mm, cap_mm()).max() < 0.2


@pytest.mark.parametrize(
    ("names", "change", "sidecar", "cause"),
    [
        (CAP_NAMES, lambda mm: mm / 1e3, {"EEGCoordinateUnits": "mm"}, "says millimetres.*are in metres"),
        (CAP_NAMES, lambda mm: mm * [-1, 1, 1], {}, "mirrored"),
        (CAP_NAMES, lambda mm: mm / 100, {}, "no head"),
        (NUMBERED, lambda mm: mm + 120, {}, "nothing says where the head is"),
        (["Cz"] * 2 + NUMBERED[2:], lambda mm: mm, {}, "two electrodes are named Cz"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, names, change, sidecar, cause):
    with pytest.raises(InputError, match=cause):
        Layout.from_bids(write_bids(tmp_path, names, change(cap_mm()), **sidecar))


def test_bad_places_and_names_name_their_cause():
    with pytest.raises(InputError, match="in metres"):
        Layout(cap_mm() / 1e3)
    with pytest.raises(InputError, match=r"'Fpp1' is not an electrode.*FP1"):
        Layout.from_names(["Fpp1", "Cz", "Oz", "T7"])
    with pytest.raises(InputError, match="T7 and T3 are at one place"):
        Layout.from_names(["T7", "T3", "Oz", "Cz"])


def test_a_layout_is_a_value():
    layout = cap_layout()
    copies = msgspec.json.decode(msgspec.json.encode(layout), type=Layout), pickle.loads(pickle.dumps(layout))
    assert {layout, *copies} == {layout}
    assert layout.select(layout.scalp) == cap_layout(reference=False)


def test_a_pattern_keeps_its_layout():
    pattern = cap_pattern([100, 200])
    assert pattern.select(pattern.hz == 100) == cap_pattern([100]) != cap_pattern([100]).with_layout(None)
    turned = pattern.placed(range(33, 0, -1))
    assert turned.layout.reference == 0 and turned.layout.name(turned.plus[0]) == "Fp2"
