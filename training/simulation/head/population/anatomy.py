"""Healthy heads: the two benchmark populations, and the wider family that training adds."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from stroke_eit.arrays import Reals
from stroke_eit.training.simulation.head.fem.mesh import BRAIN, CSF, HeadMesh
from stroke_eit.training.simulation.head.population.belt import TURN_SD, Belt
from stroke_eit.training.simulation.head.population.template import BELT_LATITUDE, Template

SEMI_AXES = np.array([0.078, 0.097, 0.085])
TWO_LAYER_BRAIN = SEMI_AXES - 0.014
BELT_HEIGHT = 0.013
# The distance over which each kind of variation loses all but 1/e of its correlation.
TEXTURE_LENGTH, THICKNESS_LENGTH, SHAPE_LENGTH = 0.03, 0.06, 0.09
WAVES = 32

Range = tuple[tuple[float, ...], tuple[float, ...]]


@dataclass(frozen=True)
class Anatomy:
    mesh: HeadMesh
    sigma: Reals
    """(2, elements): S/m at the high frequency, then at the low."""
    belt: Belt


@dataclass(frozen=True)
class Tissues:
    """Uniform ranges for scalp, skull, CSF and brain. The defaults are the four-layer benchmark's."""

    sigma: Range = (0.3, 0.008, 1.6, 0.15), (0.5, 0.025, 1.8, 0.3)
    dispersion: Range = (1, 1, 1, 1.2), (1.15, 1.2, 1, 1.6)
    """Conductivity at the high frequency over that at the low."""
    texture: tuple[float, ...] = 0.05, 0.1, 0, 0.05

    def draw(self, mesh: HeadMesh, rng: np.random.Generator) -> Reals:
        high = rng.uniform(*self.sigma)[mesh.tissue]
        for tissue in np.flatnonzero(self.texture):
            inside = mesh.tissue == tissue
            high[inside] *= np.exp(self.texture[tissue] * field(mesh.centroids[inside], TEXTURE_LENGTH, rng))
        return np.array([high, high / rng.uniform(*self.dispersion)[mesh.tissue]])


@dataclass(frozen=True)
class Build:
    """How heads vary in shape. The defaults are the four-layer benchmark's."""

    size: float = 0.05
    bumps: float = 0.012
    thickness: Range = (0.005, 0.005, 0.0015), (0.008, 0.008, 0.004)
    unevenness: float = 0.1
    character: float = 0.0
    """0 for an ellipsoid. At 1, heads taper and square off, and thicken at the temples, face and neck."""
    belt_sd: float = 0.0

    def draw(self, shape: Template, rng: np.random.Generator) -> tuple[HeadMesh, Belt]:
        axes = SEMI_AXES * rng.uniform(1 - self.size, 1 + self.size, 3)
        belt = Belt(rng.normal(BELT_HEIGHT, self.belt_sd), tilt(TURN_SD + 10 * self.belt_sd, rng))
        d = _following(shape.directions, axes, belt)
        skin = axes * d * (1 + self.bumps * field(axes * d, SHAPE_LENGTH, rng))[:, None]
        uneven = np.column_stack([field(skin, THICKNESS_LENGTH, rng) for _ in range(3)])
        layers = rng.uniform(*self.thickness) * np.exp(self.unevenness * uneven)
        normal = _unit(d / axes)
        if self.character:
            x, y, z = d.T
            taper, square, temples, poles, base, neck = self.character * rng.uniform(size=6)
            skin[:, :2] *= (1 + (0.3 * square - 0.05) * (x * y) ** 2)[:, None]
            skin[:, 0] *= 1 - (0.14 * taper - 0.02) * y
            below = np.clip(0.1 - z, 0, 1) ** 1.5
            layers[:, 0] *= 1 + temples * x**2 * np.clip(0.6 - z, 0, 1)
            layers[:, 1] *= (1 + 0.8 * poles * (y**2 - 0.4)) * (1 + 2 * base * below)
            flesh = 0.05 * neck * below * (1 + 0.6 * y)
            skin, layers[:, 0] = skin + flesh[:, None] * normal, layers[:, 0] + 1.3 * flesh
        depth = np.vecdot(shape.depth, layers[shape.ray])[:, None]
        points = (skin[shape.ray] - depth * normal[shape.ray]) * shape.radius[:, None]
        return HeadMesh(points, shape.tets, shape.tissue, shape.skin), belt


