"""The physical check's model of a body, from simulated ones. No network or label of a test takes part."""

from typing import Any

import numpy as np

from stroke_eit.arrays import Floats, Reals
from stroke_eit.edge.physics.linear import span
from stroke_eit.edge.physics.population import PopulationBody

AXES = {"people": 160, "bleeds": 48, "drifts": 96}


def fit_body(
    electrodes: int,
    scans: Floats,
    bleeds: Floats,
    drifts: Floats | None = None,
    *,
    kind: str = "head",
    widening: float = 1.5,
    scale_margin: float = 2.0,
    **tolerances: Any,
) -> PopulationBody:
    """Each table is (rows, pairs) in ohms, over the pairs of `np.triu_indices(electrodes, 1)`.

    `scans` are free of bleeds, at any frequency. `bleeds` is what bleeds add, and `drifts` is how bleed-free
    bodies change after a baseline, ischemia included. Real bodies may vary `widening` times as much as
    these, and be `scale_margin` times larger or smaller. `tolerances` are those of `PopulationBody`.
    """
    a, b = np.triu_indices(electrodes, 1)
    unmeasured = span(np.eye(electrodes)[a] + np.eye(electrodes)[b])  # no four-electrode channel shows these

    def measurable(rows: Floats) -> Reals:
        return rows - rows.astype(float) @ unmeasured @ unmeasured.T

    scans = measurable(scans)
    mean = scans.mean(axis=0)
    scale = scans @ mean / (mean @ mean)
    tables = {
        "people": widening * (scans / scale[:, None] - mean),
        # Bleeds span decades of size, and the largest must fit too.
        "bleeds": 3 * measurable(bleeds),
        "drifts": np.zeros((1, len(a))) if drifts is None else widening * measurable(drifts),
    }
    axes: dict[str, Any] = {name: packed(principal_axes(rows)[: AXES[name]]) for name, rows in tables.items()}
    span_of_scales = float(scale.min() / scale_margin), float(scale.max() * scale_margin)
    return PopulationBody(
        kind=kind, electrodes=electrodes, mean=packed(mean), scale=span_of_scales, **axes, **tolerances
    )


def principal_axes(rows: Reals) -> Reals:
    """About zero, the longest first."""
    variances, vectors = np.linalg.eigh(rows.T @ rows / len(rows))
    return (vectors * np.sqrt(variances.clip(0))).T[::-1][: len(rows)]


def packed(table: Reals) -> bytes:
    return table.astype("<f4").tobytes()
