import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

from stroke_eit.companions.pictures import dicom_pixels, is_picture, read_dicom, read_grey
from stroke_eit.errors import InputError

RAMP = np.add.outer(np.arange(48) * 2, np.arange(64) * 2).astype(np.uint8)


def write_dicom(path, stored, colours="MONOCHROME2", bits=8, syntax=None, **fields):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = uid.UltrasoundImageStorage
    dataset.set_pixel_data(stored, colours, bits)
    dataset.update({"Modality": "US"} | fields)
    if syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
        dataset.PixelData = encapsulate([b"\xff\xd8\xff\xd9"])
    dataset.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.png", "L"), ("a.PNG", "RGB"), ("a.png", "RGBA"), ("a.png", "P"), ("a.bmp", "L"), ("a.tif", "L")],
)
def test_a_picture_is_the_same_however_it_was_saved(tmp_path, name, mode):
    Image.fromarray(RAMP).convert(mode).save(tmp_path / name)
    assert read_grey(tmp_path / name) == pytest.approx(RAMP / 255)


def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path):
    Image.fromarray(RAMP.astype(np.uint16) * 257).save(tmp_path / "a.png")
    assert read_grey(tmp_path / "a.png") == pytest.approx(RAMP / 255)


def test_what_is_transparent_is_black(tmp_path):
    Image.fromarray(np.dstack([np.full_like(RAMP, 255), RAMP])).save(tmp_path / "a.png")
    assert read_grey(tmp_path / "a.png") == pytest.approx(RAMP / 255)


def test_a_jpeg_is_turned_as_its_tag_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RAMP)).save(tmp_path / "a.jpg", exif=exif, quality=95)
    assert read_grey(tmp_path / "a.jpg") == pytest.approx(RAMP / 255, abs=0.02)


WINDOW = {"RescaleSlope": 2, "RescaleIntercept": -100, "WindowCenter": [155.5, 0], "WindowWidth": [511, 9]}


@pytest.mark.parametrize(
    ("stored", "fields"),
    [
        (RAMP, {}),
        (255 - RAMP, {"colours": "MONOCHROME1"}),
        (np.dstack([RAMP] * 3), {"colours": "RGB"}),
        (np.stack([RAMP * 0, RAMP, RAMP // 2]), {}),
        (RAMP.astype(np.uint16) * 257, {"bits": 16}),
        ((RAMP.astype(np.int16) - 128).astype(np.int8), {}),
        (RAMP.astype(np.uint16), {"bits": 12} | WINDOW),
    ],
    ids=["plain", "inverted", "rgb", "clip", "deep", "signed", "windowed"],
)
def test_dicom_reads_as_a_viewer_shows_it(tmp_path, stored, fields):
    grey = read_grey(write_dicom(tmp_path / "IM0001", stored, **fields))
    assert grey.dtype == np.float32
    assert grey == pytest.approx(RAMP / 255, abs=1e-6)


def test_stored_values_come_back_unchanged(tmp_path):
    stored = np.stack([RAMP, RAMP]).astype(np.int16) - 1000
    dataset = read_dicom(write_dicom(tmp_path / "a.dcm", stored, bits=16))
    assert np.array_equal(list(dicom_pixels([(dataset, 0), (dataset, 1)])), stored)


def test_a_slice_that_would_crash_its_decoder_gets_a_message(data, tmp_path):
    content = bytearray((data / "faults/ct-jpeg-lossless/scan/I3").read_bytes())
    content[content.index(b"\xff\xd8") + 15] = 94
    (tmp_path / "I3").write_bytes(content)
    with pytest.raises(InputError, match="compressed pixels are damaged"):
        read_grey(tmp_path / "I3")


def test_a_kept_header_holds_no_pixels_and_follows_its_file(tmp_path):
    path = write_dicom(tmp_path / "a.dcm", large := np.tile(RAMP, 4))
    assert read_grey(path) == pytest.approx(large / 255)
    assert read_dicom(path).get_item("PixelData", keep_deferred=True).value is None
    dataset = pydicom.dcmread(path)
    dataset.set_pixel_data(large.T.copy(), "MONOCHROME2", 8)
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    dataset.save_as(path)
    assert read_grey(path) == pytest.approx(large.T / 255)


def test_dicom_needs_no_suffix(tmp_path):
    write_dicom(tmp_path / "IM0001", RAMP)
    (tmp_path / "notes.txt").write_text("no picture")
    (tmp_path / "folder").mkdir()
    assert [path.name for path in tmp_path.iterdir() if is_picture(path)] == ["IM0001"]


def test_errors_name_the_file_and_the_cause(tmp_path):
    (tmp_path / "text.png").write_text("no picture")
    Image.new("1", (9000, 2)).save(tmp_path / "wide.png")
    Image.new("F", (9, 9)).save(tmp_path / "float.tif")
    write_dicom(tmp_path / "long.dcm", RAMP, NumberOfFrames=10**6)
    write_dicom(tmp_path / "short.dcm", RAMP, Rows=500)
    write_dicom(tmp_path / "packed.dcm", RAMP, syntax=uid.JPEGLosslessSV1)
    causes = {
        "missing.png": "No such file",
        "text.png": "is not a PNG",
        "wide.png": "limit is 8192",
        "float.tif": "32-bit",
        "long.dcm": "1000000 frames",
        "short.dcm": "less than expected",
        "packed.dcm": "cannot be read",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_grey(tmp_path / name)


@given(st.sampled_from(["a.png", "a.jpg", "a.dcm"]), st.floats(0, 1), st.binary(max_size=4), st.booleans())
def test_a_damaged_file_gives_a_picture_or_one_line(tmp_path_factory, name, where, noise, cut):
    path = tmp_path_factory.mktemp("damaged") / name
    write_dicom(path, RAMP) if name == "a.dcm" else Image.fromarray(RAMP).save(path)
    whole = path.read_bytes()
    at = int(where * min(len(whole), 700))
    path.write_bytes(whole[:at] + noise + (b"" if cut else whole[at + len(noise) :]))
    try:
        assert read_grey(path).ndim == 2
    except InputError as error:
        assert name in str(error) and "\n" not in str(error)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("examples_ybr_color", (240, 320)),
        ("examples_palette", (350, 800)),
        ("examples_rgb_color", (240, 320)),
        ("color-px", (120, 256)),
        ("CT_small", (128, 128)),
    ],
)
def test_every_sample_of_dicom_opens(data, name, shape):
    grey = read_grey(data / "dicom_formats" / f"{name}.dcm")
    assert grey.shape == shape
    assert 0 <= grey.min() < grey.max() <= 1
