"""The two families of ellipsoids, which are kept for comparison with earlier work."""

import numpy as np
from numpy.random import Generator

from stroke_eit.arrays import Reals
from stroke_eit.training.simulation.head.fem.mesh import HeadMesh
from stroke_eit.training.simulation.head.fem.template import Template
from stroke_eit.training.simulation.head.layered import LayeredHead
from stroke_eit.training.simulation.head.population import field, texture, tissue_shares
from stroke_eit.training.simulation.head.spectra import HIGH_HZ, LOW_HZ, TISSUES, load_spectra

SEMI_AXES_MM = np.array([78.0, 97.0, 85.0])
TWO_LAYER_BRAIN_MM = SEMI_AXES_MM - 14
# The distance over which each kind of variation loses all but 1/e of its correlation.
THICKNESS_MM, SHAPE_MM = 60.0, 90.0


def four_layer(shape: Template, rng: Generator) -> LayeredHead:
    axes = SEMI_AXES_MM * rng.uniform(0.95, 1.05, 3)
    skin = axes * shape.directions * (1 + 0.012 * field(axes * shape.directions, SHAPE_MM, rng))[:, None]
    uneven = np.column_stack([field(skin, THICKNESS_MM, rng) for _ in range(3)])
    layers = rng.uniform((5, 5, 1.5), (8, 8, 4)) * np.exp(0.1 * uneven)
    normal = shape.directions / axes / np.linalg.norm(shape.directions / axes, axis=1, keepdims=True)
    depth = np.vecdot(shape.depth, layers[shape.ray])[:, None]
    points = (skin[shape.ray] - depth * normal[shape.ray]) * shape.radius[:, None]
    return four_tissues(HeadMesh(shape.topology, points), rng)


def four_tissues(mesh: HeadMesh, rng: Generator) -> LayeredHead:
    """The four-layer family's conductivities, on any mesh. Its brain is all grey matter."""
    *outer, brain, blood = rng.uniform((0.3, 0.008, 1.6, 0.15, 0.6), (0.5, 0.025, 1.8, 0.3, 0.8))
    ratios = dict(zip(("scalp", "skull", "grey"), rng.uniform((1, 1, 1.2), (1.15, 1.2, 1.6)), strict=True))
    high, low = load_spectra().at(HIGH_HZ), load_spectra().at(LOW_HZ)
    return LayeredHead(
        mesh,
        tissue_shares(mesh),
        texture(mesh, np.array([0.05, 0.1, 0, 0.05]), rng),
        dict(zip((*TISSUES, "blood"), (*outer, brain, brain, blood), strict=True)),
        {name: np.log(ratio) / (np.log(high[name] / low[name]) or 1) for name, ratio in ratios.items()},
    )


def two_layer(shape: Template, outer_mm: Reals, brain_mm: Reals) -> LayeredHead:
    """After McDermott et al. (2018): a brain in one outer layer, with those semi-axes."""
    axes = outer_mm + shape.depth.mean(axis=1, keepdims=True) * (brain_mm - outer_mm)
    mesh = HeadMesh(shape.topology, shape.topology.points * axes)
    levels = dict(zip((*TISSUES, "blood"), (0.1, 0.1, 0.1, 0.3, 0.3, 0.7), strict=True))
    return LayeredHead(mesh, tissue_shares(mesh), np.ones(len(mesh.volumes)), levels, {})
