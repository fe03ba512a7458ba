import shutil

import gdcm
import nibabel
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pydicom import Dataset, uid
from scipy.ndimage import center_of_mass, maximum_filter, minimum_filter, rotate

from stroke_eit.companions.cases import cases_at, labelled_cases
from stroke_eit.companions.ct import COMPANION
from stroke_eit.companions.ct.masks import dilate, erode
from stroke_eit.companions.ct.regions import check_suitable
from stroke_eit.errors import InputError
from tests.companions.ct.phantoms import (
    HEAD_MM,
    Phantom,
    chest,
    dice,
    head,
    on_grid,
    read,
    write_nifti,
    write_pictures,
    write_series,
)
from tests.companions.test_pictures import write_dicom

HEAD = head(70)
HEAD.values[0, :9, :9] = 50  # so that no turn or flip goes unseen


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return read(write_pictures(tmp_path_factory.mktemp("head"), HEAD))


def assert_same(first, second):
    assert np.abs(first.grey.astype(int) - second.grey).max() <= 1


@pytest.mark.parametrize("axes", ["LAS", "RAS", "LPI", "PIR", "SRA"])
def test_nifti_is_turned_to_axial_slices(tmp_path, scan, axes):
    assert_same(read(write_nifti(tmp_path / "a.nii", HEAD, axes=axes)), scan)


def test_nifti_scaling_and_units_are_applied(tmp_path, scan):
    image = nibabel.load(write_nifti(tmp_path / "a.nii", HEAD, (HEAD.values + 1024) * 2))
    scaled = nibabel.Nifti1Image(np.asarray(image.dataobj), np.diag([1e-3] * 3 + [1]) @ image.affine)
    scaled.header.set_slope_inter(0.5, -1024)
    scaled.header.set_xyzt_units("meter")
    scaled.to_filename(tmp_path / "b.nii.gz")
    assert_same(read(tmp_path / "b.nii.gz"), scan)


def test_a_series_is_ordered_by_position_and_its_scout_is_left_out(tmp_path, scan):
    write_series(tmp_path, HEAD)
    write_dicom(
        tmp_path / "scout.dcm", np.ones((9, 9), np.uint8), Modality="CT", ImageType=["A", "B", "LOCALIZER"]
    )
    assert_same(read(tmp_path), scan)


def test_a_prone_series_is_turned_over(tmp_path, scan):
    prone = head()
    prone.values = HEAD.values[:, ::-1, ::-1]
    assert_same(read(write_series(tmp_path, prone, ImageOrientationPatient=[-1, 0, 0, 0, -1, 0])), scan)


