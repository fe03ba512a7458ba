"""Heads in the unit disc, after Table 1 of the VHED paper. Points are complex, and the nose is at +y."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from stroke_eit.arrays import Reals

Points = NDArray[np.complex128]

SHAPES = ("circular", "elliptic", "irregular", "multiple")
SKULL = np.array([0.8, 0.9])  # its outer semi-axes
BRAIN_SIGMA = (0.8, 1.1)
TILT = 0.06  # radians: the standard deviation with which a belt is turned
RIGHT = 0.15  # the paper's lesions have their centres beyond this x


def stretched(points: Points, axes: Reals) -> Points:
    return axes[0] * points.real + 1j * axes[1] * points.imag


@dataclass(frozen=True, eq=False)
class Texture:
    """A sum of plane waves, scaled to span the brain's range of conductivity."""

    waves: Reals
    """(waves, 3): the wave numbers along x and y, and the phase."""
    span: tuple[float, float]

    @classmethod
    def draw(cls, rng: Generator, axes: Reals) -> "Texture":
        waves = np.column_stack([rng.normal(0, 18, (12, 2)), rng.uniform(0, 2 * np.pi, 12)])
        (kx, ky, phase), grid = waves.T, np.linspace(-1, 1, 80)[:, None]
        sums = (np.exp(1j * (kx * axes[0] * grid + phase)) @ np.exp(1j * ky * axes[1] * grid).T).real
        inside = sums[grid**2 + grid.T**2 < 1]
        return cls(waves, (inside.min(), inside.max()))

    def __call__(self, points: Points) -> Reals:
        phases = self.waves.astype("f") @ np.array([points.real, points.imag, np.ones(len(points))], "f")
        (low, high), (least, most) = self.span, BRAIN_SIGMA
        return np.clip(
            least + (most - least) * (np.cos(phases).sum(axis=0) - low) / (high - low), least, most
        )


@dataclass(frozen=True, eq=False)
class Lesion:
    """A circle, bent by harmonics and then drawn out into an ellipse of the same area."""

    centre: complex
    radius: float
    sigma: float
    stretch: float = 1.0
    bearing: complex = 1
    harmonics: tuple[complex, ...] = (0,)
    """The complex amplitudes of harmonics 2, 3, ..., as shares of the radius."""

    @property
    def reach(self) -> float:
        return self.radius * self.stretch * (1 + sum(map(abs, self.harmonics)))

    def depth(self, points: Points) -> Reals:
        """About how far inside each point lies; negative outside."""
        offset = stretched((points - self.centre) / self.bearing, np.array([1 / self.stretch, self.stretch]))
        turn = offset / (np.abs(offset) + 1e-12)
        return self.radius * (1 + (turn**2 * np.polyval(self.harmonics[::-1], turn)).real) - np.abs(offset)


@dataclass(frozen=True, eq=False)
class Head:
    """A scalp of conductivity 1, a skull and a brain, all turned by `tilt` radians."""

    skull_width: float
    skull_sigma: float
    texture: Texture
    lesions: tuple[Lesion, ...]
    tilt: float = 0.0
    brain_level: float = 1.0
    """A factor of the conductivity of the brain and its lesions."""

    def brain(self, points: Points, blur: float = 1e-9) -> Reals:
        """The conductivity before the head is turned. A lesion's edge is spread over the width `blur`."""
        sigma = self.texture(points).astype(float)
        for lesion in self.lesions:
            near = np.flatnonzero(np.abs(points - lesion.centre) < lesion.reach + blur)
            filled = np.clip(0.5 + lesion.depth(points[near]) / blur, 0, 1)
            sigma[near] *= (lesion.sigma / sigma[near]) ** filled
        return self.brain_level * sigma

    def conductivity(self, points: Points) -> Reals:
        points = points * np.exp(-1j * self.tilt)
        within = [np.abs(stretched(points, 1 / axes)) < 1 for axes in (SKULL - self.skull_width, SKULL)]
        return np.select(within, [self.brain(points), self.skull_sigma], 1.0)


def draw_head(rng: Generator, shape: str, bleed: bool, beyond: float = RIGHT) -> Head:
    """`multiple` is a circle and an ellipse of one kind, in a skull that is turned and may be thicker."""
    several = shape == "multiple"
    while True:
        lesions = tuple(_lesion(rng, each, bleed, beyond) for each in (SHAPES[:2] if several else [shape]))
        if not several or abs(lesions[0].centre - lesions[1].centre) > lesions[0].reach + lesions[1].reach:
            break
    width = rng.uniform(0.03, 0.05 if several else 0.04)
    return Head(
        width, rng.uniform(0.1, 0.2), Texture.draw(rng, SKULL - width), lesions, np.radians(5 * several)
    )


def varied(rng: Generator, head: Head, spread: float) -> Head:
    """Turned, and with the skull's and the brain's conductivity changed by about the share `spread`."""
    turn, skull, brain = rng.normal(size=3)
    return replace(
        head,
        tilt=(TILT + spread) * turn,
        skull_sigma=head.skull_sigma * np.exp(2 * spread * skull),
        brain_level=np.exp(spread * brain),
    )


def _lesion(rng: Generator, shape: str, bleed: bool, beyond: float) -> Lesion:
    x, y = rng.uniform(-1, 1, 2)
    while 0.55 * x <= beyond or x**2 + y**2 >= 1:
        x, y = rng.uniform(-1, 1, 2)
    sigma = rng.uniform(3, 4) if bleed else rng.uniform(0.7, 0.8)
    circle = Lesion(complex(0.55 * x, 0.65 * y), rng.uniform(0.1, 0.15), sigma)
    turns = np.exp(2j * np.pi * rng.random(4))
    if shape == "elliptic":
        return replace(circle, stretch=rng.uniform(1.2, 1.6), bearing=turns[0])
    if shape == "irregular":
        return replace(circle, harmonics=tuple(rng.uniform(-0.15, 0.15, 4) * turns))
    return circle
