"""The feature settings and the physical check of a head model, both fitted to its training heads."""

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from stroke_eit.arrays import Floats, Reals
from stroke_eit.edge.features.head import Coordinates, HeadFeatures, Variation
from stroke_eit.edge.physics import Body
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.learning.body import fit_body, packed, principal_axes
from stroke_eit.training.simulation.head.cases import (
    MOST_DISPLACED,
    TISSUE_DRIFT,
    drifts,
    mirrored_pairs,
    restlessness,
)
from stroke_eit.training.simulation.head.spectra import HIGH_HZ, LOW_HZ, load_spectra
from stroke_eit.training.simulation.head.splits import LESIONS, Heads
from stroke_eit.training.simulation.head.wearing import Headgear, electrode_count, mirror_order

UNFORESEEN = 2.0  # times the error of the predicted slopes on simulated heads, as allowed for on people
# Of the rms, on every pair: what the simulated heads do not span. A cap's many pairs leave more unspanned.
RING_ROUGHNESS, CAP_ROUGHNESS = 3e-4, 2e-3
RIDGE = 1e-3
MOST_ROWS = 12_000


class Pool:
    """Training heads, each at the size of their mean, with their mirror images where the layout has them."""

    def __init__(self, heads: Heads, headgear: Headgear) -> None:
        order, healthy = mirror_order(headgear), heads["healthy"].astype(float)
        self.views = [np.arange(healthy.shape[2]), *([] if order is None else [mirrored_pairs(order)])]
        self.mean = self.mirrored(healthy.mean(axis=0)).mean(axis=0)
        self.sizes = healthy @ self.mean / (self.mean @ self.mean)
        """(heads, 2)"""
        self.scans = healthy / self.sizes[..., None]

    def mirrored(self, rows: Floats) -> Reals:
        return np.concatenate([rows.take(view, axis=-1) for view in self.views], dtype=float)

    def axes(self, rows: Floats, count: int | None = None) -> Reals:
        rows = rows.reshape(-1, rows.shape[-1])
        return principal_axes(self.mirrored(rows[:: 1 + len(rows) // MOST_ROWS]))[:count]


def fit_features(heads: Heads, headgear: Headgear, standard: Pattern, rng: Generator) -> HeadFeatures:
    pool, n, spectra = Pool(heads, headgear), electrode_count(headgear), load_spectra()
    pairs, rank, everyone = len(pool.mean), n * (n - 3) // 2 - 1, np.arange(len(pool.sizes))
    axes = pool.axes(pool.scans - pool.mean, rank)
    axes = axes[np.linalg.norm(axes, axis=1) > 1e-6 * np.linalg.norm(axes[0])]
    roughness = RING_ROUGHNESS if isinstance(headgear, int) else CAP_ROUGHNESS
    axes *= np.hypot(1, roughness * pool.mean.std() / np.linalg.norm(axes, axis=1, keepdims=True))

    # Each lesion counts by its shape, or a few large ones near the skull would set every axis.
    lesions = heads["lesion"][:, 0] + 0.4 * (np.array(LESIONS) != "ischemia")[:, None] * heads[
        "displaced"
    ] * (everyone % 2)[:, None, None].astype(np.float32)
    sizes = np.linalg.norm(lesions, axis=2, keepdims=True)
    typical = np.median(sizes[..., 0] / pool.sizes[:, :1])
    grey = np.log(spectra.tissues["grey"]) - np.log(spectra.at(HIGH_HZ)["grey"])
    fitted = min(4 * n, 96, len(axes))
    settings = HeadFeatures(
        electrodes=n,
        ring=isinstance(headgear, int),
        mean=packed(pool.mean),
        heads=Variation(axes=packed(axes), errors=(0.003, 0.0005, 0.0005)),
        lesions=packed(typical * pool.axes(lesions / sizes, min(2 * n + 8, 64, rank))),
        slopes=b"",
        strengths=(),
        differences={},
        spectrum=(
            spectra.hz,
            tuple((grey / (np.interp(np.log(LOW_HZ), np.log(spectra.hz), grey) or 1)).tolist()),
        ),
        fitted_axes=fitted,
        squared_axes=min(8, fitted),
        shown_axes=min(16, fitted),
    )
    space = Coordinates(settings, standard, frozenset())
    resolved = settings.resolution(space.sums, np.array([space.size * 10 ** (-settings.standard_db / 20)]))

    def terms(scans: Reals) -> Reals:
        found = (scans - pool.mean) @ np.linalg.pinv(axes[:fitted])
        return settings.terms(found.astype(np.float32)).astype(float)

    # The tissues' slopes sum to minus the scan, whose size is left free. The scalp's follows from the rest.
    slopes = heads["tissues"] / pool.sizes[..., None, None].astype(np.float32)
    slopes[:, :, 0] = -slopes[:, :, 1:].sum(axis=2)
    x = terms(pool.mirrored(pool.scans.reshape(-1, pairs)))
    y = pool.mirrored(slopes.reshape(-1, 5, pairs)).reshape(len(x), -1)
    table = _regression(x, y)

    def unexplained(rows: Reals, scans: Reals) -> Reals:
        return rows - scans * np.vecdot(rows, scans)[:, None] / np.vecdot(scans, scans)[:, None]

    def predicted(scans: Reals, tissues: Reals) -> Reals:
        return np.vecdot((terms(scans) @ table).reshape(-1, 5, pairs).mT, tissues[:, None])

    high, middle, tissues = (
        pool.scans[:, 0],
        pool.scans.mean(axis=1),
        rng.normal(0, TISSUE_DRIFT, (len(everyone), 5)),
    )
    missed = np.vecdot(slopes[:, 0].mT, tissues[:, None]) - predicted(high, tissues)
    still = UNFORESEEN * unexplained(missed, high) + heads["contacts"][:, 0] / pool.sizes[:, :1]
    restless = still + 2 * restlessness(heads, everyone, 0, rng) / pool.sizes[:, :1]
    spectral = unexplained(pool.scans[:, 1] - high - predicted(middle, heads["dispersion"]), middle)

    def variation(rows: Reals, count: int, errors: tuple[float, float, float], tissues: float) -> Variation:
        return Variation(axes=packed(pool.axes(rows, count)), errors=errors, tissues=tissues)

    return replace(
        settings,
        slopes=packed(table),
        strengths=tuple(map(tuple, _regression(x, _strengths(heads, pool)).T.tolist())),
        resolved=float(resolved[0]),
        differences={
            "change": (
                variation(still, 4 * n, (0.003, 0.0001, 0.0001), TISSUE_DRIFT),
                variation(restless, 5 * n, (0.01, 0.003, 0.001), 1.5 * TISSUE_DRIFT),
            ),
            "two_frequency": (variation(UNFORESEEN * spectral, 6 * n, (0.001, 0.0002, 0.0002), 0.2),),
        },
    )


def _regression(x: Reals, y: Reals) -> Reals:
    """The first column of `x` is constant, and is not shrunk."""
    ridge = RIDGE * len(x) * np.diag(np.arange(x.shape[1]) > 0)
    return np.linalg.solve(x.T @ x + ridge, x.T @ y).astype(float)


def _strengths(heads: Heads, pool: Pool) -> Reals:
    """For each of the pool's mirrored scans, the log size of a mL of bleed and of each tissue's slope.

    A thick skull hides a bleed as noise does, and the leading axes say nothing of it: they are the
    electrodes' places.
    """
    bleeds = np.array(LESIONS) == "bleed"
    each_ml = np.linalg.norm(heads["lesion"][:, :, bleeds], axis=3) / heads["ml"][:, None, bleeds]
    # An ellipsoid has no white matter, so the brain is one tissue here.
    tissues = np.linalg.norm(np.add.reduceat(heads["tissues"], range(4), axis=2), axis=3)
    logs = np.dstack([np.log(each_ml).mean(axis=2), np.log(tissues[..., 1:])]) - np.log(pool.sizes)[..., None]
    logs = logs.reshape(-1, logs.shape[2])
    return np.tile(logs - logs.mean(axis=0), (len(pool.views), 1))


def fit_head_body(heads: Heads, headgear: Headgear, rng: Generator) -> Body:
    pool, ischemic = Pool(heads, headgear), np.array(LESIONS) == "ischemia"
    everyone, pairs = np.arange(len(pool.sizes)), len(pool.mean)
    lesions = heads["lesion"][:, 0] / pool.sizes[:, :1, None]
    displaced = (
        heads["displaced"] / pool.sizes[:, :1, None] * rng.uniform(0, MOST_DISPLACED, (len(everyone), 1, 1))
    )
    bleeds = (lesions + displaced)[:, ~ischemic][::3].reshape(-1, pairs)
    changes = drifts(heads, everyone, 0, 0.2, rng) / pool.sizes[:, :1] + lesions[:, 0]
    scans = (heads["healthy"] + heads["lesion"][:, :, 0]).reshape(-1, pairs)
    tables = map(pool.mirrored, (scans, bleeds, changes))
    if isinstance(headgear, int):  # the population is wide already, and a tank must not pass for a head
        return fit_body(headgear, *tables, widening=1.0, scan_floor=0.003)
    return fit_body(headgear.electrodes, *tables)
