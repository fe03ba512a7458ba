"""A mesh of the unit ball that is morphed into each head.

Scalp, skull and CSF are each prisms over one triangulation, so they stay fitted however thin they get.
The triangulation is finest, and regular, along the belt.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull, Delaunay

from stroke_eit.arrays import Indices, Reals
from stroke_eit.training.simulation.head.fem.mesh import BRAIN

BELT_LATITUDE = np.arcsin(13 / 85)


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
    tets: Indices
    tissue: Indices
    skin: Indices


@cache
def template(around: int = 64, variant: int = 0, sheets: int = 1) -> Template:
    """`around` nodes lie along the belt, and each outer tissue is `sheets` elements thick."""
    rng, step = np.random.default_rng([around, variant]), 2 * np.pi / around
    surface = _rings(step, rng)
    count, shells = len(surface), 3 * sheets
    inner, brain = _interior(surface, step, rng)
    skin = np.sort(ConvexHull(surface).simplices)
    a, b, c = skin.T
    # Sorted corners make neighbouring prisms cut their common face the same way.
    prism = np.r_[np.c_[a, b, c, c + count], np.c_[a, b, b + count, c + count], np.c_[a, skin + count]]
    tets = np.concatenate([*(prism + shell * count for shell in range(shells)), brain + shells * count])
    tissue = np.r_[np.arange(shells).repeat(len(prism)) // sheets, np.full(len(brain), BRAIN)]

    radii = np.linalg.norm(inner, axis=1)
    ray = np.r_[np.tile(np.arange(count), shells + 1), count + np.arange(len(inner))]
    level = np.r_[np.arange(shells + 1).repeat(count), np.full(len(inner), shells)] / sheets
    directions = np.r_[surface, inner / radii[:, None]]
    radius = np.r_[np.ones(count * (shells + 1)), radii]
    order = np.argsort(ray, kind="stable")
    rank = np.argsort(order)
    depth = np.clip(level[order, None] - np.arange(3), 0, 1)
    return Template(directions, ray[order], depth, radius[order], rank[tets], tissue, rank[skin])


def _rings(step: float, rng: np.random.Generator) -> Reals:
    """Points on the sphere from bottom to top: five staggered rings at the belt, then ever coarser ones."""
    rings, phase = {}, rng.uniform(0, step)
    for sign, coarsest in (1, 2.2), (-1, 3.2):
        latitude, row = BELT_LATITUDE, 0
        while True:
            spacing = step * min(1.22 ** max(row - 2, 0), coarsest)
            if abs(latitude) > np.pi / 2 - 0.5 * spacing:
                break
            count = round(2 * np.pi * (np.cos(latitude) if row > 2 else 1) / spacing)
            start = phase + row * step / 2 if row <= 2 else rng.uniform(0, spacing)
            rings[latitude] = start + 2 * np.pi * np.arange(count) / count
            latitude, row = latitude + sign * 0.87 * spacing * (1.1 if row >= 2 else 1), row + 1
        rings[sign * np.pi / 2] = np.zeros(1)
    latitudes = np.concatenate([np.full(len(rings[each]), each) for each in sorted(rings)])
    turns = np.concatenate([rings[each] for each in sorted(rings)])
    return np.c_[np.cos(latitudes) * np.cos(turns), np.cos(latitudes) * np.sin(turns), np.sin(latitudes)]


def _interior(surface: Reals, step: float, rng: np.random.Generator) -> tuple[Reals, Indices]:
    """A body-centred cubic lattice, finer above than below, with its slivers shaken out."""
    cell = 2.7 * step
    grid = np.mgrid[-1.5:1.5:cell, -1.5:1.5:cell, -1.5:1.5:cell].reshape(3, -1).T + rng.uniform(0, cell, 3)
    inner = np.r_[grid, grid[grid[:, 2] > -0.35] + cell / 2]
    inner = inner[np.linalg.norm(inner, axis=1) < 1 - 0.3 * cell]
    best = (0.0, inner, np.empty((0, 4), np.intp))
    shaken = np.arange(len(inner))
    for _ in range(25):
        inner = best[1].copy()
        inner[shaken] += rng.normal(0, 0.05 * cell, (len(shaken), 3))
        points = np.r_[surface, inner]
        tets = Delaunay(points).simplices.astype(np.intp)
        edges = points[tets[:, 1:]] - points[tets[:, :1]]
        quality = np.abs(np.linalg.det(edges)) / (edges**2).sum(axis=(1, 2)) ** 1.5
        score = 1 / np.sum(1 / quality**2)
        if score > best[0]:
            best = score, inner, tets
            worst = tets[np.argsort(quality)[:12]]
            shaken = np.unique(worst[worst >= len(surface)]) - len(surface)
    return best[1:]
