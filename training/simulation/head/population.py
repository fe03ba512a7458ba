"""Heads drawn round real anatomy.

`anatomies.npz` was fitted by `fitting.py` to heads 01, 02, 05, 06, 08, 11 and 14 of scatterBrains (Wu,
Horstmeyer and Carp, J. Biomed. Opt. 28(10) 100501, 2023). Its licence is `anatomies-licence.txt`.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import map_coordinates

from stroke_eit.arrays import Reals
from stroke_eit.training.simulation.head.fem.mesh import BRAIN, CSF, QUARTERS, SCALP, SKULL, HeadMesh
from stroke_eit.training.simulation.head.fem.template import Template, template
from stroke_eit.training.simulation.head.layered import MIXING, LayeredHead
from stroke_eit.training.simulation.head.spectra import HIGH_HZ, TISSUES, load_spectra

WAVES = 32
TEXTURE_MM = 30.0  # the distance over which texture loses all but 1/e of its correlation
# The sd of the logarithms of the scalp, the skull, the CSF and the radius inside the skull, beyond what the
# fitted heads show: as a whole, and as fields that are correlated over these distances.
OVERALL = np.array([0.1, 0.12, 0.2, 0.025])
UNEVEN = {60.0: np.array([0.04, 0.06, 0.12, 0.008]), 18.0: np.array([0.04, 0.05, 0.15, 0.003])}
# The sd of the logarithms of each tissue's conductivity, and then of blood's.
LEVELS = np.array([0.16, 0.36, 0.04, 0.18, 0.1, 0.09])
# People read more ohms than the tables give, by 1.2 to 2.3 times in the UCL mean.
LOWEST_LEVEL = 0.4
# Real layers are rough. Thin places hold back the current along the scalp, and let it through the skull.
# These factors on conductivity were fitted to the slopes and lesions solved on the heads' voxels.
ROUGH = np.array([0.86, 1.2, 1, 1])


class Anatomy(NamedTuple):
    """On a template. With a first axis, several of them."""

    layers: Reals
    """(4, rays): the log mm of the scalp, of the skull, of the CSF, and of the radius inside the skull."""
    brain: Reals
    """(2, the brain's elements): the shares of CSF and of white matter."""


def draw_head(seed: int | Generator, shape: Template | None = None, spread: float = 1.0) -> LayeredHead:
    """A head of the population.

    Parameters
    ----------
    seed
        The same seed gives the same head.
    shape
        The mesh to morph. The default suits any layout.
    spread
        1 for the usual heads, which already vary more than the fitted ones; up to 2 for rare ones.
    """
    rng, shape = np.random.default_rng(seed), shape or template()
    fitted = fitted_anatomies(shape)
    # Half of each part's variance is its own, so a skull need not come with the scalp that it was seen with.
    weights = rng.normal(size=len(fitted.layers)) + rng.normal(size=(5, len(fitted.layers)))
    weights = (weights - weights.mean(axis=1, keepdims=True)) / np.sqrt(2 * len(fitted.layers))
    weights = weights * np.sqrt(spread) + 1 / len(fitted.layers)
    layers = np.einsum("ph,hpr->pr", weights[:4], fitted.layers) + spread * rng.normal(0, OVERALL)[:, None]
    for length, sds in UNEVEN.items():
        layers += spread * sds[:, None] * [field(85 * shape.directions, length, rng) for _ in sds]
    mesh = morphed(shape, layers, np.exp(spread * rng.normal(0, 0.02, 3)))

    csf, white = np.tensordot(weights[4], fitted.brain, 1).clip(0.002, 0.98)
    centres = mesh.centroids[mesh.topology.brain]
    csf *= np.exp(spread * (rng.normal(0, 0.2) + 0.15 * field(centres, TEXTURE_MM, rng)))
    # Age widens the ventricles, and the fitted heads are few.
    x, y, z = centres.T
    ventricles = np.exp(-(((np.abs(x) - 12) / 11) ** 2) - (y / 34) ** 2 - ((z - 10) / 12) ** 2)
    csf = (csf + spread * rng.random() ** 3 * ventricles).clip(max=0.95)

    logs = np.sqrt(spread) * LEVELS * rng.normal(size=6).clip(-2.5, 2.5)
    logs[4] += logs[3]  # white matter follows grey
    logs[[0, 1, 3, 4]] += (spread - 1) * np.log(LOWEST_LEVEL) * rng.random()
    usual = load_spectra().at(HIGH_HZ)
    levels = {name: usual[name] * np.exp(log) for name, log in zip((*TISSUES, "blood"), logs, strict=True)}
    outer, inner = rng.uniform(0, 1.8), rng.uniform(0.4, 1.5)
    steepness = np.abs(rng.normal([outer, outer, 1, inner, inner], [0.15, 0.3, 0, 0.1, 0.2]))
    return LayeredHead(
        mesh,
        tissue_shares(mesh, csf, white),
        ROUGH[shape.topology.layer]
        * texture(mesh, spread * rng.random() * np.array([0.06, 0.15, 0, 0.06]), rng),
        levels,
        dict(zip(TISSUES, steepness, strict=True)),
        MIXING * np.exp(rng.uniform(-1, 1)),
    )


def mean_head(shape: Template | None = None) -> LayeredHead:
    """The mean of the fitted heads and their mirror images, with the conductivities of the tissue spectra."""
    shape = shape or template()
    return plain_head(shape, Anatomy(*(each.mean(axis=0) for each in fitted_anatomies(shape))))


def plain_head(shape: Template, anatomy: Anatomy) -> LayeredHead:
    mesh, usual = morphed(shape, anatomy.layers), load_spectra().at(HIGH_HZ)
    levels = {name: usual[name] for name in (*TISSUES, "blood")}
    return LayeredHead(mesh, tissue_shares(mesh, *anatomy.brain), ROUGH[shape.topology.layer], levels, {})


@cache
def fitted_anatomies(shape: Template) -> Anatomy:
    """The fitted heads, and then their mirror images."""
    with np.load(Path(__file__).with_name("anatomies.npz")) as file:
        layers, brains = (np.r_[each, each[..., ::-1]] for each in (file["layers"], file["percent"] / 100))
    topology = shape.topology
    inside = (QUARTERS @ topology.points[topology.tets[topology.brain]]).reshape(-1, 3)
    shares = _interpolated(brains, inside, shells=True)
    return Anatomy(
        _interpolated(layers, shape.directions), shares.reshape(len(brains), 2, -1, 4).mean(axis=3)
    )


def _interpolated(cells: Reals, points: Reals, shells: bool = False) -> Reals:
    """(heads, parts, [shells,] rows, columns) at points of the unit ball."""
    radius, rows = np.linalg.norm(points, axis=1), cells.shape[-2]
    turn = np.arctan2(points[:, 0], points[:, 1]) % (2 * np.pi)
    where = [np.arccos(-points[:, 2] / radius) / np.pi * rows - 0.5, turn / np.pi * rows + 0.5]
    where = [radius * cells.shape[2] - 0.5, *where] if shells else where
    wrapped = np.concatenate([cells[..., -1:], cells, cells[..., :1]], axis=-1, dtype=float)
    return np.array(
        [[map_coordinates(part, where, order=1, mode="nearest") for part in head] for head in wrapped]
    )


def morphed(shape: Template, layers: Reals, stretch: Reals | float = 1.0) -> HeadMesh:
    scalp, skull, csf, inside = np.exp(layers)
    depth = np.vecdot(shape.depth, np.c_[scalp, skull, np.minimum(csf, inside / 5)][shape.ray])
    radii = (inside + skull + scalp)[shape.ray] - depth
    return HeadMesh(shape.topology, shape.topology.points * radii[:, None] * stretch)


def tissue_shares(mesh: HeadMesh, csf: Reals | float = 0.0, white: Reals | float = 0.0) -> Reals:
    """The layers are pure. The brain has those shares of CSF and white matter, and the rest is grey."""
    layer, brain = mesh.topology.layer, mesh.topology.brain
    shares = (layer == np.array([SCALP, SKULL, CSF, BRAIN, -1])[:, None]).astype(float)
    shares[CSF, brain], shares[-1, brain] = csf, np.minimum(white, 1 - csf)
    shares[BRAIN] = (1 - shares.sum(axis=0) + shares[BRAIN]).clip(0)
    return shares


def texture(mesh: HeadMesh, sds: Reals, rng: Generator) -> Reals:
    """A factor for each element, given the sd of its logarithm in each layer."""
    logs, topology = np.zeros(len(mesh.volumes)), mesh.topology
    for layer in np.flatnonzero(sds):
        inside = topology.layer == layer
        logs[inside] = sds[layer] * field(mesh.centroids[inside], TEXTURE_MM, rng)
    return np.exp(logs)


def field(points: Reals, length: float, rng: Generator) -> Reals:
    """A smooth random field of unit variance."""
    waves, phases = rng.normal(0, np.sqrt(2) / length, (3, WAVES)), rng.uniform(0, 2 * np.pi, WAVES)
    angles = points.astype(np.float32) @ waves.astype(np.float32) + phases.astype(np.float32)
    return (np.cos(angles, out=angles) @ np.full(WAVES, np.sqrt(2 / WAVES), np.float32)).astype(float)
