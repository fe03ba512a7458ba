"""PNG, JPEG and DICOM files as arrays."""

import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError
from pydicom import Dataset, FileDataset, pixels
from pydicom.misc import is_dicom

from stroke_eit.errors import InputError

FORMATS = ("PNG", "JPEG", "BMP", "TIFF")
SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".dcm", ".dicom"}
LONGEST_SIDE = 8192
MOST_PIXELS = 2**30  # in all frames of one file
DECODERS = ("pillow", "pyjpegls", "gdcm")  # the first that knows a compression takes it
MOST_HEADERS = 2048
LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601

Pixels = NDArray[np.float32]
"""(rows, columns), or (rows, columns, RGB), from 0 for black to 1 for white."""


def is_picture(path: Path) -> bool:
    """By its suffix or, since scanners often give none, by the mark of DICOM.

    A scanner's indices and reports are DICOM too. Their class tells them from a slice that is cut short.
    """
    with reading(path):
        if not (path.is_file() and is_dicom(path)):
            return path.suffix.lower() in SUFFIXES
    with suppress(InputError), reading(path):  # reading its case will report it
        if "PixelData" in (dataset := _header(path)):
            return True
        kind = dataset.file_meta.MediaStorageSOPClassUID
        return "Image" in kind.keyword if kind.keyword else "Rows" in dataset  # a maker's own has no name
    return path.name != "DICOMDIR"


def read_grey(path: Path) -> Pixels:
    return greyed(read_picture(path))


def greyed(picture: Pixels) -> Pixels:
    return picture if picture.ndim == 2 else picture @ LUMA


def read_picture(path: Path) -> Pixels:
    """As a viewer shows it. Of a clip, the middle frame."""
    with reading(path):
        if is_dicom(path):
            return dicom_picture(read_dicom(path))
        with Image.open(path, formats=FORMATS) as image:
            _check_size(path, image.height, image.width)
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode in ("I", "F"):
                raise InputError(f"{path} has 32-bit pixels, which have no fixed white: save it with 8 or 16")
            if image.mode.startswith("I;16"):
                return np.divide(np.asarray(image), 65535, dtype=np.float32)
            mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
            shown = np.divide(np.asarray(image.convert(mode)), 255, dtype=np.float32)
            return shown[..., :3] * shown[..., 3:] if mode == "RGBA" else shown


def read_dicom(path: Path) -> Dataset:
    """A DICOM file that holds a picture. Its pixels are not decoded yet."""
    with reading(path):
        if not is_dicom(path):
            raise InputError(f"{path} is not a DICOM file")
        dataset = _header(path)
        if "PixelData" not in dataset:
            raise InputError(f"{path} is DICOM, but holds no picture")
        _check_size(path, dataset.Rows, dataset.Columns, frame_count(dataset))
        return dataset


def dicom_exam(path: Path) -> str:
    """What the DICOM files of one examination share; empty for any other file."""
    with reading(path):
        if not is_dicom(path):
            return ""
        return str(_header(path).get("StudyInstanceUID") or "")


def dicom_pixels(frames: Sequence[tuple[Dataset, int]]) -> Iterator[NDArray[np.integer]]:
    """The stored values of each file's frame in turn: (rows, columns[, 3]), with any colour as RGB."""
    with ProcessPoolExecutor(1) as child:  # it starts only if it is used
        source = None
        for dataset, frame in frames:
            if dataset is not source:  # a copy takes the pixels, so that the kept header stays small
                source, loaded = dataset, _copied(dataset)
            with reading(dataset.filename):
                syntax = dataset.file_meta.TransferSyntaxUID
                if not (decoder := pixels.get_decoder(syntax)).is_available:
                    raise InputError(
                        f"{dataset.filename} is compressed as {syntax.name}, which has no decoder"
                    )
                plugin = next((name for name in DECODERS if name in decoder.available_plugins), "")
                if plugin != "gdcm":
                    stored = pixels.pixel_array(loaded, index=frame, decoding_plugin=plugin)
                else:  # which ends its process on some damaged files
                    stored = child.submit(pixels.pixel_array, dataset.filename, index=frame).result()
            yield stored


def dicom_picture(dataset: Dataset) -> Pixels:
    """The middle frame, through the file's palette or window if it has one."""
    (stored,) = dicom_pixels([(dataset, frame_count(dataset) // 2)])
    with reading(dataset.filename):
        black, white = 0, 2**dataset.BitsStored - 1
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            stored = pixels.apply_color_lut(stored, dataset)[..., :3]
            white = 255 if stored.max() < 256 else 65535  # 16-bit tables often hold 8-bit values
        if stored.ndim == 2 and dataset.get("WindowWidth") and dataset.get("WindowCenter") is not None:
            values = pixels.apply_modality_lut(stored, dataset)
            centre, width = np.ravel(dataset.WindowCenter)[0], np.ravel(dataset.WindowWidth)[0]
            black, white = centre - width / 2, centre + width / 2 - 1
        else:
            values = stored
            if dataset.PixelRepresentation:
                black, white = -(white + 1) // 2, white // 2
        shown = np.clip((values.astype(np.float32) - black) / max(white - black, 1), 0, 1, dtype=np.float32)
        return 1 - shown if dataset.PhotometricInterpretation == "MONOCHROME1" else shown


def _header(path: Path) -> Dataset:
    """Finding, grouping and reading a slice each ask for it, and parsing costs more than the pixels do."""
    status = path.stat()
    return _parsed(path, status.st_ino, status.st_size, status.st_ctime_ns)


def _copied(dataset: Dataset) -> Dataset:
    elements: Any = {tag: dataset.get_item(tag, keep_deferred=True) for tag in dataset.keys()}  # noqa: SIM118
    copy = FileDataset(dataset.filename, elements, None, dataset.file_meta, *dataset.original_encoding)
    copy.buffer = dataset.buffer  # a deflated file's
    return copy


@lru_cache(maxsize=MOST_HEADERS)
def _parsed(path: Path, *version: int) -> Dataset:
    return pydicom.dcmread(path, defer_size="4 KB")


def frame_count(dataset: Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def _check_size(path: Path, rows: int, columns: int, frames: int = 1) -> None:
    if max(rows, columns) > LONGEST_SIDE:
        raise InputError(f"{path} is {columns}x{rows} pixels; the limit is {LONGEST_SIDE} a side")
    if rows * columns * frames > MOST_PIXELS:
        raise InputError(
            f"{path} has {frames} frames of {columns}x{rows}; the limit is {MOST_PIXELS:,} pixels"
        )


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Whatever goes wrong in a decoder becomes one line that names the file."""
    try:
        with warnings.catch_warnings(action="ignore"):  # pydicom remarks on every irregular header
            yield
    except InputError:
        raise
    except BrokenProcessPool as error:
        raise InputError(f"{path} cannot be read: its compressed pixels are damaged") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is not a {', '.join(FORMATS)} or DICOM picture") from error
    except Exception as error:  # the decoders' own errors share no narrower base
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{path} cannot be read: {cause}") from error
