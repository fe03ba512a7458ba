"""One ultrasound picture, and what is worked out from it when a model asks."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom.misc import is_dicom

from stroke_eit.companions.carotid.denoising import Grey, Region, denoise
from stroke_eit.companions.carotid.outline import outline
from stroke_eit.companions.carotid.region import region_features, surroundings
from stroke_eit.companions.carotid.texture import Features, texture
from stroke_eit.companions.declaration import Case
from stroke_eit.companions.pictures import (
    Pixels,
    dicom_picture,
    greyed,
    is_picture,
    read_dicom,
    read_grey,
    read_picture,
)
from stroke_eit.errors import InputError

SIDE = 256  # features are measured at this many pixels squared, in the picture's own proportions
SHORTEST_SIDE = 32
MOST_ELONGATED = 8
SMALLEST_REGION = 16  # pixels, after scaling
VIVID, MOST_COLOUR = 0.3, 0.01  # a pixel's range over RGB, and the share that callipers may take up
MODALITIES = ("US", "IVUS", "OT", "SC", "")  # the last three are screen captures
MASK_ENDING, MASK_FOLDER = "_mask", "masks"
TISSUE = (1, 1)  # a DICOM region's spatial format and data type: two-dimensional, and B-mode


@dataclass(frozen=True, eq=False)
class Sonogram:
    grey: Grey
    mask: Region | None = None
    """The user's outline, at the size of `scaled`."""
    doubt: str = ""
    """Why no answer may rule plaque out."""

    @property
    def outlined(self) -> str:
        return "outlined automatically" if self.mask is None else "outlined by a mask (--masks)"

    def square(self, side: int) -> Grey:
        return resized(self.grey, side, side)

    @cached_property
    def scaled(self) -> Grey:
        return _scaled(self.grey)

    @cached_property
    def denoised(self) -> Grey:
        return denoise(self.scaled)

    @cached_property
    def region(self) -> Region:
        return outline(self.denoised) if self.mask is None else self.mask

    @cached_property
    def features(self) -> Features:
        """A computed outline may miss the artery, so texture is then taken from the whole picture."""
        field = self.denoised if self.mask is None else self.denoised[surroundings(self.mask)]
        features = texture(field) | region_features(self.denoised, self.region)
        return {name: float(value) for name, value in features.items()}


def takes(path: Path) -> bool:
    is_mask = (
        re.search(rf"{MASK_ENDING}(_\d+)?$", path.stem.lower()) or path.parent.name.lower() == MASK_FOLDER
    )
    return not is_mask and is_picture(path)


def read_sonogram(case: Case, masks: bool = False) -> Sonogram:
    """Read a PNG, JPEG, BMP, TIFF or DICOM picture and, with `masks`, the outline of its artery.

    Raises `InputError` for what cannot be a B-mode picture. Example:

        read_sonogram(*cases_at(COMPANION, Path("neck.dcm"))).features["grey_scale_median"]
    """
    whole, field = _picture(case.path)
    grey, doubt = greyed(whole[field]), _colour_doubt(whole[field])
    if min(grey.shape) < max(SHORTEST_SIDE, max(grey.shape) / MOST_ELONGATED):
        raise InputError(
            f"it is {_size(grey)} pixels; each side must be at least {SHORTEST_SIDE}, "
            f"and 1/{MOST_ELONGATED} of the other"
        )
    darkest, brightest = grey.min(), grey.max()
    if brightest - darkest < 2 / 255:
        raise InputError("it is blank")
    if not any(((row > darkest) & (row < brightest)).any() for row in grey):
        raise InputError("it has only two tones, so it is a mask or a drawing, not an ultrasound picture")
    if not masks:
        return Sonogram(grey, None, doubt)
    mask = read_grey(path := Path(case.columns[0].get("mask") or _mask_of(case.path)))
    if mask.shape != whole.shape[:2]:
        raise InputError(f"it is {_size(whole)} pixels, but its mask {path} is {_size(mask)}")
    region = _scaled((mask[field] > mask.max() / 2).astype(np.float32)) > 0.5
    if region.sum() < SMALLEST_REGION:
        raise InputError(f"its mask {path} is empty, or nearly; outline the artery in every picture")
    return Sonogram(grey, region, doubt)


def _picture(path: Path) -> tuple[Pixels, tuple[slice, slice]]:
    """With the part that shows tissue. Around it a scanner writes text, which a network would learn from."""
    everything = np.s_[:, :]
    if not is_dicom(path):
        return read_picture(path), everything
    dataset = read_dicom(path)
    if (modality := dataset.get("Modality") or "") not in MODALITIES:
        raise InputError(f"its modality is {modality}, not ultrasound")
    picture = dicom_picture(dataset)
    for region in dataset.get("SequenceOfUltrasoundRegions") or []:
        left, top, right, bottom = (
            region.get(f"RegionLocation{corner}") or 0 for corner in ("MinX0", "MinY0", "MaxX1", "MaxY1")
        )
        fits = top < bottom <= len(picture) and left < right <= picture.shape[1]  # unless it was resized
        if fits and (region.get("RegionSpatialFormat"), region.get("RegionDataType")) == TISSUE:
            return picture, np.s_[top : bottom + 1, left : right + 1]
    return picture, everything


def _colour_doubt(picture: Pixels) -> str:
    if picture.ndim == 3 and np.mean(np.ptp(picture[::2, ::2], axis=2) > VIVID) > MOST_COLOUR:
        return "the picture is in colour, as Doppler is, and the models know only grey B-mode"
    return ""


def _mask_of(path: Path) -> Path:
    folder, name = path.absolute().parent, f"{path.stem}.png"
    places = [
        folder / f"{path.stem}{MASK_ENDING}.png",
        folder / MASK_FOLDER / name,
        folder.parent / MASK_FOLDER / name,
    ]
    if found := next(filter(Path.is_file, places), None):
        return found
    raise InputError(f"it has no mask: neither {places[0].name} nor {MASK_FOLDER}/{name} is there")


def _scaled(grey: Grey) -> Grey:
    return resized(grey, *(round(side * SIDE / grey.size**0.5) for side in grey.shape))


def resized(grey: Grey, rows: int, columns: int) -> Grey:
    return np.asarray(Image.fromarray(grey).resize((columns, rows), Image.Resampling.BICUBIC)).clip(0, 1)


def _size(picture: Pixels) -> str:
    return f"{picture.shape[1]}x{picture.shape[0]}"
