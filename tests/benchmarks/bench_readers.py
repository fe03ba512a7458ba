"""Each reader on a usual file and on ten times as much, and how soon it refuses what is past its limit."""

import shutil
import tracemalloc
from collections import deque
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import h5py
import numpy as np
from scipy.io import savemat

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import read, write
from stroke_eit.firmware_interface.profile import Profile
from tests.benchmarks.bench_files import noisy
from tests.benchmarks.processes import children_seconds
from tests.benchmarks.timing import Result, grown
from tests.firmware_interface import vendor_files
from tests.firmware_interface.subjects import disc
from tests.fuzz.targets import sciospec_seeds

BARE = Profile(vectors="plain")


def volts(count):
    return np.array([frame.volts for frame in noisy(disc(), count)], float)


def written(path, count):
    write(path, noisy(disc(), count))


def sciospec_folder(path, count):
    path.mkdir()
    for number in range(count):
        (path / f"setup_{number:05}.eit").write_text(vendor_files.sciospec_eit())


def sciospec_h5(path, count):
    unit = np.eye(16)
    currents = (unit - np.roll(unit, 1, axis=1)).repeat(16, axis=0)
    with h5py.File(path, "w") as file:
        data = file.create_group("data/DS1")
        data["Meas.V.Real"] = data["Meas.V.Imag"] = np.ones((count, 256), "f4")
        data["Time.Frame"], data["protocol/Stim.I.freq(Hz)"] = np.arange(count), np.full(256, 1e4)
        for index in range(16):
            data[f"protocol/Meas.V.{index + 1:02}(V)"] = np.tile(unit[index], 16)
            data[f"protocol/Stim.I.{index + 1:02}(A)"] = 1e-3 * currents[:, index]


def sciospec_capture(path, count):
    path.write_bytes(sciospec_seeds()[0] * count)


FORMATS = {  # the usual count of frames, and what saves them
    "recording.seit": (10_000, written),
    "table.csv": (300, written),
    "ours.mat": (2000, written),
    "ours.npz": (2000, written),
    "bare.npy": (10_000, lambda path, count: np.save(path, volts(count))),
    "bare.mat": (2000, lambda path, count: savemat(path, {"vv": volts(count).T})),
    "rows.txt": (500, lambda path, count: np.savetxt(path, volts(count))),
    "columns.csv": (500, lambda path, count: np.savetxt(path, volts(count).T, delimiter=",")),
    "sciospec folder": (100, sciospec_folder),
    "sciospec.h5": (1000, sciospec_h5),
    "sciospec capture": (1000, sciospec_capture),
    "swisstom.eit": (500, lambda path, count: path.write_bytes(vendor_files.swisstom(count))),
}


def processor_seconds():
    """With those of the child that reads a MATLAB file."""
    return process_time() + children_seconds()


def cost(job):
    """The least processor seconds of three runs, then the peak megabytes of a traced one."""
    seconds = []
    for _ in range(3):
        start = processor_seconds()
        job()
        seconds.append(processor_seconds() - start)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak / 1e6


def reading(path):
    return lambda: deque(read(path, BARE), maxlen=1)


def refusing(path):
    def job():
        with suppress(InputError):
            reading(path)()
            raise AssertionError(f"{path.name} was not refused")

    return job


def oversized(folder):
    """Each is padded with a hole, so that it takes no room on the disk."""
    savemat(folder / "4 GB.mat", {"v": np.ones(208)})
    (folder / "4 GB of bare values.txt").write_text("0.5\n" * (5 << 20))
    (folder / "4 GB in one line.csv").write_text("0.5," * (5 << 20))
    for path in sorted(folder.glob("4 GB*")):
        with path.open("r+b") as file:
            file.truncate(4 << 30)
        yield path
    np.savez_compressed(path := folder / "600 MB.npz", np.zeros(75_000_000))
    yield path


def run():
    with TemporaryDirectory() as name:
        for file, (count, save) in FORMATS.items():
            costs = []
            for frames in count, 10 * count:
                (folder := Path(name, "one")).mkdir()
                save(folder / file, frames)
                costs.append(cost(reading(folder / file)))
                shutil.rmtree(folder)
            yield grown(f"Read {file}, {count:,} frames", *costs)
        written(table := Path(name, "usual.csv"), 300)
        usual = cost(reading(table))[0]
        for path in oversized(Path(name)):
            seconds, megabytes = cost(refusing(path))
            yield Result(f"Refuse {path.name}", seconds, "reading a CSV of 300 frames", usual, megabytes)
