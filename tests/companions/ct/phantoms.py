"""Simulated heads and chests in Hounsfield units, and the files that scanners make of them."""

import nibabel
import numpy as np
from PIL import Image
from pydicom import uid

from stroke_eit.companions.cases import cases_at
from stroke_eit.companions.ct import COMPANION
from tests.companions.test_pictures import write_dicom

HEAD_MM, CHEST_MM = 227.5, 360


class Phantom:
    """Its axes run up, backwards and to the patient's left."""

    def __init__(self, field_mm, size, slices, step_mm):
        self.pixel_mm, self.step_mm = field_mm / size, step_mm
        plane = (np.arange(size) - (size - 1) / 2) * self.pixel_mm
        self.grid = np.ix_((np.arange(slices) - (slices - 1) / 2) * step_mm, plane, plane)
        self.values = np.full((slices, size, size), -1000, np.int16)

    def paint(self, value, radii, centre=(0, 0, 0)):
        inside = (
            sum(np.float32((x - c) / r) ** 2 for x, c, r in zip(self.grid, centre, radii, strict=True)) < 1
        )
        self.values[inside] = value
        return inside

    def add_noise(self, hounsfield, seed):
        noise = np.random.default_rng(seed).standard_normal(self.values.shape, np.float32)
        self.values += (hounsfield * noise).round().astype(np.int16)
        return self


def head(lesion=None, seed=0, size=160, slices=8, step_mm=5.0):
    """`lesion` is a density, for a ball on the patient's left. The slices just cover the brain."""
    phantom, height = Phantom(HEAD_MM, size, slices, step_mm), slices * step_mm / 2
    phantom.paint(45, (1.6 * height, 84, 70))
    phantom.paint(900, (1.4 * height, 79, 65))
    phantom.organ = phantom.paint(35, (0.92 * height, 72, 58))
    phantom.paint(5, (height / 2, 20, 4))
    if lesion is not None:
        phantom.lesion = phantom.paint(lesion, (7, 13, 13), (0, seed % 5 * 10 - 20, 28))
    return phantom.add_noise(8, seed)


def chest(texture, seed=0):
    """`texture` is a tile of densities, which fills a lesion in the left lung."""
    phantom = Phantom(CHEST_MM, 128, 3, 5.0)
    phantom.paint(30, (1000, 100, 150))
    phantom.organ = phantom.paint(-850, (1000, 60, 40), (0, 0, -70)) | phantom.paint(
        -850, (1000, 60, 40), (0, 0, 70)
    )
    phantom.lesion = phantom.paint(0, (100, 22, 22), (0, seed % 3 * 10, 70))
    phantom.values[phantom.lesion] = np.tile(texture, (3, 128, 128))[:, :128, :128][phantom.lesion]
    return phantom.add_noise(15, seed)


def write_nifti(path, phantom, values=None, axes="LAS"):
    affine = np.diag([1.0] * 4)
    affine[:3, :3] = [[0, 0, -phantom.pixel_mm], [0, -phantom.pixel_mm, 0], [phantom.step_mm, 0, 0]]
    image = nibabel.Nifti1Image(phantom.values if values is None else values, affine)
    turn = nibabel.orientations.ornt_transform(*map(nibabel.orientations.axcodes2ornt, ("SPL", axes)))
    path.parent.mkdir(parents=True, exist_ok=True)
    image.as_reoriented(turn).to_filename(path)
    return path


def write_series(folder, phantom, table=(0, 0, 1), **fields):
    """File names say nothing of the order. `table` is the move from slice to slice, in steps."""
    folder.mkdir(parents=True, exist_ok=True)
    common = {
        "SOPClassUID": uid.CTImageStorage,
        "Modality": "CT",
        "SeriesInstanceUID": uid.generate_uid(),
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [round(phantom.pixel_mm, 8)] * 2,
        "RescaleSlope": 1,
        "RescaleIntercept": -1100,
    }
    for name, index in enumerate(np.random.default_rng(0).permutation(len(phantom.values))):
        stored, place = (
            (phantom.values[index] + 1100).astype(np.uint16),
            [round(index * phantom.step_mm * each, 6) for each in table],
        )
        write_dicom(
            folder / f"IM{name}", stored, bits=16, **common | {"ImagePositionPatient": place} | fields
        )
    return folder


def write_pictures(folder, phantom, window=(40, 120)):
    folder.mkdir(parents=True, exist_ok=True)
    grey = np.rint(((phantom.values - window[0]) / window[1] + 0.5).clip(0, 1) * 255).astype(np.uint8)
    for index, picture in enumerate(grey):
        Image.fromarray(picture).save(folder / f"{index + 7}.png")
    return folder


def read(path, **options):
    (case,) = cases_at(COMPANION, path)
    return COMPANION.read(case, **options)


def on_grid(mask, scan):
    return np.stack([np.asarray(Image.fromarray(each).resize(scan.grey.shape[:0:-1])) for each in mask])


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())
