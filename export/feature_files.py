"""The file that `features` writes for a user to train on, and that `pack` reads to know what they used."""

import zipfile
import zlib
from dataclasses import dataclass, fields, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stroke_eit.arrays import Indices, Reals, Singles
from stroke_eit.atomic import whole_file
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.bundle import Bundle, load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.verdict import CLASSES
from stroke_eit.errors import InputError
from stroke_eit.export.tuning import NOTHING_PASSES
from stroke_eit.export.upgrading import with_physical_check
from stroke_eit.training.studies.labelled import LabelledRecording
from stroke_eit.training.studies.scoring import observe

VERSION = 1


@dataclass(frozen=True, eq=False)
class FeatureFile:
    """Each array has one entry for each steady stretch of a recording."""

    features: Singles
    label: Indices
    subject: Indices
    snr_db: Reals
    lost: Indices
    recording: NDArray[np.str_]
    fingerprint: NDArray[np.str_]
    mode: Mode
    model: str
    settings: str
    """A hash of the model's feature settings. Under any others, the same columns mean something else."""

    @classmethod
    def of(cls, model: str, cases: list[LabelledRecording], mode: Mode | None = None) -> "FeatureFile":
        """Without a `mode`, the recordings must all choose the same one."""
        bundle = load_bundle(model)
        bundle = replace(bundle, manifest=with_physical_check(bundle.manifest))
        if mode:
            bundle, cases = for_one_mode(bundle, cases, mode)
        if not (observed := observe(Classifier(bundle), cases)):
            raise InputError(f"no recording {NOTHING_PASSES}")
        if len(observed) > 1:
            raise InputError(f"a network takes one mode: choose {' or '.join(observed)} with --mode")
        ((mode, (rows, sources)),) = observed.items()
        return cls(
            *(rows.values, rows.label, rows.subject, rows.snr_db, rows.lost),
            recording=np.array([str(case.file) for case in sources]),
            fingerprint=np.array([case.fingerprint for case in sources]),
            mode=mode,
            model=str(Path(model).resolve()) if Path(model).is_file() else model,
            settings=settings_of(bundle),
        )

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {**vars(self), "classes": CLASSES, "version": VERSION}
        with whole_file(path, private=True, replace=False) as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path) -> "FeatureFile":
        try:
            with path.open("rb") as file, np.load(file) as stored:
                version, arrays = stored["version"], {each.name: stored[each.name] for each in fields(cls)}
        except OSError as error:
            raise InputError(f"{path}: {error.strerror or error}") from error
        except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{path}: it is not a file that `stroke-eit features` wrote") from error
        if version != VERSION:
            raise InputError(f"{path}: it is in format {version}, and this stroke-eit reads format {VERSION}")
        return cls(**{name: array if array.ndim else array.item() for name, array in arrays.items()})


def settings_of(bundle: Bundle) -> str:
    return sha256(msgspec.json.encode(bundle.manifest.features)).hexdigest()[:16]


def for_one_mode(
    bundle: Bundle, cases: list[LabelledRecording], mode: Mode
) -> tuple[Bundle, list[LabelledRecording]]:
    """The bundle without its other modes, and the cases that suit it: for `change`, those with a baseline."""
    manifest = bundle.manifest
    if mode not in manifest.modes:
        raise InputError(f"the {manifest.name} model has no {mode} mode; it has {', '.join(manifest.modes)}")
    if not (suited := [case for case in cases if bool(case.baseline) == (mode == "change")]):
        raise InputError(
            f"mode {mode} takes recordings {'with' if mode == 'change' else 'without'} a baseline"
        )
    others = {f"{other}.{kind}" for other in manifest.modes if other != mode for kind in ("onnx", "tflite")}
    files = {name: content for name, content in bundle.files.items() if name not in others}
    manifest = msgspec.structs.replace(manifest, modes={mode: manifest.modes[mode]})
    return Bundle(manifest, files, bundle.samples), suited
