"""Sciospec's files: text frames (.eit), the HDF5 export (.h5), and bytes captured from the port."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.encoding import open_text
from stroke_eit.firmware_interface.files.text import number, numbered_lines, numbers, read_line
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import MAX_CHANNELS, MAX_ELECTRODES
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.firmware_interface.protocols.sciospec import Assembler, Pair, Parser, Potentials
from stroke_eit.firmware_interface.single_ended import SingleEnded, pair_currents

MAX_ROWS = MAX_CHANNELS // 4
NOT_SINGLE_ENDED = "it was measured differentially, and only Sciospec's single-ended mode is read"


def read_folder(folder: Path, profile: Profile) -> Iterator[Frame]:
    """The numbered frames of one setup. The folder above it will do if it holds no other."""
    paths = _eit_files(folder) or [
        path for inner in folder.iterdir() if inner.is_dir() for path in _eit_files(inner)
    ]
    setups = {(path.parent, path.stem.rstrip("0123456789")) for path in paths}
    if len(setups) != 1:
        raise InputError(
            f"a folder must hold the .eit frames of one Sciospec setup, and this has {len(setups)}"
        )
    first = None
    for path in sorted(paths, key=lambda path: (len(path.stem), path.stem)):
        try:
            frame = next(read_eit(path, profile))
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from error
        first = first or frame
        if frame.pattern != first.pattern:
            raise InputError(f"{path.name} has other injections than the first frame: is it truncated?")
        yield frame


def _eit_files(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.[eE][iI][tT]") if not path.name.startswith(".")]


def read_eit(path: Path, profile: Profile) -> Iterator[Frame]:
    with open_text(path) as file:
        count = int(read_line(file))
        header = ["", *(read_line(file).strip() for _ in range(count - 1))]
        if count == 9:  # version 1 lacks the version line, and everything after the frame rate
            header.insert(1, "1")
        elif count < 11 or header[1] != "2":
            raise InputError("only versions 1 and 2 of Sciospec's .eit file are read")
        if (mode := header[13] if count >= 14 else _setup_mode(path)) != "1":
            raise InputError(NOT_SINGLE_ENDED if mode else "its header is truncated")
        low, high, logarithmic, steps, amperes = (number(header[at], at + (count > 9)) for at in range(4, 9))
        if not (0 < low <= 1e8 and 0 < high <= 1e8 and 1 <= steps <= 256):
            raise InputError("its header gives impossible frequencies")
        body = list(islice(numbered_lines(file), 2 * MAX_ROWS))
    hz = (np.geomspace if logarithmic else np.linspace)(low, high, int(steps))
    rows = [numbers(text.split(), count + line) for line, text in body]
    pairs, readings = rows[:: len(hz) + 1], [row for at, row in enumerate(rows) if at % (len(hz) + 1)]
    if (
        len(readings) != len(pairs) * len(hz)
        or {len(pair) for pair in pairs} != {2}
        or len({len(row) for row in readings}) != 1
        or len(readings[0]) % 2
    ):
        raise InputError("it is truncated: each injection needs a full line of values for each frequency")
    potentials = np.array(readings).view(complex)
    injections = tuple((int(source), int(sink)) for source, sink in np.clip(pairs, 0, MAX_ELECTRODES + 1))
    electrodes = _electrodes(injections, profile)
    listed = next((re.findall(r"\d+", line) for line in header if "ChannelsIndependent" in line), [])
    if potentials.shape[1] < electrodes or listed[:electrodes] not in (
        [],
        [f"{n + 1}" for n in range(electrodes)],
    ):
        raise InputError(f"it does not hold the potentials of all of electrodes 1 to {electrodes}")
    channels = _channels(injections, _nominal(hz), amperes, electrodes, profile.reference_index(electrodes))
    yield channels.frame(potentials, _seconds(header[3]))


def _setup_mode(path: Path) -> str:
    """A short header leaves the measuring mode to the .setUp file. Without one it is single-ended."""
    setup = path.with_name(f"{path.stem.rstrip('0123456789').removesuffix('_')}.setUp")
    if not setup.is_file():
        return "1"
    with open_text(setup) as file:
        stated = re.search(r"(?m)^MeasureMode: *(\d+)", file.read(1 << 16))
    return stated[1] if stated else "1"


def _electrodes(pairs: Sequence[Pair], profile: Profile) -> int:
    """A unit has more inputs than a belt may use, so the injections tell. Half of them would tell wrongly."""
    sources, sinks = map(set, zip(*pairs, strict=True))
    if sources != sinks and not (profile.electrode_count() or profile.injections):
        raise InputError(
            "its injections do not go round the ring: it is truncated, or needs `electrodes` in a profile"
        )
    return _counted(max(*sources, *sinks), profile)


def _counted(highest_driven: int, profile: Profile) -> int:
    reference = profile.reference_electrode
    return max(highest_driven, profile.electrode_count() or 0, reference if isinstance(reference, int) else 0)


@lru_cache(maxsize=1)
def _channels(
    pairs: tuple[Pair, ...], hz: tuple[float, ...], amperes: float, electrodes: int, reference: int | None
) -> SingleEnded:
    """Cached, so that the files of a folder share one pattern."""
    currents = pair_currents(pairs, amperes, electrodes).repeat(len(hz), axis=0)
    return SingleEnded(currents, hz * len(pairs), reference)


def _nominal(hz: Any) -> tuple[float, ...]:
    """The .h5 has the synthesiser's 9999.96 Hz where the .eit has 10000; both must match one reference."""
    return tuple(float(f"{each:.4g}") for each in hz)


