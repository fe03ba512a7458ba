from pathlib import Path

import numpy as np
import pytest
from pydicom import Dataset

from stroke_eit.companions.carotid import COMPANION
from stroke_eit.companions.cases import labelled_cases
from stroke_eit.companions.dataset import LabelledSet
from stroke_eit.errors import InputError
from tests.companions.carotid.phantoms import artery, read, save, speckled
from tests.companions.test_pictures import write_dicom

CLEAN, LUMEN = artery((128, 128))
GREY = speckled(CLEAN)
STORED = np.uint8(np.round(GREY * 255))


def region(kind, left, top, right, bottom):
    item = Dataset()
    item.RegionSpatialFormat, item.RegionDataType = kind
    item.RegionLocationMinX0, item.RegionLocationMinY0 = left, top
    item.RegionLocationMaxX1, item.RegionLocationMaxY1 = right, bottom
    return item


def test_dicom_is_cut_to_its_tissue(tmp_path):
    screen = np.pad(STORED, [(20, 40), (30, 10)], constant_values=255)
    regions = [region((3, 3), 0, 150, 160, 180), region((1, 1), 30, 20, 157, 147)]
    sonogram = read(write_dicom(tmp_path / "a.dcm", screen, SequenceOfUltrasoundRegions=regions))
    assert np.array_equal(sonogram.grey, read(save(tmp_path / "a.png", GREY)).grey)


def test_a_region_from_before_a_resize_is_not_used(tmp_path):
    path = write_dicom(
        tmp_path / "a.dcm", STORED, SequenceOfUltrasoundRegions=[region((1, 1), 60, 40, 250, 250)]
    )
    assert read(path).grey.shape == GREY.shape


@pytest.mark.parametrize(
    ("name", "white"), [("images/a_mask.png", 1), ("images/masks/a.png", 1), ("masks/a.png", 1 / 255)]
)
def test_a_mask_is_used_when_asked_for_and_is_never_a_case(tmp_path, name, white):
    path, mask = save(tmp_path / "images/a.png", GREY), save(tmp_path / name, LUMEN * white)
    assert read(path, masks=True).features["area"] == pytest.approx(4 * LUMEN.sum(), rel=0.02)
    assert read(path).mask is None
    assert COMPANION.takes(path) and not COMPANION.takes(mask)


def test_only_masks_are_taken_for_masks():
    assert COMPANION.takes(Path("patient_masked_id.png")) and not COMPANION.takes(Path("a (1)_MASK_2.png"))


@pytest.mark.parametrize(
    ("picture", "mask", "cause"),
    [
        (GREY[:20, :20], LUMEN, "20x20 pixels"),
        (np.tile(GREY, 9), LUMEN, "1/8 of the other"),
        (GREY * 0 + 0.5, LUMEN, "blank"),
        (LUMEN, LUMEN, "two tones"),
        (GREY, None, "no mask"),
        (GREY, LUMEN[:100], "its mask .* is 128x100"),
        (GREY, LUMEN & False, "is empty"),
    ],
)
def test_what_is_unsuitable_is_refused_with_the_cause(tmp_path, picture, mask, cause):
    if mask is not None:
        save(tmp_path / "a_mask.png", mask)
    with pytest.raises(InputError, match=cause):
        read(save(tmp_path / "a.png", picture), masks=True)


def test_colour_flow_casts_doubt_but_callipers_do_not(tmp_path):
    colour = np.dstack([GREY] * 3)
    colour[10, 10:60] = 1, 1, 0
    assert not COMPANION.doubt(read(save(tmp_path / "a.png", colour)))
    colour[LUMEN] = 0.9, 0.1, 0.1
    assert "Doppler" in COMPANION.doubt(read(save(tmp_path / "a.png", colour)))


def test_the_pictures_of_one_exam_are_one_group(tmp_path):
    for index in range(12):
        (folder := tmp_path / ("normal", "plaque")[index // 6]).mkdir(exist_ok=True)
        write_dicom(folder / f"IM{index}", np.roll(STORED, index), StudyInstanceUID=f"1.2.{index // 2}")
    groups = LabelledSet(COMPANION, labelled_cases(COMPANION, tmp_path), ["cnn"]).groups
    assert np.bincount(groups).tolist() == [2] * 6


def test_a_list_may_name_each_mask(tmp_path):
    save(tmp_path / "a.png", GREY), save(tmp_path / "drawn/7.png", LUMEN)
    (tmp_path / "list.csv").write_text("file,label,Mask file\na.png,normal,drawn/7.png")
    sonogram = COMPANION.read(*labelled_cases(COMPANION, tmp_path / "list.csv"), masks=True)
    assert sonogram.features["area"] == pytest.approx(4 * LUMEN.sum(), rel=0.02)
