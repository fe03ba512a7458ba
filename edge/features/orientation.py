"""Turning and mirroring a change into one standard pose.

A tank has no nose, so its verdict must not depend on which electrode is called 1, or on which way they count.
"""

import math

import numpy as np

from stroke_eit.edge.features.dn import COLUMNS, ROWS
from stroke_eit.edge.kernel import kernel
from stroke_eit.edge.vhed import MODES


@kernel
def align(nd_changes: np.ndarray) -> None:
    """In place: each dR gets its first angular moment along +x, and its second on the side of +y."""
    matrix = np.empty((2 * MODES, 2 * MODES))
    for packed in nd_changes:
        for entry, value in enumerate(packed):
            matrix[ROWS[entry], COLUMNS[entry]] = matrix[COLUMNS[entry], ROWS[entry]] = value
        first = _moment(matrix, 1)
        angle = math.atan2(first.imag, first.real)  # np.angle would make the cached kernel import SciPy
        turn = complex(math.cos(angle), -math.sin(angle))
        mirror = -1.0 if (_moment(matrix, 2) * turn**2).imag < 0 else 1.0
        _move_rows(matrix, turn, mirror)
        _move_rows(matrix.T, turn, mirror)
        for entry in range(len(packed)):
            packed[entry] = matrix[ROWS[entry], COLUMNS[entry]]


@kernel
def _moment(matrix: np.ndarray, order: int) -> complex:
    """Turning the body by phi multiplies this by e^{i order phi}."""
    total = 0j
    for cos in range(0, 2 * (MODES - order), 2):
        higher = cos + 2 * order
        for j in range(2 * MODES):
            total += complex(matrix[higher, j], matrix[higher + 1, j]) * complex(
                matrix[cos, j], -matrix[cos + 1, j]
            )
    return total


@kernel
def _move_rows(matrix: np.ndarray, turn: complex, mirror: float) -> None:
    phase = 1 + 0j
    for cos in range(0, 2 * MODES, 2):
        phase *= turn
        for j in range(2 * MODES):
            moved = phase * complex(matrix[cos, j], matrix[cos + 1, j])
            matrix[cos, j], matrix[cos + 1, j] = moved.real, mirror * moved.imag