def test_an_enhanced_file_is_a_case_of_its_own(tmp_path, scan):
    def groups(**sequences):
        holder = Dataset()
        for name, fields in sequences.items():
            setattr(holder, f"{name}Sequence", [item := Dataset()])
            item.update(fields)
        return holder

    shared = groups(
        PlaneOrientation={"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]},
        PixelMeasures={"PixelSpacing": [HEAD.pixel_mm] * 2},
        PixelValueTransformation={"RescaleSlope": 1, "RescaleIntercept": 0},
    )
    frames = [groups(PlanePosition={"ImagePositionPatient": [0, 0, -5 * z]}) for z in range(len(HEAD.values))]
    fields = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": frames}
    for name in ("a.dcm", "b.dcm"):
        write_dicom(tmp_path / name, HEAD.values[::-1], bits=16, Modality="CT", **fields)
    assert len(cases_at(COMPANION, tmp_path)) == 2
    assert_same(read(tmp_path / "a.dcm"), scan)


def test_thin_slices_are_averaged(tmp_path, scan):
    thin = head(step_mm=1)
    thin.values = (
        np.repeat(HEAD.values, 5, axis=0) + np.resize(np.int16([9, -9, 4, -4, 0]), 40)[:, None, None]
    )
    assert_same(read(write_nifti(tmp_path / "a.nii", thin)), scan)


def test_pictures_in_a_wide_window_are_refused_until_it_is_stated(tmp_path, scan):
    write_pictures(tmp_path, HEAD, window=(40, 400))
    with pytest.raises(InputError, match="state their --window"):
        check_suitable(read(tmp_path))
    assert np.abs(read(tmp_path, window=(40, 400)).grey.astype(int) - scan.grey).max() <= 3


def test_the_brain_is_found_without_the_scalp(scan):
    assert dice(scan.mask, on_grid(HEAD.organ, scan)) > 0.97


def test_the_mask_keeps_air_and_blood_at_the_skull_and_does_not_leak_through_a_fracture(tmp_path):
    broken = head()
    broken.values[3:5, 79:81, :40][broken.values[3:5, 79:81, :40] > 500] = 40
    inside = broken.paint(-1000, (8, 6, 6), (0, 20, 20)) | (
        broken.paint(75, (8, 15, 4), (0, 0, 52)) & broken.organ
    )
    scan = read(write_nifti(tmp_path / "a.nii", broken))
    assert scan.mask[on_grid(inside, scan)].mean() > 0.98
    assert dice(scan.mask, on_grid(broken.organ, scan)) > 0.97


def test_lungs_are_found_with_their_nodules_and_are_no_brain(tmp_path):
    path = write_nifti(tmp_path / "a.nii", phantom := chest([[40]]))
    scan = read(path, organ="lungs")
    assert dice(scan.mask, on_grid(phantom.organ, scan)) > 0.97
    with pytest.raises(InputError, match="check --organ"):
        check_suitable(read(path))


@pytest.mark.parametrize(
    ("scan_name", "name"), [("a.nii", "a_mask.nii.gz"), ("a", "a_mask.nii"), ("a", "a/mask.nii")]
)
def test_a_volume_takes_the_mask_that_is_named_after_it(tmp_path, scan_name, name):
    path = (write_series if scan_name == "a" else write_nifti)(tmp_path / scan_name, HEAD)
    write_nifti(tmp_path / name, HEAD, HEAD.lesion.astype(np.uint8) * 2, axes="RPI")
    assert len(cases_at(COMPANION, tmp_path)) == 1
    scan = read(path)
    assert dice(scan.mask, on_grid(HEAD.lesion, scan)) > 0.95


def test_pictures_need_an_outline_only_where_the_lesion_is_but_a_mask_everywhere(tmp_path):
    write_pictures(tmp_path, HEAD)
    for index in np.flatnonzero(HEAD.lesion.any(axis=(1, 2))):
        Image.fromarray(HEAD.lesion[index]).save(tmp_path / f"{index + 7}_lesion.png")
    scan = read(tmp_path)
    assert dice(scan.marked, on_grid(HEAD.lesion, scan)) > 0.95
    Image.fromarray(HEAD.organ[0]).save(tmp_path / "7_mask.png")
    with pytest.raises(InputError, match=r"8\.png has no mask"):
        read(tmp_path)


def test_slice_labels_follow_their_files_into_order(tmp_path):
    files = write_series(tmp_path / "a", HEAD).iterdir()
    rows = [f"a/{file.name},bleed,{pydicom.dcmread(file).ImagePositionPatient[2] == 10}" for file in files]
    (table := tmp_path / "list.csv").write_text("\n".join(["file,label,Slice label", *rows]))
    marked = COMPANION.read(*labelled_cases(COMPANION, table)).marked
    assert marked.mean(axis=(1, 2)).tolist() == [0, 0, 1, 0, 0, 0, 0, 0]
    table.write_text(table.read_text().replace("True", "maybe"))
    with pytest.raises(InputError, match="'maybe', not 0, 1"):
        COMPANION.read(*labelled_cases(COMPANION, table))


@pytest.mark.parametrize(
    ("lost", "doubt"), [([], ""), ([0], "not cover"), ([7], "not cover"), ([3], "missing"), ([1], "missing")]
)
def test_a_scan_with_a_part_missing_is_doubted(tmp_path, lost, doubt):
    for file in write_series(tmp_path, HEAD).iterdir():
        if pydicom.dcmread(file).ImagePositionPatient[2] / 5 in lost:
            file.unlink()
    found = read(tmp_path).doubt()
    assert doubt in found and bool(found) == bool(doubt)


def test_a_gap_in_the_numbering_of_pictures_is_doubted(tmp_path, scan):
    (write_pictures(tmp_path, HEAD) / "10.png").unlink()
    assert (scan.doubt(), read(tmp_path).doubt()) == ("", "slices are missing")


def without_orientation(folder):
    nibabel.Nifti1Image(HEAD.values, None).to_filename(folder / "a.nii")


def cut_short(folder):
    path = write_nifti(folder / "a.nii.gz", HEAD)
    path.write_bytes(path.read_bytes()[:9000])


def two_series(folder):
    shutil.move(
        write_series(folder / "b", HEAD, SeriesDescription="bone") / "IM0", write_series(folder, HEAD) / "B"
    )
    shutil.rmtree(folder / "b")


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda folder: write_series(folder, HEAD, Modality="MR"), "modality is MR"),
        (lambda folder: write_series(folder, HEAD, RescaleSlope=None), "does not state its RescaleSlope"),
        (lambda folder: write_series(folder, HEAD, ImagePositionPatient=[0, 0, 0]), "same place"),
        (lambda folder: write_series(folder, HEAD, PixelSpacing=[90, 90]), "no scanner's"),
        (lambda folder: write_pictures(write_series(folder, HEAD), HEAD), "mixes DICOM"),
        (
            lambda folder: Image.new("L", (9, 9)).save(write_pictures(folder, HEAD) / "1.png"),
            "differ in size",
        ),
        (lambda folder: write_nifti(folder / "a.nii", HEAD, HEAD.values + 1100), "not Hounsfield"),
        (lambda folder: write_nifti(folder / "a.nii", HEAD, np.stack([HEAD.values] * 2, -1)), "time series"),
        (lambda folder: (folder / "a.nii").write_text("text"), "cannot be read"),
        (without_orientation, "qform"),
        (cut_short, "cannot be read"),
        (two_series, r"several series.*bone \(1 files\)"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, write, cause):
    write(tmp_path)
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


