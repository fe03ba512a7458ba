"""Patterns as EIDORS and pyEIT hold them: written for those libraries, and read from their users' files."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stroke_eit.arrays import Indices, Mask
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.vectors import StatedChannels
from stroke_eit.firmware_interface.pattern import Pattern

Impedances = NDArray[np.inexact]
"""(frames, channels): volts for one ampere."""


def for_eidors(pattern: Pattern, ohms: Impedances) -> dict[str, Any]:
    """`stim`, a `fwd_model.stimulation` of one ampere, and `vv`: (measurements, frames, frequencies)."""
    from scipy.sparse import csc_matrix

    groups = _by_injection(pattern, np.ones(pattern.channels, bool))
    stim = np.empty(
        (1, len(groups)), [(name, object) for name in ("stimulation", "stim_pattern", "meas_pattern")]
    )
    for index, group in enumerate(groups):
        drive = pattern.drives[pattern.injection[group[0]]]
        stim[0, index] = "Amp", csc_matrix(drive[:, None]), csc_matrix(pattern.sensing[group])
    values = _at_each_frequency(pattern, ohms, np.concatenate(groups)).transpose(2, 0, 1)
    return {"stim": stim, "vv": values if len(pattern.frequencies) > 1 else values[..., 0]}


def for_pyeit(pattern: Pattern, ohms: Impedances) -> dict[str, Any]:
    """The fields of a `PyEITProtocol`, and `v`: (frames, frequencies, measurements), for one ampere.

    pyEIT's electrodes are points, so it can model neither a driven electrode's voltage nor a drive through
    more than two. It needs as many measurements for each injection, so a short one repeats its last.
    """
    pairwise = np.count_nonzero(pattern.drives, axis=1) == 2
    groups = _by_injection(pattern, pairwise[pattern.injection] & ~pattern.senses_driven)
    if not groups:
        return {}
    width = max(map(len, groups))
    channels = np.array([np.pad(group, (0, width - len(group)), "edge") for group in groups])
    drives, values = (
        pattern.drives[pattern.injection[channels[:, 0]]],
        _at_each_frequency(pattern, ohms, channels.ravel()),
    )
    return {
        "ex_mat": np.column_stack([drives.argmax(axis=1), drives.argmin(axis=1)]),
        "meas_mat": np.stack([pattern.plus[channels], pattern.minus[channels]], axis=-1),
        "keep_ba": np.ones(channels.size, bool),
        "v": values if len(pattern.frequencies) > 1 else values[:, 0],
    }


def _measurements(pattern: Pattern) -> Indices:
    """(channels,): a number that is the same for the same electrodes at any frequency."""
    return (pattern.injection * pattern.electrodes + pattern.plus) * pattern.electrodes + pattern.minus


def _by_injection(pattern: Pattern, wanted: Mask) -> list[Indices]:
    """The first channel of each wanted measurement, in groups by injection, all in the pattern's order."""
    channels = np.sort(np.unique(_measurements(pattern), return_index=True)[1])
    groups: dict[int, list[int]] = {}
    for channel in channels[wanted[channels]].tolist():
        groups.setdefault(pattern.injection[channel], []).append(channel)
    return [np.array(group) for group in groups.values()]


def _at_each_frequency(pattern: Pattern, ohms: Impedances, channels: Indices) -> Impedances:
    """(frames, frequencies, channels): those channels' measurements, NaN where a frequency lacks one."""
    distinct, measurement = np.unique(_measurements(pattern), return_inverse=True)
    table = np.full((len(pattern.frequencies), len(distinct)), -1)
    table[np.searchsorted(pattern.frequencies, pattern.hz), measurement] = np.arange(pattern.channels)
    wanted = table[:, measurement[channels]]
    values = ohms[:, wanted]
    values[:, wanted < 0] = np.nan
    return values


def describes(name: str) -> bool:
    """Whether the array of that name is part of a pattern or a model, and so holds no measurements."""
    parts = "ex_mat|meas_mat|keep_ba|stim_pattern|meas_pattern|meas_sel(ect)?|nodes|elems|boundary|electrode"
    return bool(re.search(rf"(^|\.)({parts})($|\.)", name))


def stated_channels(variables: Mapping[str, Any]) -> StatedChannels | None:
    """The channels of a pyEIT protocol or an EIDORS stimulation among the variables, if there is one."""
    try:
        if "ex_mat" in variables and "meas_mat" in variables:
            return _of_pyeit(np.asarray(variables["ex_mat"]), np.asarray(variables["meas_mat"]))
        found = [_of_eidors(stim) for stim in _stimulations(variables)]
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(f"the pattern that it holds cannot be read: {error}") from error
    if len({each.pattern for each in found}) > 1:
        raise InputError("it holds several stimulations: keep one, or describe the values in a profile")
    return found[0] if found else None


def _of_pyeit(drives: NDArray[np.number], sensing: NDArray[np.number]) -> StatedChannels:
    if sensing.shape[-1:] != (2,):
        raise InputError("meas_mat must be (injections, measurements, 2), as in pyEIT 1.2.4")
    drives = drives.reshape(-1, 2).astype(int)
    sensing = sensing.reshape(len(drives), -1, 2).astype(int)
    (plus, minus), injection = sensing.reshape(-1, 2).T, np.arange(len(drives)).repeat(sensing.shape[1])
    source, sink = drives[injection].T
    electrodes = int(np.max([source, sink, plus, minus])) + 1
    return StatedChannels(Pattern.from_quadruples(electrodes, source, sink, plus, minus))


def _stimulations(value: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(value, Mapping):
        if "stim_pattern" in value and "meas_pattern" in value:
            yield value
        else:
            for each in value.values():
                yield from _stimulations(each)


def _of_eidors(stim: Mapping[str, Any]) -> StatedChannels:
    def dense(field: Any) -> list[NDArray[np.float64]]:
        matrices = field if isinstance(field, list) else [field]
        return [np.asarray(each.toarray() if hasattr(each, "toarray") else each, float) for each in matrices]

    currents = np.array([drive.ravel() for drive in dense(stim["stim_pattern"])])
    groups = [matrix.reshape(-1, currents.shape[1]) for matrix in dense(stim["meas_pattern"])]
    injection = np.repeat(np.arange(len(currents)), [len(group) for group in groups])
    pattern, amperes = Pattern.from_currents(currents, injection, *sensing_pairs(np.vstack(groups)))
    # EIDORS gives every model one made-up amplitude. Only currents that vary were set by someone.
    return StatedChannels(pattern, amperes if np.ptp(amperes) > 1e-6 * amperes.max() else None)


def sensing_pairs(sensing: NDArray[np.number]) -> tuple[Indices, Indices]:
    """The plus and minus electrodes of each row of (measurements, electrodes)."""
    plus, minus = sensing.argmax(axis=1), sensing.argmin(axis=1)
    electrode = np.arange(sensing.shape[1])
    if not np.array_equal(sensing, 1 * (electrode == plus[:, None]) - (electrode == minus[:, None])):
        raise InputError("each measurement of its pattern must hold one 1 and one -1")
    return plus, minus
