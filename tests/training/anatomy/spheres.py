"""A small head of concentric shells, as voxels, as a mesh, and as its exact series."""

import numpy as np
from scipy.spatial import ConvexHull
from scipy.special import eval_legendre

RADII_MM = 44, 37, 31, 28, 18
SIGMA = {"scalp": 0.4, "skull": 0.015, "csf": 1.7, "grey": 0.3, "white": 0.15}
PAD_MM = 2.5


def directions(count):
    z, turn = 1 - (2 * np.arange(count) + 1) / count, np.pi * (1 + 5**0.5) * np.arange(count)
    return np.c_[np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z]


PLACES_MM = RADII_MM[0] * directions(10)


def label_at(radius):
    return sum(radius < each for each in RADII_MM).astype(np.uint8)


def volume(voxel_mm=(1, 1, 1), stretch=(1, 1, 1)):
    shape = np.ceil(2 * (RADII_MM[0] + 2) * np.array(stretch) / voxel_mm).astype(int)
    affine = np.diag([*voxel_mm, 1.0])
    affine[:3, 3] = -(shape - 1) / 2 * voxel_mm
    axes = [(np.arange(n) - (n - 1) / 2) * mm / s for n, mm, s in zip(shape, voxel_mm, stretch, strict=True)]
    return label_at(np.sqrt(sum(x**2 for x in np.ix_(*axes)))), affine


def mesh(rays, cuts=1):
    """Prisms between shells, each cut in three in the order of its corners, so that neighbours agree."""
    outward = directions(rays)
    a, b, c = np.sort(ConvexHull(outward).simplices).T
    radii = np.interp(np.arange(5 * cuts + 1) / cuts, range(6), [*RADII_MM, 9])
    prism = np.r_[
        np.c_[a, b, c, c + rays], np.c_[a, b, b + rays, c + rays], np.c_[a, a + rays, b + rays, c + rays]
    ]
    core = np.c_[np.c_[a, b, c] + rays * (len(radii) - 1), np.full(len(a), rays * len(radii))]
    tetrahedra = np.vstack([*(prism + rays * shell for shell in range(len(radii) - 1)), core])
    labels = np.r_[np.arange(1, 6).repeat(cuts * len(prism)), np.full(len(core), 5)]
    return np.vstack([*(r * outward for r in radii), np.zeros(3)]), tetrahedra, labels


def exact(places_mm=PLACES_MM):
    n, sigma, radii = np.arange(1.0, 120), list(SIGMA.values()), 1e-3 * np.array(RADII_MM)
    flux = n * sigma[-1]  # sigma r u' / u, from the centre outwards
    for shell in range(3, -1, -1):
        falling = (n * sigma[shell] - flux) / ((n + 1) * sigma[shell] + flux)
        falling *= (radii[shell + 1] / radii[shell]) ** (2 * n + 1)
        flux = sigma[shell] * (n - (n + 1) * falling) / (1 + falling)
    terms = (2 * n + 1) / (4 * np.pi * radii[0] * flux) * np.exp(-n * (n + 1) * (PAD_MM / RADII_MM[0]) ** 2)
    return eval_legendre(n.astype(int), (places_mm @ places_mm.T / RADII_MM[0] ** 2)[..., None]) @ terms


def miss(found, expected):
    """The relative error over all the channels that sense on no driven electrode."""
    errors, sizes = [], []
    for a, b in zip(*np.triu_indices(len(expected), 1), strict=True):
        ours, theirs = (np.delete(each[a] - each[b], [a, b]) for each in (found, expected))
        errors.append(np.var(ours - theirs))
        sizes.append(np.var(theirs))
    return np.sqrt(sum(errors) / sum(sizes))
