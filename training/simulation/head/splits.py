"""Shards of heads: who is in each split, and all that is kept of each."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from stroke_eit.arrays import Reals
from stroke_eit.training.simulation.head.ellipsoids import four_layer
from stroke_eit.training.simulation.head.fem.template import template
from stroke_eit.training.simulation.head.layered import LayeredHead, Solution
from stroke_eit.training.simulation.head.lesions import HARD_BLEEDS
from stroke_eit.training.simulation.head.population import TEXTURE_MM, draw_head, field
from stroke_eit.training.simulation.head.spectra import HIGH_HZ, LOW_HZ, TISSUES, Spectra, load_spectra
from stroke_eit.training.simulation.head.wearing import Headgear, electrode_count, latitudes, put_on

LESIONS = ("ischemia", "bleed") * 5 + HARD_BLEEDS
CONTACT_OHMS, CONTACT_DRIFT = (300, 2700), 0.2
FLAT_ISCHEMIA = 0.3  # the share of ischemia that has one contrast at every frequency

Heads = dict[str, NDArray[Any]]


class Split(NamedTuple):
    meshes: range
    """The variants of `template`. Training, calibration and tests share none."""
    ellipsoids: float
    """The share of four-layer ellipsoids. The rest are drawn round real anatomy."""
    rare: float
    """The share of those that vary up to twice as much as usual."""


SPLITS = {
    "train": Split(range(6), 0.15, 0.25),
    "calibration": Split(range(10, 12), 0.15, 0.2),
    "unseen": Split(range(20, 21), 0, 0),
    "ellipsoids": Split(range(20, 21), 1, 0),
    "rare": Split(range(20, 21), 0, 1),
}


def simulate(split: Split, headgear: Headgear, count: int, rng: Generator) -> Heads:
    around = 4 * max(headgear, 16) if isinstance(headgear, int) else 64

    def head(rng: Generator) -> Heads:
        shape = template(latitudes(headgear), around, int(rng.choice(split.meshes)))
        if rng.random() < split.ellipsoids:
            return examine(four_layer(shape, rng), headgear, 0, rng)
        spread = rng.uniform(1.3, 2) if rng.random() < split.rare else 1
        return examine(draw_head(rng, shape, spread), headgear, spread, rng)

    return stacked(map(head, rng.spawn(count)))


def simulate_split(headgear: Headgear, count: int, spectra: Spectra, split: str, rng: Generator) -> Heads:
    """`spectra` are those in force. They are an argument so that other spectra never reuse these shards."""
    assert spectra == load_spectra(), "every worker needs the same tissue spectra"
    return simulate(SPLITS[split], headgear, count, rng)


def examine(head: LayeredHead, headgear: Headgear, spread: float, rng: Generator) -> Heads:
    """One head at a high frequency and at a low one, which are the first axis of its `transfer` pairs.

    With a `spread` of 0, lesions and electrodes are those of the ellipsoids' benchmark.

    healthy (2, pairs)
    tissues (2, 5, pairs)       the derivative by the logarithm of each tissue's conductivity
    slides (2, n, 2, n)         as `Solution.slides`
    contacts (2, pairs)         what one random drift of the contacts adds
    regions (2, pairs)          at the high frequency, the slopes by a random field of unit sd in the
                                scalp, and by a gradient of 1 in 7 cm in the CSF
    lesion (2, lesions, pairs)  what each of `LESIONS` adds
    displaced (lesions, pairs)  what it would add by driving out its own volume of CSF
    dispersion (5,)             the logarithm of each tissue's low conductivity over its high one
    """
    places, lesions = (
        put_on(head, headgear, rng, spread),
        [head.brain.draw(k, rng, spread > 0) for k in LESIONS],
    )
    inclusions = [head.brain.inclusions(lesion) for lesion in lesions]
    high, low = solved = [head.solve(places, head.conductivity(hz)) for hz in (HIGH_HZ, LOW_HZ)]
    contrasts = np.transpose([_ischemia(spread, rng) for _ in lesions])
    ohms = rng.uniform(*CONTACT_OHMS, electrode_count(headgear))
    drifted = ohms * np.exp(rng.normal(0, CONTACT_DRIFT, len(ohms)))
    matrices: dict[str, Any] = {
        "healthy": [each.resistance + each.shunting(ohms) for each in solved],
        "tissues": [each.tissue_slopes() for each in solved],
        "contacts": [each.shunting(drifted) - each.shunting(ohms) for each in solved],
        "regions": _regions(high, rng),
        "lesion": [
            list(map(each.added, inclusions, left)) for each, left in zip(solved, contrasts, strict=True)
        ],
        "displaced": [(spread > 0) * each.ml * high.displaced(each) for each in lesions],
    }
    arrays = {name: transfer(np.array(each)) for name, each in matrices.items()} | {
        "slides": [each.slides for each in solved],
        "dispersion": [np.log(low.conductivity[name] / high.conductivity[name]) for name in TISSUES],
        "ml": [lesion.ml for lesion in lesions],
        "centre": [lesion.centre_mm for lesion in lesions],
        "flat": contrasts[0] == contrasts[1],
    }
    return {name: np.asarray(each, np.float32) for name, each in arrays.items()}


def _ischemia(spread: float, rng: Generator) -> tuple[float, float]:
    """The share of the brain's conductivity that it leaves, at the high frequency and at the low."""
    if not spread:
        return rng.uniform(0.7, 0.9), rng.uniform(0.4, 0.7)
    high, low = (load_spectra().at(hz)["ischemia"] for hz in (HIGH_HZ, LOW_HZ))
    own = high ** rng.uniform(0.35, 1.9)
    return own, own * (low / high) ** (0 if rng.random() < FLAT_ISCHEMIA else rng.uniform(0.3, 1.7))


def _regions(solved: Solution, rng: Generator) -> list[Reals]:
    centres, scalp, direction = solved.head.mesh.centroids, solved.parts(["scalp"]), rng.normal(size=3)
    scalp[scalp > 0] = field(centres[scalp > 0], TEXTURE_MM, rng)
    gradient = centres @ direction / np.linalg.norm(direction) / 70
    return [solved.slope(scalp), solved.slope(solved.parts(["csf"]) * gradient)]


def transfer(resistances: NDArray[Any]) -> NDArray[Any]:
    """(..., n, n) to (..., pairs): all that four-electrode channels can see of R, as `np.triu_indices(n, 1)`.

    They are blind to the diagonal and to adding a_i + a_j, so each row's other entries are made to sum to 0.
    """
    n = resistances.shape[-1]
    rows = resistances.sum(axis=-1) - np.einsum("...ii->...i", resistances)
    a = (rows - rows.sum(axis=-1, keepdims=True) / (2 * n - 2)) / (n - 2)
    i, j = _pairs(n)
    return resistances[..., i, j] - a[..., i] - a[..., j]


_pairs = cache(lambda n: np.triu_indices(n, 1))


def stacked(heads: Iterable[Heads]) -> Heads:
    rows = list(heads)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
