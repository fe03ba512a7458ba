"""A mesh of the unit ball that is morphed into each head.

Scalp, skull and CSF are each prisms over one triangulation, so they stay fitted however thin they get.
The triangulation is finest where the electrodes are.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull, Delaunay

from stroke_eit.arrays import Indices, Reals
from stroke_eit.training.simulation.head.fem.mesh import BRAIN, Topology

Latitudes = tuple[float, float]
UNDER_A_BELT: Latitudes = (-0.02, 0.32)
UNDER_A_CAP: Latitudes = (-0.55, np.pi / 2)


@dataclass(frozen=True, eq=False)
class Template:
    directions: Reals
    """(rays, 3): unit vectors. The nodes of a prism's edge share one."""
    ray: Indices
    """(nodes,)"""
    depth: Reals
    """(nodes, 3): the share of the scalp, of the skull and of the CSF that lies outside the node."""
    radius: Reals
    """(nodes,): 1 outside the brain; within it, the share of the way out to the cortex."""
    topology: Topology


@cache
def template(fine: Latitudes = UNDER_A_CAP, around: int = 64, variant: int = 0, sheets: int = 1) -> Template:
    """Between the `fine` latitudes, `around` nodes span a great circle. Outer layers are `sheets` thick."""
    rng, step = np.random.default_rng([around, variant]), 2 * np.pi / around
    surface = _rings(fine, step, rng)
    count, shells = len(surface), 3 * sheets
    inner, brain = _interior(surface, step, rng)
    skin = np.sort(ConvexHull(surface).simplices).astype(np.intp)
    a, b, c = skin.T
    # Sorted corners make neighbouring prisms cut their common face the same way.
    prism = np.r_[np.c_[a, b, c, c + count], np.c_[a, b, b + count, c + count], np.c_[a, skin + count]]
    tets = np.concatenate([*(prism + shell * count for shell in range(shells)), brain + shells * count])
    layer = np.r_[np.arange(shells).repeat(len(prism)) // sheets, np.full(len(brain), BRAIN)]

    radii = np.linalg.norm(inner, axis=1)
    ray = np.r_[np.tile(np.arange(count), shells + 1), count + np.arange(len(inner))]
    level = np.r_[np.arange(shells + 1).repeat(count), np.full(len(inner), shells)] / sheets
    directions = np.r_[surface, inner / radii[:, None]]
    radius = np.r_[np.ones(count * (shells + 1)), radii]
    depth = np.clip(level[:, None] - np.arange(3), 0, 1)
    topology = Topology(directions[ray] * radius[:, None], tets, layer, skin)
    return Template(directions, ray, depth, radius, topology)


def _rings(fine: Latitudes, step: float, rng: np.random.Generator) -> Reals:
    """Points on the sphere: staggered rings where it is fine, and ever coarser ones beyond."""
    rings, phase = {}, rng.uniform(0, step)
    first = np.clip(0.15, *fine) + step * rng.uniform(-0.4, 0.4)
    for sign, coarsest in (1, 2.2), (-1, 3.2):
        latitude, row = first, 0
        while True:
            beyond = max(fine[0] - latitude, latitude - fine[1], 0)
            spacing = min(step + 0.22 * beyond, coarsest * step)
            if abs(latitude) > np.pi / 2 - 0.5 * spacing:
                break
            regular = not beyond and abs(latitude) < 0.45
            count = round(2 * np.pi * (1 if regular else np.cos(latitude)) / spacing)
            start = phase + row * step / 2 if regular else rng.uniform(0, spacing)
            rings[latitude] = start + 2 * np.pi * np.arange(count) / count
            latitude, row = latitude + sign * 0.9 * spacing, row + 1
        rings[sign * np.pi / 2] = np.zeros(1)
    latitudes = np.concatenate([np.full(len(rings[each]), each) for each in sorted(rings)])
    turns = np.concatenate([rings[each] for each in sorted(rings)])
    return np.c_[np.cos(latitudes) * np.cos(turns), np.cos(latitudes) * np.sin(turns), np.sin(latitudes)]


def _interior(surface: Reals, step: float, rng: np.random.Generator) -> tuple[Reals, Indices]:
    """A body-centred cubic lattice, finer above than below, with its slivers shaken out."""
    cell = 2.3 * step
    grid = np.mgrid[-1.5:1.5:cell, -1.5:1.5:cell, -1.5:1.5:cell].reshape(3, -1).T + rng.uniform(0, cell, 3)
    inner = np.r_[grid, grid[grid[:, 2] > -0.6] + cell / 2]
    inner = inner[np.linalg.norm(inner, axis=1) < 1 - 0.3 * cell]
    best = (0.0, inner, np.empty((0, 4), np.intp))
    shaken = np.arange(len(inner))
    for _ in range(4):
        inner = best[1].copy()
        inner[shaken] += rng.normal(0, 0.05 * cell, (len(shaken), 3))
        points = np.r_[surface, inner]
        tets = Delaunay(points).simplices.astype(np.intp)
        edges = points[tets[:, 1:]] - points[tets[:, :1]]
        quality = np.abs(np.linalg.det(edges)) / (edges**2).sum(axis=(1, 2)) ** 1.5
        score = 1 / np.sum(1 / (quality + 1e-9) ** 2)
        if score > best[0]:
            best = score, inner, tets
            worst = tets[np.argsort(quality)[:24]]
            shaken = np.unique(worst[worst >= len(surface)]) - len(surface)
    return best[1:]
