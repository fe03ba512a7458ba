"""A 3D picture of the change of conductivity in the brain."""

import gzip
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stroke_eit.arrays import Mask, Reals, Singles
from stroke_eit.edge.imaging.model import ISCHEMIA_ML, LARGE_ML, MISMATCH, Model, Whitened
from stroke_eit.edge.imaging.tables import CELL_MM, Tables

VOXEL_MM = 4.0
BLOOD = 0.5
"""S/m: by how much blood conducts better than brain."""
BLUR_MM = 7.0
"""The sd of the blob that each cell is drawn as."""
LOG_PRIORS = 0.0, -3.0, -3.0
"""The log odds of a first, a second and a third lesion before the data."""
LESIONS, ROUNDS = len(LOG_PRIORS), 3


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
    """The posterior mean of a sum of a few compact lesions, each of any place, size and sign, or absent.

    Each is fitted in turn to what the others leave. A lesion then stays focal at any depth, where a smooth
    prior would smear it towards the skin; it is drawn wider only where its place is in doubt.
    """
    columns = slice(2 * len(model.tables.places_mm))
    signatures, information = model.signatures[:, columns], model.information(covariance)[columns]
    strongest = float(np.max((covariance.solve(change) @ signatures) ** 2 / information))
    misfit = max(float(change @ covariance.solve(change) - strongest) / len(change), 1.0)
    noise = misfit + MISMATCH / 2 * strongest  # more would hide a second lesion, and less would draw echoes
    precision = information / noise + LARGE_ML**-2

    volumes, lesions = np.zeros((LESIONS, len(precision)), np.float32), []
    for row in [*range(LESIONS)] * ROUNDS:
        volumes[row] = 0
        score = covariance.solve(change - signatures @ volumes.sum(axis=0)) @ signatures / noise
        logs = (score**2 / precision - np.log(precision * LARGE_ML**2)) / 2 + LOG_PRIORS[row]
        logs += np.log(np.tile(model.tables.prior, 2) / len(logs))
        half = len(logs) // 2
        logs[half:][score[half:] < 0] = -np.inf  # only blood displaces
        top = max(logs.max(), 0)
        odds = np.exp(np.maximum(logs - top, -40))
        probability = odds / (odds.sum() + np.exp(-top))
        volumes[row] = probability * score / precision
        lesions.append((probability, score / precision))
    return _drawn(model.tables, np.sum([_spread(model.tables, *each) for each in lesions[-LESIONS:]], axis=0))


def _spread(tables: Tables, probability: Singles, ml: Singles) -> Singles:
    """(places,): the expected millilitres of blood, if each likely lesion is a ball of its own size."""
    likely = np.flatnonzero(probability > 1e-4)
    radii = np.cbrt(750 / np.pi * np.maximum(ml[likely], -ISCHEMIA_ML * ml[likely]))
    distances = np.sqrt(sum((axis[likely % len(axis), None] - axis) ** 2 for axis in tables.places_mm.T))
    balls = np.exp(-np.minimum((distances / np.maximum(radii[:, None], CELL_MM / 2)) ** 3, 40))
    return ((probability * ml)[likely] / balls.sum(axis=1) @ balls).astype(np.float32)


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
    return cells, blurs, _filled(_blurred(inside, *blurs) > 0.4), affine


def _filled(mask: Mask) -> Mask:
    """With the voxels that it encloses along every axis. SciPy's would cost the daemon 5 MB to import."""
    passed = np.logical_or.accumulate
    sides = (passed(mask, axis) & np.flip(passed(np.flip(mask, axis), axis), axis) for axis in range(3))
    return np.logical_and.reduce(list(sides))
