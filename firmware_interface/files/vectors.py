"""Bare values with no electrodes named, as pyEIT and EIDORS hold them. A profile gives their meaning."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stroke_eit.arrays import Reals
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.names import Arrays, choose, shapes
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import MAX_ELECTRODES, Pattern
from stroke_eit.firmware_interface.profile import Profile

SIGNS = {"plain": 1.0, "pyeit": -1.0, "eidors": -1.0}
"""pyEIT senses the later electrode minus the earlier; EIDORS drives from the later to the earlier."""
VOLTS_PER = {"v": 1.0, "mv": 1e-3, "uv": 1e-6}
MAX_SETTING = 19
"""An array no longer than this is a setting, such as a rate or a list of frequencies."""
UNLIKE = 0.6
"""Frames of one body differ by less than this share of their size; real and imaginary parts, by more."""

Values = NDArray[np.number]


class ProfileNeeded(InputError):
    """The file holds these bare `values`, and no profile describes them."""

    def __init__(self, message: str, values: Values | None = None) -> None:
        super().__init__(message)
        self.values = np.empty(0) if values is None else values


class StatedChannels(NamedTuple):
    """What a file says of its own values, beside them."""

    pattern: Pattern
    amperes: Reals | None = None


def chosen_array(arrays: Arrays, name: str) -> Values:
    """The array of that name, or the only one. Two names, as in `re,im`, are the parts of one."""
    if name not in arrays and name.count(",") == 1:
        real, imaginary = (chosen_array(arrays, part.strip() or "?") for part in name.split(","))
        if real.shape != imaginary.shape:
            raise InputError(f"the real and imaginary parts {name} differ in shape")
        return joined(real, imaginary)
    large = {key: array for key, array in arrays.items() if array.size > MAX_SETTING}
    return arrays[choose(shapes(arrays if name in arrays else large or arrays), name)]


def joined(real: Values, imaginary: Values) -> Values:
    """A NaN in the imaginary part leaves the real part as it is."""
    values = real.astype(complex)
    values.imag = imaginary.real
    return values


def frames_of_array(
    values: Values,
    profile: Profile,
    stated: StatedChannels | None = None,
    *,
    stacked: bool = False,
    seconds: Reals | None = None,
    volts_per_unit: float | None = None,
) -> Iterator[Frame]:
    """One frame, or a frame in each row or each column. If `stacked`, a column may hold several frames."""
    values, scale = values.squeeze(), volts_per_unit or VOLTS_PER[profile.unit.lower()]
    if stated is None:
        if profile.vectors is None:
            raise ProfileNeeded(
                'it names no electrodes, so it needs a header row, or a profile with vectors = "pyeit", '
                '"eidors" or "plain": `stroke-eit inspect` looks for the profile that fits',
                values,
            )
        stated, scale = StatedChannels(profile.wired_pattern()), scale * SIGNS[profile.vectors]
    pattern, amperes = stated
    if profile.values == "real-imag" and np.isrealobj(values):
        values = _paired(values, pattern.channels)
    rows = _rows(values, pattern, stacked, by_column=profile.vectors == "eidors")
    if rows is None:
        raise _wrong_size(values.shape, pattern, profile)
    if profile.values is None and np.isrealobj(rows) and _alternate(rows):
        raise InputError(
            "its frames come in unlike pairs, as real and imaginary parts do: if they are such parts, add "
            'values = "real-imag" to the profile, and if they are frames, values = "real"'
        )
    times = seconds.tolist() if seconds is not None and len(seconds) == len(rows) else None
    known = amperes is not None or profile.current_stated
    current = profile.amperes_rms if amperes is None else amperes
    step = max(1, (1 << 15) // pattern.channels)
    for start in range(0, len(rows), step):
        with np.errstate(invalid="ignore"):
            block = rows[start : start + step].astype(complex if np.iscomplexobj(rows) else float, order="C")
        if np.isinf(block).any():
            row, value = np.argwhere(np.isinf(block))[0]
            raise InputError(f"value {value + 1} of frame {start + row + 1} is infinite")
        block.view(float)[:] *= scale
        for index, volts in enumerate(block, start):
            yield Frame(pattern, volts, current, times[index] if times else None, current_stated=known)


def _paired(values: Values, channels: int) -> Values:
    """Neighbours in a row are the two parts of a value, or else neighbours in a column."""
    across = values.ndim == 2 and (len(values) == channels or values.shape[1] in (2, 2 * channels))
    lengthwise = values.T if across else values
    if not lengthwise.ndim or len(lengthwise) % 2:
        raise InputError('with values = "real-imag" its numbers must come in pairs, and one is left over')
    paired = joined(lengthwise[::2], lengthwise[1::2])
    return (paired.T if across else paired).squeeze()


def _rows(values: Values, pattern: Pattern, stacked: bool, by_column: bool) -> Values | None:
    """(frames, channels), or None if the values do not fit the pattern."""
    channels, frequencies = pattern.channels, len(pattern.frequencies)
    if values.ndim not in (1, 2) or not values.size:
        return None
    values = values.reshape(len(values), -1)
    height, width = values.shape
    if width == channels and not (height == channels and by_column):
        return values
    if height == channels:
        return values.T
    if stacked and height % channels == 0:
        return values.reshape(-1, channels, width).swapaxes(1, 2).reshape(-1, channels)
    # One frame as a table, with a line for each frequency or for each injection.
    lines = {frequencies, frequencies * len(pattern.drives)}
    if values.size == channels and (height in lines) != (width in lines):
        return (values if height in lines else values.T).reshape(1, -1)
    return None


def _alternate(rows: Values) -> bool:
    """Whether frames 1, 3, 5... are like each other, and unlike frames 2, 4, 6..."""
    if len(rows) % 2:
        return False
    with np.errstate(all="ignore"):
        opening = np.nan_to_num(rows[:20].astype(float))
        sizes = np.linalg.norm(opening, axis=1)
        steps = np.linalg.norm(np.diff(opening, axis=0), axis=1)
        return bool(np.all(steps > UNLIKE * np.maximum(sizes[1:], sizes[:-1])))


def ring_channels(electrodes: int, skip: int, sense_skip: int, driven: bool) -> int:
    """How many channels `Pattern.skip` gives at each frequency."""
    touching = {place % electrodes for place in (0, skip + 1, -sense_skip - 1, skip - sense_skip)}
    return electrodes * (electrodes - (0 if driven else len(touching)))


def _wrong_size(shape: tuple[int, ...], pattern: Pattern, profile: Profile) -> InputError:
    lengths = set(shape) | {int(np.prod(shape))} if len(shape) <= 2 else set()
    fixes = list(dict.fromkeys(fix for fix, channels in _fixes(pattern, profile) if channels in lengths))
    source = "the profile describes" if profile.vectors else "its pattern has"
    advice = "check electrodes, skip, sense_skip, hz and driven_channels, and that the file is whole"
    return InputError(
        f"it holds {' x '.join(map(str, shape or [1]))} values, but {source} {pattern.channels} a frame: "
        + (f"they would fit {', or '.join(fixes[:3])}" if fixes else advice)
    )


def _fixes(pattern: Pattern, profile: Profile) -> Iterator[tuple[str, int]]:
    """Changes to the profile, the smallest first, each with the length of a frame after it."""
    frequencies, count = len(pattern.frequencies), pattern.electrodes
    for hz in range(1, 65) if profile.vectors else ():
        yield f"a list of {hz} under hz", pattern.channels // frequencies * hz
    if profile.values != "real-imag":
        yield 'values = "real-imag"', 2 * pattern.channels
    if profile.injections or profile.reference_electrode or not profile.vectors:
        return
    skip, driven = profile.skip, profile.driven_channels
    sense_skip = skip if profile.sense_skip is None else profile.sense_skip
    other = f"driven_channels = {str(not driven).lower()}"
    yield other, frequencies * ring_channels(count, skip, sense_skip, not driven)
    yield f"sense_skip = {skip}", frequencies * ring_channels(count, skip, skip, driven)
    yield "a skip that differs from sense_skip", frequencies * ring_channels(count, 1, 0, driven)
    for each in range(4, MAX_ELECTRODES + 1):
        yield f"electrodes = {each}", frequencies * ring_channels(each, skip, sense_skip, driven)
        if each != count:
            yield (
                f"electrodes = {each} with {other}",
                frequencies * ring_channels(each, skip, sense_skip, not driven),
            )
