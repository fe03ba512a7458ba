"""The variables of a MATLAB file of any version.

pymatreader reads them, in a child process: one damaged byte can crash the SciPy and HDF5 code beneath it,
and neither bounds what a compressed variable unpacks to.
"""

import faulthandler
import os
import pickle
import resource
import signal
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymatreader import read_mat, whosmat

from stroke_eit.errors import InputError

MAX_BYTES = 512 << 20
MAX_SECONDS = 120
DAMAGED = "the MATLAB file is truncated or damaged"


def load_mat(path: Path) -> dict[str, Any]:
    """Variables by name. Axes of length 1 are dropped, a struct is a dict, and a cell is a list."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as source, os.fdopen(writing, "wb") as sink:
        if (child := os.fork()) == 0:
            try:
                source.close()
                pickle.dump(_variables_or_fault(path), sink, pickle.HIGHEST_PROTOCOL)
                sink.flush()
            finally:
                os._exit(0)
        try:
            sink.close()
            answer = pickle.load(source)
        except (EOFError, pickle.UnpicklingError):
            answer = InputError(DAMAGED)
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    if isinstance(answer, Exception):
        raise answer
    return answer


def numeric_arrays(variables: Mapping[str, Any]) -> dict[str, NDArray[np.number]]:
    """Each array of numbers, however deep: `data.scan` is a struct's field, and `runs.2` a second cell."""
    return dict(_arrays(variables, ""))


def _arrays(value: Any, name: str) -> Iterator[tuple[str, NDArray[np.number]]]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _arrays(each, f"{name}.{key}" if name else str(key))
    elif (array := np.asarray(value)).dtype.kind in "iufc":
        yield name, array


def _variables_or_fault(path: Path) -> dict[str, Any] | Exception:
    too_large = InputError(f"it holds over {MAX_BYTES >> 20} MB: save long recordings as .npy or CSV")
    try:
        path.open("rb").close()
    except OSError as error:
        return error
    _confine()
    try:
        values = sum(prod(shape) for _, shape, kind in whosmat(path) if kind != "sparse")
        if max(8 * values, path.stat().st_size) > MAX_BYTES:
            return too_large
        return {name: each for name, each in sorted(read_mat(path).items()) if name[:1] not in "_#"}
    except MemoryError:
        return InputError(f"{DAMAGED}, or {too_large}")
    except Exception:  # damage surfaces as almost any kind of error
        return InputError(DAMAGED)


def _confine() -> None:
    """Bound this process's time and memory, and let it die without a word or a core file."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(MAX_SECONDS)
    faulthandler.disable()
    warnings.simplefilter("ignore")
    with suppress(OSError, ValueError):  # there is no /proc on macOS, and a limit may be lower already
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 4 * MAX_BYTES,) * 2)
