"""Whether an exported network answers as the original does. Nothing is written unless it does."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from stroke_eit.arrays import Floats
from stroke_eit.edge.verdicts.runtimes import file_kind, open_network
from stroke_eit.errors import StrokeEitError

RUNTIMES = ("onnxruntime", "litert")
MAX_PROBABILITY_ERROR = 1e-4


class ExportError(StrokeEitError):
    """An exported network does not answer as the trained one does."""


def exported_outputs(
    files: Mapping[str, bytes], rows: Floats, batch: int = 1
) -> Iterator[tuple[str, Floats]]:
    """Each runtime that has a file among `files`, by kind, with its outputs for the rows."""
    padded = np.resize(rows, (len(rows) + -len(rows) % batch, *rows.shape[1:])).astype(np.float32)
    for runtime in RUNTIMES:
        if (kind := file_kind(runtime)) in files:
            run = open_network(runtime, files[kind])
            outputs = [run(padded[start : start + batch]) for start in range(0, len(padded), batch)]
            yield runtime, np.concatenate(outputs)[: len(rows)]


def check_parity(
    name: str,
    files: Mapping[str, bytes],
    rows: Floats,
    truth: Floats,
    *,
    answer: Callable[[Floats], Floats] = np.asarray,
    tolerance: float = MAX_PROBABILITY_ERROR,
    relative: float = 0.0,
    strays: float = 0.0,
    batch: int = 1,
) -> None:
    """Raises `ExportError` if, on more than a share `strays` of the rows, a runtime's `answer` is not that
    of the original's outputs, `truth`.
    """
    expected = answer(truth)
    for runtime, outputs in exported_outputs(files, rows, batch):
        got = answer(outputs)
        close = (
            np.isclose(got, expected, relative, tolerance, equal_nan=True).reshape(len(rows), -1).all(axis=1)
        )
        if np.mean(~close) > strays:
            raise ExportError(
                f"{name}: {runtime} differs from the original by up to "
                f"{np.nanmax(np.abs(got - expected)):.1e}, "
                f"on {np.mean(~close):.0%} of the rows"
            )
