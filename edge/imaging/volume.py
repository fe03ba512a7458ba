"""A 3D picture of the change of conductivity in the brain."""

import gzip
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from stroke_eit.arrays import Mask, Reals, Singles
from stroke_eit.edge.imaging.model import Model, Whitened
from stroke_eit.edge.imaging.tables import CELL_MM, Tables

VOXEL_MM = 4.0
BLOOD = 0.5
"""S/m: by how much blood conducts better than brain."""
BLUR_MM = 8.0
"""The sd of the blob that each place stands for."""
FULLEST_ML = 1.0
"""The largest sd of the blood in one place. Without it, a faint echo far away could stand for a lesion."""
RANK = 96
ROUNDS = 8
DRAINED = 0.5
"""The variance of what a bleed may drive out, over that of the bleed."""


@dataclass(frozen=True, eq=False)
class Volume:
    """A change of conductivity in the head frame: millimetres, with x right, y front and z up.

    Parameters
    ----------
    change
        [x, y, z] in S/m, positive where conductivity rose, as it does in a bleed. Zero outside the brain.
    brain
        Which voxels are brain.
    affine
        (4, 4): from a voxel's indices to its centre in millimetres.
    """

    change: Singles
    brain: Mask
    affine: Reals

    @property
    def peak(self) -> tuple[int, ...]:
        """The indices of the largest change, of either sign."""
        return tuple(map(int, np.unravel_index(np.abs(self.change).argmax(), self.change.shape)))

    @property
    def peak_mm(self) -> Reals:
        return (self.affine @ [*self.peak, 1])[:3]

    def nifti(self, compressed: bool = True) -> bytes:
        """The bytes of a `.nii.gz` file, or of a `.nii`."""
        import nibabel

        image = nibabel.Nifti1Image(self.change, self.affine)
        image.set_qform(self.affine, "aligned")
        image.header.set_xyzt_units("mm")
        image.header["descrip"] = b"stroke-eit: change of conductivity, S/m. Research use only"
        return gzip.compress(image.to_bytes(), 1, mtime=0) if compressed else image.to_bytes()


def reconstruct(model: Model, covariance: Whitened, change: Singles) -> Volume:
    """Sparse Bayesian learning: each place has a variance of its own, which is fitted to the change.

    A focal lesion then stays focal at any depth, where a fixed prior would smear it towards the skin.
    Places that explain no more than noise does fade away.
    """
    places = len(model.tables.places_mm)
    bleed, displacing = model.signatures[:, :places], model.signatures[:, places : 2 * places]
    # Whiten, and keep the directions in which a lesion can show at all.
    precision = covariance.solve(np.eye(len(change), dtype=np.float32)).astype(float)
    whiten = np.linalg.cholesky(precision + 1e-6 * np.diag(covariance.weights)).T.astype(np.float32)
    bleed, drained, change = whiten @ bleed, whiten @ (displacing - bleed), whiten @ change
    unit = bleed[:, ::2] / np.linalg.norm(bleed[:, ::2], axis=0)
    basis = np.linalg.qr(unit @ (unit.T @ unit[:, :: max(unit.shape[1] // RANK, 1)]).astype(float))[0].astype(
        np.float32
    )
    seen = basis.T @ change
    spare = len(change) - len(seen)
    noise = max(float(change @ change - seen @ seen) / spare, 1.0) if spare > 16 else 1.0
    bleed, drained = basis.T @ bleed, basis.T @ drained

    strength = np.einsum("ij,ij->j", bleed, bleed)
    variance = np.minimum(max(float(seen @ seen), noise) / places / strength, FULLEST_ML**2)
    for _ in range(ROUNDS):
        prior = (bleed * variance) @ bleed.T + DRAINED * (drained * variance) @ drained.T
        inverse = cho_solve(cho_factor(prior + noise * np.eye(len(seen))), np.eye(len(seen))).astype(
            np.float32
        )
        score = (inverse @ seen) @ bleed
        volumes = variance * score
        variance = np.minimum(volumes * score / np.einsum("ij,ij->j", bleed, inverse @ bleed), FULLEST_ML**2)
    return _drawn(model.tables, volumes)


def _drawn(tables: Tables, volumes_ml: Singles) -> Volume:
    cells, (along_x, along_y, along_z), brain, affine = _grid(tables)
    values = np.zeros([each.shape[1] for each in (along_x, along_y, along_z)], np.float32)
    values[cells] = volumes_ml * (BLOOD * 1000 / CELL_MM**3)
    return Volume(_blurred(values, along_x, along_y, along_z) * brain, brain, affine)


def _blurred(values: Singles, along_x: Singles, along_y: Singles, along_z: Singles) -> Singles:
    return np.tensordot(along_x, along_y @ values @ along_z.T, 1)


@lru_cache(4)
def _grid(tables: Tables) -> tuple[tuple[np.ndarray, ...], list[Singles], Mask, Reals]:
    """Each place's cell, the blur from cells to voxels along each axis, the brain, and the voxels' affine."""
    low, high = tables.places_mm.min(axis=0), tables.places_mm.max(axis=0)
    cells = tuple(np.rint((tables.places_mm - low) / CELL_MM).astype(int).T)
    blurs = []
    for first, last in zip(low, high, strict=True):
        centres = np.arange(first, last + 1, CELL_MM)
        voxels = np.arange(first - CELL_MM, last + CELL_MM + 1, VOXEL_MM)
        blur = (
            np.exp(-0.5 * ((voxels[:, None] - centres) / BLUR_MM) ** 2)
            * CELL_MM
            / BLUR_MM
            / (2 * np.pi) ** 0.5
        )
        blurs.append(np.where(blur > 1e-6, blur, 0).astype(np.float32))
    inside = np.zeros([each.shape[1] for each in blurs], np.float32)
    inside[cells] = 1
    affine = np.diag([VOXEL_MM] * 3 + [1])
    affine[:3, 3] = low - CELL_MM
    return cells, blurs, _blurred(inside, *blurs) > 0.4, affine
