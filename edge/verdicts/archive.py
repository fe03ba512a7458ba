"""Zip files of data under a versioned manifest: the container of every stored model."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO

import msgspec

from stroke_eit import atomic
from stroke_eit.errors import InputError

MANIFEST = "manifest.json"
MAX_BYTES = 256 * 2**20


def write_archive(path: Path, files: Mapping[str, bytes], compress: bool = True) -> None:
    """The same content gives the same bytes, and a reader sees the old file or the new one whole."""
    packed, method = BytesIO(), zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method, 9)
    atomic.write(path, packed.getvalue())


@contextmanager
def open_archive(source: Path | IO[bytes], what: str, known_format: int) -> Iterator[zipfile.ZipFile]:
    """Whatever is found amiss while it is open is reported as damage to this kind of file."""
    try:
        with zipfile.ZipFile(source) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise InputError(f"it holds over {MAX_BYTES // 2**20} MB")
            if MANIFEST not in archive.namelist():
                raise KeyError(MANIFEST)
            if (version := msgspec.json.decode(archive.read(MANIFEST))["format"]) not in range(
                1, known_format + 1
            ):
                raise InputError(
                    f"it is in format {version}, and this stroke-eit reads up to format {known_format}"
                )
            yield archive
    except KeyError as error:
        raise InputError(f"the {what} is damaged: it lacks {error}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"the {what} is damaged or unusable: {error}") from error
