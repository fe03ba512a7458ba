"""The monitor's tables, from some solved heads."""

from collections.abc import Sequence

import numpy as np

from stroke_eit.arrays import Reals
from stroke_eit.edge.imaging.tables import CELL_MM, Setting, Tables
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.training.monitoring.specimens import Specimen
from stroke_eit.training.simulation.nights.sleeper import gauged, pairs_of, root

LEAST_BRAIN = 0.35
"""A cell is a place if this share of it is brain, in the mean."""
SHAPES, TURNS = 32, 24
SLIDE_MM = 0.065
"""An electrode's wander along the skin, with the steps that movements leave."""
MISPLACED_MM, UNEXPLAINED = 6.0, 0.02
"""A head's gain is read from what neither electrodes so far off, nor this share of its rms, could mimic."""


def fit_tables(specimens: Sequence[Specimen], setting: Setting, blood_mm: Reals | None = None) -> Tables:
    """`blood_mm` are cells that hold a known bleed. They count as brain."""
    healthy = gauged(np.array([pairs_of(each.sleeper.resistance) for each in specimens]))
    sizes = rms(healthy)
    healthy /= sizes[:, None]
    places = _places(specimens)
    if blood_mm is not None:
        places = np.unique(np.vstack([places, CELL_MM * np.floor(blood_mm / CELL_MM + 0.5)]), axis=0)

    (bleed, drained), strengths = np.zeros((2, len(places), healthy.shape[1])), []
    for each, size in zip(specimens, sizes, strict=True):
        own = gauged(each.bleeds(places)) / size
        strengths.append(np.log(rms(own)).mean())
        bleed += own / np.exp(strengths[-1])
        drained += gauged(each.drained(places)) / size / np.exp(strengths[-1])
    typical = np.exp(np.mean(strengths)) / len(specimens)

    departures = healthy - healthy.mean(axis=0)
    _, spreads, shapes = np.linalg.svd(departures, full_matrices=False)
    shapes = (shapes * spreads[:, None])[: min(SHAPES, (len(specimens) + 1) // 2)] / len(specimens) ** 0.5

    slides, unlike = _slides(
        np.array([each.sleeper.slides for each in specimens]) / sizes[:, None, None, None]
    )
    wander = _pooled([each.sleeper.wander for each in specimens], sizes) + SLIDE_MM**2 * unlike
    # A turn goes from one random direction to another.
    turn = _pooled([each.sleeper.lying for each in specimens], sizes) * 2 / 3
    arrays = {
        "healthy": healthy.mean(axis=0),
        "shapes": shapes,
        "gains": _gains(departures, strengths - np.mean(strengths), slides),
        "places_mm": places,
        "prior": np.ones(len(places)),
        "bleed": typical * bleed,
        "drained": typical * drained,
        "wander": root(wander, 1e-9),
        "turn": root(turn, 1e-9)[:TURNS],
        "slides": slides,
    }
    return Tables(setting, **{name: array.astype(np.float32) for name, array in arrays.items()})


def _places(specimens: Sequence[Specimen]) -> Reals:
    tissues = [tissue for each in specimens for tissue in (each.grey, each.white)]
    cells = np.floor(np.vstack([each.centres_mm for each in tissues]) / CELL_MM + 0.5)
    distinct, cell = np.unique(cells, axis=0, return_inverse=True)
    ml = np.bincount(cell.ravel(), np.concatenate([each.ml for each in tissues])) / len(specimens)
    return CELL_MM * distinct[ml > LEAST_BRAIN * CELL_MM**3 / 1000]


def _gains(departures: Reals, log_strengths: Reals, slides: Reals) -> Reals:
    """A ridge regression. Misplaced electrodes change a baseline as much as a thin skull does."""
    a, b = np.triu_indices(len(slides), 1)
    moved = [(a == each) * own[:, b] + (b == each) * own[:, a] for each, own in enumerate(slides)]
    misplaced = MISPLACED_MM * gauged(np.vstack(moved))
    noise = misplaced.T @ misplaced + UNEXPLAINED**2 * np.eye(len(a))
    normal = departures.T @ departures + len(departures) * noise
    return np.linalg.solve(normal, departures.T @ log_strengths).astype(float)


def _pooled(rows: Sequence[Reals], sizes: Reals) -> Reals:
    scaled = gauged(np.vstack([each / size for each, size in zip(rows, sizes, strict=True)]))
    return scaled.T @ scaled / len(sizes)


def _slides(slopes: Reals) -> tuple[Reals, Reals]:
    """The mean slopes along each electrode's two tangents, and the covariance of what single heads add."""
    heads, electrodes = slopes.shape[:2]
    others = ~np.eye(electrodes, dtype=bool)[:, None]
    slopes = (slopes - (slopes * others).sum(axis=-1, keepdims=True) / (electrodes - 1)) * others
    mean = slopes.mean(axis=0)
    tangents = np.linalg.svd(mean, full_matrices=False)[0][..., :2]
    slides = tangents.swapaxes(1, 2) @ mean
    a, b = np.triu_indices(electrodes, 1)
    covariance = np.zeros((len(a), len(a)))
    for electrode, rest in enumerate((slopes - tangents @ slides).swapaxes(0, 1)):
        rows, own = (
            rest.reshape(-1, electrodes)[:, others[electrode, 0]],
            np.flatnonzero((a == electrode) | (b == electrode)),
        )
        covariance[np.ix_(own, own)] += rows.T @ rows / heads
    return slides, gauged(gauged(covariance).T)
