"""Our own .mat and .npz: the frames as plain arrays, beside the forms that EIDORS and pyEIT take."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from math import isnan
from typing import Any, BinaryIO

import numpy as np

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.alike import alike
from stroke_eit.firmware_interface.files.peers import Impedances, for_eidors, for_pyeit
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile

VERSION_NAME, VERSION = "stroke_eit_version", 1
MAX_VOLTS_BYTES = 160 << 20
"""With the currents and the peer's copy, the file is then still small enough to be read back."""


def write_npz(file: BinaryIO, frames: Iterable[Frame]) -> None:
    arrays, pattern, ohms = _gathered(frames)
    np.savez(file, **arrays, **for_pyeit(pattern, ohms))


def write_mat(file: BinaryIO, frames: Iterable[Frame]) -> None:
    """MATLAB's habits: a frame in each column, names in a cell, and every number a double."""
    from scipy.io import savemat

    arrays, pattern, ohms = _gathered(frames)
    for name, array in arrays.items():
        kind = {"U": object, "c": complex}.get(array.dtype.kind, float)
        arrays[name] = (array.T if name in ("volts", "amperes") else array).astype(kind, copy=False)
    savemat(file, arrays | for_eidors(pattern, ohms), oned_as="column")


def _gathered(frames: Iterable[Frame]) -> tuple[dict[str, Any], Pattern, Impedances]:
    """The arrays of both formats, the pattern with its electrodes in order of number, and its ohms."""
    held, size = [], 0
    for frame in alike(frames):
        held.append(frame)
        if (size := size + frame.volts.size * (16 if np.iscomplexobj(frame.volts) else 8)) > MAX_VOLTS_BYTES:
            raise InputError(
                f"a .mat or .npz file holds at most {MAX_VOLTS_BYTES >> 20} MB of volts, which is "
                f"{len(held) - 1} of these frames: write .seit or .csv"
            )
    if not held:
        raise InputError("there is no frame to write")
    first = held[0]
    pattern = first.pattern.placed(sorted(first.pattern.numbers))
    steady = all(
        frame.amperes is first.amperes or np.array_equal(frame.amperes, first.amperes) for frame in held
    )
    amperes = np.array(
        [np.broadcast_to(frame.amperes, pattern.channels) for frame in ([first] if steady else held)]
    )
    volts = np.array([frame.volts for frame in held], complex if np.iscomplexobj(first.volts) else float)
    arrays = {
        VERSION_NAME: VERSION,
        "volts": volts,
        "amperes": amperes if first.current_stated else None,
        "seconds": None if first.seconds is None else [frame.seconds for frame in held],
        "emulated": [frame.emulated for frame in held],
        "drives": pattern.drives,
        "injection": pattern.injection + 1,
        "plus": pattern.plus + 1,
        "minus": pattern.minus + 1,
        "hz": pattern.hz,
        "frequencies": pattern.frequencies,
        "numbering": first.pattern.numbers,
    } | _places(pattern, first.pattern.numbers)
    with np.errstate(all="ignore"):
        ohms = volts / amperes
    return {name: np.asarray(each) for name, each in arrays.items() if each is not None}, pattern, ohms


def _places(pattern: Pattern, numbering: tuple[int, ...]) -> dict[str, Any]:
    if layout := pattern.layout:
        reference = None if layout.reference is None else layout.reference + 1
        return {"places_mm": layout.array_mm, "names": layout.names or None, "reference_electrode": reference}
    turned = 2 * np.pi * np.argsort(numbering) / pattern.electrodes
    return {"ring": np.column_stack([-np.sin(turned), np.cos(turned)])}


def exchanged_frames(variables: Mapping[str, Any], frame_axis: int) -> Iterator[Frame]:
    """`frame_axis` is the axis of `volts` that counts the frames."""

    def by_frame(name: str, kind: type) -> Any:
        values: Any = np.atleast_2d(np.moveaxis(np.asarray(variables[name], kind), frame_axis, 0))
        if values.shape[1:] != (pattern.channels,):
            raise InputError(f"{name} needs a value for each of the {pattern.channels} channels")
        return np.ascontiguousarray(values)

    try:
        if (version := int(variables[VERSION_NAME])) != VERSION:
            raise InputError(
                f"its version is {version}, and this stroke-eit reads {VERSION}: update stroke-eit"
            )
        pattern, stated = _pattern(variables), "amperes" in variables
        volts = by_frame("volts", complex if np.iscomplexobj(variables["volts"]) else float)
        amperes = by_frame("amperes", float) if stated else np.array([Profile().amperes_rms])
        currents = list(amperes) * len(volts) if len(amperes) == 1 else list(amperes)
        seconds, emulated = (
            np.broadcast_to(np.ravel(variables.get(name, absent)), len(volts)).astype(kind).tolist()
            for name, absent, kind in [("seconds", np.nan, float), ("emulated", False, bool)]
        )
        rows = list(zip(volts, currents, seconds, emulated, strict=True))
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, OverflowError) as error:
        raise InputError(f"an array that stroke-eit wrote is missing or misshapen: {error}") from error
    for values, current, time, is_emulated in rows:
        yield Frame(pattern, values, current, None if isnan(time) else time, is_emulated, stated)


def _pattern(variables: Mapping[str, Any]) -> Pattern:
    injection, plus, minus, numbering = (
        np.ravel(variables[name]).astype(int) for name in ("injection", "plus", "minus", "numbering")
    )
    drives, numbers = np.reshape(variables["drives"], (-1, len(numbering))), numbering.tolist()
    pattern = Pattern(
        drives, injection - 1, plus - 1, minus - 1, np.ravel(variables["hz"]), tuple(sorted(numbers))
    )
    if "places_mm" in variables:
        reference = int(variables["reference_electrode"]) - 1 if "reference_electrode" in variables else None
        pattern = replace(
            pattern, layout=Layout(variables["places_mm"], tuple(variables.get("names", ())), reference)
        )
    return pattern.placed(numbers)