def test_the_ct_sample_opens_and_the_others_are_named_as_ultrasound(data):
    for file in (data / "dicom_formats").glob("*.dcm"):
        if file.name == "CT_small.dcm":
            assert read(file).grey.shape == (1, 121, 121)
        else:
            with pytest.raises(InputError, match="modality is US"):
                read(file)


@pytest.mark.parametrize("patient", ["049", "085"], ids=["air and a fracture", "an infant's open skull"])
def test_a_real_brain_has_a_real_size(data, patient):
    scan = read(data / "ct_ich" / "slices" / patient)
    check_suitable(scan)
    assert 120 < scan.largest_cm2() < 200


@pytest.mark.parametrize(
    "kind", [uid.MediaStorageDirectoryStorage, uid.XRayRadiationDoseSRStorage, "1.2.3.4"]
)
def test_a_scanners_other_files_are_passed_over(tmp_path, scan, kind):
    other = Dataset()
    other.SOPClassUID, other.SOPInstanceUID = kind, "1.2.3"
    other.save_as(write_series(tmp_path, HEAD) / "index.dcm", implicit_vr=True, enforce_file_format=True)
    assert_same(read(tmp_path), scan)


def test_a_slice_that_is_cut_short_is_not_passed_over(tmp_path):
    file = write_series(tmp_path, HEAD) / "IM3"
    file.write_bytes(file.read_bytes()[:500])
    with pytest.raises(InputError, match="IM3"):
        read(tmp_path)


@pytest.mark.parametrize("syntax", ["JPEGLosslessProcess14_1", "JPEGLSLossless", "JPEG2000Lossless"])
def test_compressed_slices_are_decoded_exactly(tmp_path, scan, syntax):
    for file in write_series(tmp_path, HEAD).iterdir():
        reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
        reader.SetFileName(str(file)), reader.Read()
        change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
        change.SetInput(reader.GetImage()), change.Change()
        writer.SetFileName(str(file)), writer.SetFile(reader.GetFile()), writer.SetImage(change.GetOutput())
        assert writer.Write() and pydicom.dcmread(file).file_meta.TransferSyntaxUID.is_compressed
    assert_same(read(tmp_path), scan)


