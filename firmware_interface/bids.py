"""A BIDS `electrodes.tsv`, with the `coordsystem.json` beside it, as a layout in the head frame."""

from os import PathLike
from pathlib import Path

import msgspec
import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface import montage
from stroke_eit.firmware_interface.files.text import named_rows, number
from stroke_eit.firmware_interface.layout import Layout, electrode_index
from stroke_eit.firmware_interface.pattern import MAX_ELECTRODES

MILLIMETRES = {"m": 1e3, "cm": 10.0, "mm": 1.0}
UNIT_NAMES = {"m": "metres", "cm": "centimetres", "mm": "millimetres"}
SPAN_MM = 40, 400
"""The distance between the two farthest electrodes. The range is tenfold, so only one unit fits."""
ALIGNED_MM, MISFIT_MM = 10.0, 30.0
"""Named electrodes this near their standard places (rms) are not moved; this far, the names are wrong."""

# Each system's nasion, left and right preauricular points on an average adult, in mm.
NOSE_ALONG_Y = np.array([[0, 105, 0], [-75, 0, 0], [75, 0, 0]], float)
NOSE_ALONG_X = np.array([[105, 0, 0], [0, 75, 0], [0, -75, 0]], float)
SYSTEM_LANDMARKS = dict.fromkeys(["captrak", "elektaneuromag", "neuromagelektamegin"], NOSE_ALONG_Y)
SYSTEM_LANDMARKS |= dict.fromkeys(["ctf", "eeglab", "eeglab-hj", "4dbti", "kityokogawa"], NOSE_ALONG_X)
MNI_SYSTEMS = ("mni", "fsaverage", "acpc", "talairach", "icbm452", "ixi549")


class Coordinates(msgspec.Struct):
    system: str = msgspec.field(default="", name="EEGCoordinateSystem")
    units: str = msgspec.field(default="n/a", name="EEGCoordinateUnits")
    landmarks: dict[str, tuple[float, float, float]] = msgspec.field(
        default_factory=dict, name="AnatomicalLandmarkCoordinates"
    )
    landmark_system: str = msgspec.field(default="", name="AnatomicalLandmarkCoordinateSystem")
    landmark_units: str = msgspec.field(default="n/a", name="AnatomicalLandmarkCoordinateUnits")


def read_layout(path: str | PathLike[str], reference: int | str | None = None) -> Layout:
    """Electrode k is the file's k-th row. Only the reference may lack a place."""
    path = Path(path)
    rows = named_rows(path, {"name", "x", "y", "z"}.issubset)
    try:
        if rows is None:
            raise InputError("it needs the columns name, x, y and z")
        if not 4 <= len(rows) <= MAX_ELECTRODES:
            raise InputError(f"it lists {len(rows)} electrodes, and a layout has 4 to {MAX_ELECTRODES}")
        names = [row["name"] for _, row in rows]
        index = electrode_index(names, reference) if isinstance(reference, str) else reference
        scalp = [each for each in range(len(rows)) if each != index]
        given = np.array([[number(rows[k][1][axis], rows[k][0], axis) for axis in "xyz"] for k in scalp])
        places = np.tile(montage.UNKNOWN_PLACE_MM, (len(rows), 1))
        places[scalp] = _in_head_frame(given, [names[k] for k in scalp], _coordinates(path))
        return Layout.with_any_reference(places, names, index)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _coordinates(path: Path) -> Coordinates:
    sidecar = path.with_name(path.stem.removesuffix("electrodes") + "coordsystem.json")
    try:
        return msgspec.json.decode(sidecar.read_text("utf-8-sig"), type=Coordinates)
    except FileNotFoundError:
        return Coordinates()
    except (OSError, ValueError, msgspec.MsgspecError) as error:
        raise InputError(f"cannot read {sidecar.name}: {error}") from error


def _in_head_frame(given: Reals, names: list[str], coordinates: Coordinates) -> Reals:
    """10-05 names say most surely which way a file faces; then come its landmarks, then its system's name."""
    places = given * _millimetres(given, coordinates.units.lower())
    standard = montage.standard_places_mm()
    named = {k: standard[key] for k, name in enumerate(names) if (key := montage.standard_name(name))}
    if len(named) >= max(4, 0.75 * len(names)):  # fewer are chance, as in A1 to D32
        return _by_names(places, list(named), np.array(list(named.values())))
    system, target = coordinates.system.lower(), np.array([standard[name] for name in montage.LANDMARKS])
    if system.startswith(MNI_SYSTEMS):
        return montage.from_mni(places)
    if (landmarks := _landmarks_mm(coordinates)) is not None:
        return _moved(places, landmarks, target)
    if system in SYSTEM_LANDMARKS:
        return _moved(places, SYSTEM_LANDMARKS[system], target)
    radii = np.linalg.norm(places, axis=1)
    if system not in ("", "other") or radii.max() > 1.8 * radii.min():
        raise InputError(
            "its places are not around the brain's centre, and nothing says where the head is: use 10-05 "
            "names, or give a coordsystem.json with NAS, LPA and RPA, or a system such as CapTrak or CTF"
        )
    return places


def _millimetres(given: Reals, stated: str) -> float:
    with np.errstate(over="ignore"):
        span = np.linalg.norm(given[:, None] - given, axis=2).max()
    fitting = [unit for unit, mm in MILLIMETRES.items() if SPAN_MM[0] <= span * mm < SPAN_MM[1]]
    if not fitting:
        raise InputError(f"its electrodes lie {span:.3g} apart, which is no head in m, cm or mm")
    if stated in MILLIMETRES and stated != fitting[0]:
        raise InputError(
            f"its coordsystem.json says {UNIT_NAMES[stated]}, but electrodes {span:.3g} apart are in "
            f"{UNIT_NAMES[fitting[0]]}: correct EEGCoordinateUnits"
        )
    return MILLIMETRES[fitting[0]]


def _landmarks_mm(coordinates: Coordinates) -> Reals | None:
    landmarks = {montage.standard_name(name): place for name, place in coordinates.landmarks.items()}
    if coordinates.landmark_system not in ("", coordinates.system) or set(montage.LANDMARKS) - set(landmarks):
        return None
    given = np.array([landmarks[name] for name in montage.LANDMARKS])
    return given * _millimetres(given, coordinates.landmark_units.lower())


def _by_names(places: Reals, named: list[int], standard: Reals) -> Reals:
    def misfit_mm(candidate: Reals) -> float:
        return float(np.sqrt(np.mean(np.sum((candidate[named] - standard) ** 2, axis=1))))

    if misfit_mm(places) < ALIGNED_MM:
        return places
    moved = _moved(places, places[named], standard)
    if misfit_mm(moved) > MISFIT_MM:
        raise InputError(
            f"its electrodes lie {misfit_mm(moved):.0f} mm from the 10-05 places that they are named after: "
            "check the names, and that no axis is mirrored"
        )
    return moved


def _moved(places: Reals, points: Reals, targets: Reals) -> Reals:
    """`places`, turned and shifted as best takes `points` to `targets` on a head of their own size."""
    a, b = points - points.mean(axis=0), targets - targets.mean(axis=0)
    u, _, vt = np.linalg.svd(a.T @ b)
    u[:, -1] *= np.linalg.det(u @ vt)  # a turn, never a mirror
    size = np.linalg.norm(a) / np.linalg.norm(b)
    return (places - points.mean(axis=0)) @ u @ vt + size * targets.mean(axis=0)