def _seconds(text: str) -> float | None:
    stamp = re.sub(r"^(\d+)\.(\d+)\.(\d+)\.", r"\1-\2-\3", text)
    try:
        return datetime.fromisoformat(stamp).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def read_h5(path: Path, profile: Profile) -> Iterator[Frame]:
    import h5py

    try:
        with h5py.File(path, locking=False) as file:
            if "data/DS1/Meas.V.Real" not in file:
                raise InputError("it is HDF5, but not Sciospec's export, which has data/DS1/Meas.V.Real")
            yield from _h5_frames(file["data/DS1"], profile)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, IndexError, RuntimeError) as error:
        raise InputError(f"the HDF5 file is truncated or damaged: {error}") from error


def _h5_frames(data: Any, profile: Profile) -> Iterator[Frame]:
    """Each column of the data is one input's potential; `protocol` gives its currents and frequency."""
    real, imaginary, protocol = data["Meas.V.Real"], data["Meas.V.Imag"], data["protocol"]
    count, columns = real.shape
    if columns > 2 * MAX_CHANNELS or any(
        protocol[name].size > columns for name in protocol if "(s)" not in name
    ):
        raise InputError(f"it claims more than {2 * MAX_CHANNELS} values a frame")

    def table(name: str) -> Any:
        inputs = (name.format(number) for number in range(1, MAX_ELECTRODES + 1))
        return np.transpose([protocol[each][()] for each in inputs if each in protocol])

    sensing, currents = table("Meas.V.{:02}(V)"), table("Stim.I.{:02}(A)")
    inputs = sensing.shape[1]
    if not np.array_equal(sensing, np.tile(np.eye(inputs), (columns // inputs, 1))):
        raise InputError(NOT_SINGLE_ENDED)
    electrodes = _counted(int(np.flatnonzero(currents.any(axis=0))[-1]) + 1, profile)
    hz = _nominal(protocol["Stim.I.freq(Hz)"][::inputs])
    channels = SingleEnded(currents[::inputs, :electrodes], hz, profile.reference_index(electrodes))
    step = max(1, (1 << 17) // columns)
    for start in range(0, count, step):
        block = slice(start, start + step)
        with np.errstate(invalid="ignore"):
            potentials = (real[block] + 1j * imaginary[block]).reshape(-1, columns // inputs, inputs)
        for index, (each, ms) in enumerate(
            zip(potentials, data["Time.Frame"][block], strict=True), start + 1
        ):
            if not np.isfinite(each[:, :electrodes]).all():
                raise InputError(f"frame {index} holds a value that is not a finite number")
            yield channels.frame(each, float(ms) / 1e3)


def read_capture(path: Path, profile: Profile) -> Iterator[Frame]:
    """The stream names its injections, but neither current nor frequencies: those are the profile's."""
    counts = Counter((reading.pair, reading.row) for reading in islice(_readings(path), 4 * MAX_ROWS))
    if not counts:
        return
    rare = max(counts.values()) / 4  # with no checksum, an injection that is this rare is a damaged one
    seen = [key for key, count in counts.items() if count > rare]
    pairs, rows = list(dict.fromkeys(pair for pair, _ in seen)), max(row for _, row in seen) + 1
    if len(hz := profile.hz or (0.0,)) != rows:
        raise InputError(f"it has {rows} frequencies: list them under hz in a profile")
    electrodes = _electrodes(pairs, profile)
    assembler = Assembler(pairs, hz, profile.amperes_rms, electrodes, profile.reference_index(electrodes))
    for frame in filter(None, map(assembler.add, _readings(path))):
        yield replace(frame, current_stated=profile.current_stated)


def _readings(path: Path) -> Iterator[Potentials]:
    parser = Parser()
    with path.open("rb") as file:
        for block in iter(partial(file.read, 1 << 16), b""):
            yield from (message for message in parser.feed(block) if isinstance(message, Potentials))