def four_layer(shape: Template, rng: np.random.Generator) -> Anatomy:
    mesh, belt = Build().draw(shape, rng)
    return Anatomy(mesh, Tissues().draw(mesh, rng), belt)


def wider(shape: Template, rng: np.random.Generator) -> Anatomy:
    """Other shapes, belts and ventricles, and conductivities that span the published tables."""
    thickness = (0.004, 0.004, 0.001), (0.009, 0.009, 0.005)
    build = Build(0.1, 0.02, thickness, rng.uniform(0.1, 0.25), rng.uniform(0.3, 1), belt_sd=0.005)
    mesh, belt = build.draw(shape, rng)
    skull = np.exp(rng.uniform(np.log(0.004), np.log(0.04)))
    sigma = Tissues(
        ((0.25, skull, 1.4, 0.08), (0.55, skull, 2.0, 0.45)),
        ((1, 1, 1, 1.1), (1.25, 1.3, 1, 1.8)),
        tuple(rng.uniform(1, 2) * np.array(Tissues.texture)),
    ).draw(mesh, rng)
    x, y, z = np.abs(mesh.centroids - [0, 0, 0.01]).T / rng.uniform(0.5, 1.3)
    ventricles = (mesh.tissue == BRAIN) * np.exp(-((x / 0.015) ** 2) - (y / 0.03) ** 2 - (z / 0.012) ** 2)
    sigma += ventricles * (sigma[:, mesh.tissue == CSF][:, :1] - sigma)
    belt = replace(belt, misplacement=rng.uniform(0.001, 0.003), turn=0.05, radius=rng.uniform(0.006, 0.009))
    return Anatomy(mesh, sigma, belt)


def two_layer(shape: Template, rng: np.random.Generator) -> Anatomy:
    """After McDermott et al. (2018): a brain in one outer layer, each scaled on its own."""
    outer, brain = (axes * rng.uniform(0.95, 1.05, 3) for axes in (SEMI_AXES, TWO_LAYER_BRAIN))
    return two_layer_of(shape, outer, brain, BELT_HEIGHT + rng.uniform(-0.002, 0.002))


def two_layer_of(shape: Template, outer: Reals, brain: Reals, belt_height: float) -> Anatomy:
    """The two-layer head with those semi-axes."""
    belt = Belt(belt_height, np.eye(3), misplacement=0, turn=0)
    axes = outer + shape.depth.mean(axis=1, keepdims=True) * (brain - outer)
    points = _following(shape.directions, outer, belt)[shape.ray] * axes * shape.radius[:, None]
    mesh = HeadMesh(points, shape.tets, shape.tissue, shape.skin)
    return Anatomy(mesh, np.tile(np.where(shape.tissue == BRAIN, 0.3, 0.1), (2, 1)), belt)


def field(points: Reals, length: float, rng: np.random.Generator) -> Reals:
    """A smooth random field of unit variance."""
    waves, phases = rng.normal(0, np.sqrt(2) / length, (3, WAVES)), rng.uniform(0, 2 * np.pi, WAVES)
    return np.cos((points @ waves + phases).astype(np.float32)) @ np.full(WAVES, np.sqrt(2 / WAVES))


def tilt(sd: float, rng: np.random.Generator) -> Reals:
    return Rotation.from_rotvec([*rng.normal(0, sd, 2), 0]).as_matrix()


def _following(directions: Reals, axes: Reals, belt: Belt) -> Reals:
    """Move the template's fine band to where the belt will lie."""
    x, y, z = directions.T
    latitude = np.arcsin(z) + (np.arcsin(belt.height / axes[2]) - BELT_LATITUDE) * (1 - z**2)
    turn = np.arctan2(y, x)
    level = np.c_[np.cos(latitude) * np.cos(turn), np.cos(latitude) * np.sin(turn), np.sin(latitude)]
    return _unit((axes * level) @ belt.tilt.T / axes)


def _unit(vectors: Reals) -> Reals:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