def test_series_that_were_refused(data):
    for name in "ct-index-file/with", "ct-index-file/without", "ct-jpeg-lossless/scan":
        scan = read(data / "faults" / name)
        assert (len(scan.grey), scan.largest_cm2()) == (8, pytest.approx(188, rel=0.02))


@pytest.mark.parametrize("axes", [None, "LAS", "RPI", "SRA"])
@pytest.mark.parametrize("degrees", [20, -12])
def test_a_straight_rod_stays_straight_when_the_gantry_is_tilted(tmp_path, degrees, axes):
    """The rod is square to the slices, and the table carries each slice along it and across it."""
    rod, tilt = Phantom(HEAD_MM, 160, 28, 5.0), np.radians(degrees)
    z, y, x = rod.grid
    rod.values[np.hypot(y + z * np.tan(tilt), x - 30) < 10] = 80
    if axes:
        image = nibabel.load(path := write_nifti(tmp_path / "a.nii", rod, axes=axes))
        shear = np.eye(4)
        shear[1, 2] = -np.tan(tilt)
        nibabel.Nifti1Image(image.get_fdata(), shear @ image.affine).to_filename(path)
    else:
        turned = [1, 0, 0, 0, round(np.cos(tilt), 8), round(np.sin(tilt), 8)]
        path = write_series(tmp_path, rod, (0, 0, 1 / np.cos(tilt)), ImageOrientationPatient=turned)
    scan = read(path)
    centres = 0.7 * np.array([center_of_mass(each) for each in scan.grey])
    assert np.ptp(centres, axis=0).max() < 1.5 and scan.thickness_mm == pytest.approx(5, rel=1e-3)
    assert (scan.grey / 212).sum(axis=(1, 2)).mean() * 0.7**2 == pytest.approx(np.pi * 10**2, rel=0.03)


@pytest.mark.parametrize(("across", "side"), [(28, "left"), (-28, "right"), (0, "both")])
@pytest.mark.parametrize(("density", "radius", "step_mm"), [(62, 12, 5), (80, 20, 2)])
def test_blood_gets_its_volume_and_its_side(tmp_path, across, side, density, radius, step_mm):
    phantom = head(slices=round(80 / step_mm), step_mm=step_mm)
    phantom.paint(density, (radius,) * 3, (0, 30, across))
    found = COMPANION.measure(read(write_nifti(tmp_path / "a.nii", phantom.add_noise(4, 1))))
    assert found["blood_ml"] == pytest.approx(4 / 3 * np.pi * radius**3 / 1000, rel=0.12)
    assert found["blood_side"] == side


def test_the_side_is_the_heads_own_when_it_lies_turned(tmp_path):
    phantom = head()
    phantom.paint(75, (10, 10, 10), (0, -50, 14))
    for degrees in -25, 25:
        turned = rotate(phantom.values, degrees, (1, 2), reshape=False, order=0, cval=-1000)
        assert (
            COMPANION.measure(read(write_nifti(tmp_path / "a.nii", phantom, turned)))["blood_side"] == "left"
        )


@pytest.mark.parametrize("density", [None, 12, 400])
def test_a_healthy_brain_an_infarct_and_calcium_are_not_blood(tmp_path, density):
    found = COMPANION.measure(read(write_nifti(tmp_path / "a.nii", head(density))))
    assert (found["blood_ml"], found["blood_side"]) == (0, None)


@given(arrays(bool, (2, 20, 17)), st.sampled_from([3, 5, 9, 15]))
def test_erosion_and_dilation_are_scipys(mask, width):
    assert np.array_equal(dilate(mask, width), maximum_filter(mask, (1, width, width)))
    assert np.array_equal(erode(mask, width), minimum_filter(mask, (1, width, width)))
