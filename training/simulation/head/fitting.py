"""Fit the layered model to heads segmented from MRI, and write the numbers that the population is drawn from:

python -m stroke_eit.training.simulation.head.fitting anatomies.npz head01.nii.gz head02.nii.gz ...
"""

from pathlib import Path

import click
import nibabel
import numpy as np
from scipy.ndimage import map_coordinates

from stroke_eit.arrays import Reals
from stroke_eit.atomic import whole_file
from stroke_eit.errors import InputError

SCALP, SKULL, CSF, GREY, WHITE = range(1, 6)
ROWS, RAYS, SHELLS = 36, 4, 12  # cells from pole to pole; rays along a cell's side; shells of the brain
STEP_MM, REACH_MM = 0.5, 135.0
RIM_MM = 4.0  # CSF this near the skull is a layer; deeper CSF is mixed into the brain


def fit(path: Path) -> tuple[Reals, Reals]:
    """One head, on cells of latitude and longitude, as seen along rays from the origin.

    The volume holds labels 1 to 5 for scalp, skull, CSF, grey and white matter, in the head frame.

    Returns
    -------
    layers
        (4, rows, columns): the log mm of the scalp, the skull, the CSF, and the radius inside the skull.
    brain
        (2, shells, rows / 2, columns / 2): the shares of CSF and of white matter.
    """
    try:
        image = nibabel.Nifti1Image.from_filename(path)
        volume, inverse = np.asarray(image.dataobj).astype(np.uint8), np.linalg.inv(image.affine)
    except Exception as error:  # nibabel fails in many ways, which all mean the same
        raise InputError(f"{path} does not open as a NIfTI volume: {error}") from error
    if set(np.unique(volume)) != set(range(6)):
        raise InputError(f"{path} needs labels 1 to 5: scalp, skull, CSF, grey and white matter")
    radii = np.arange(STEP_MM / 2, REACH_MM, STEP_MM)
    turns = (np.arange(2 * ROWS * RAYS) + 0.5) * np.pi / (ROWS * RAYS)
    lengths, shares = [], []
    for latitude in turns[: ROWS * RAYS] - np.pi / 2:
        rays = np.c_[np.sin(turns), np.cos(turns), np.full_like(turns, np.tan(latitude))] * np.cos(latitude)
        voxels = (inverse[:3, :3] @ rays.T)[..., None] * radii + inverse[:3, 3, None, None]
        labels = map_coordinates(volume, voxels, order=0)
        scalp, skull, inside = (
            STEP_MM * each.sum(axis=1) for each in (labels == SCALP, labels == SKULL, labels >= CSF)
        )
        if not inside.all():
            raise InputError(f"{path} is not in the head frame: its origin must be the brain's centre")
        depth = inside[:, None] - STEP_MM * np.cumsum(labels >= CSF, axis=1)
        rim = (labels == CSF) & (depth < RIM_MM)
        lengths.append([scalp, skull, STEP_MM * rim.sum(axis=1), inside])
        brain = (labels >= CSF) & ~rim
        shell = (SHELLS * (brain.cumsum(axis=1) - 1) / brain.sum(axis=1, keepdims=True).clip(1)).astype(int)
        cell = (shell + SHELLS * np.arange(len(turns))[:, None])[brain]
        counts = [
            np.bincount(cell, each[brain], SHELLS * len(turns))
            for each in (labels == CSF, labels == WHITE, brain)
        ]
        shares.append(np.reshape(counts, (3, len(turns), SHELLS)))
    layers = _cells(np.swapaxes(lengths, 0, 1), RAYS)
    csf, white, whole = _cells(np.transpose(shares, (1, 3, 0, 2)), 2 * RAYS)
    return np.log(layers.clip(0.4)), np.array([csf, white]) / whole


def _cells(values: Reals, side: int) -> Reals:
    *others, rows, columns = values.shape
    return values.reshape(*others, rows // side, side, columns // side, side).mean(axis=(-3, -1))


@click.command()
@click.argument("out", type=click.Path(path_type=Path))
@click.argument("volumes", nargs=-1, required=True, type=click.Path(path_type=Path))
def command(out: Path, volumes: tuple[Path, ...]) -> None:
    """Fit each of VOLUMES, and write them all to OUT."""
    try:
        layers, brains = zip(*map(fit, volumes), strict=True)
    except InputError as error:
        raise click.UsageError(str(error)) from error
    with whole_file(out) as file:
        np.savez_compressed(
            file,
            layers=np.array(layers, np.float16),
            percent=np.round(100 * np.array(brains)).astype(np.uint8),
        )


if __name__ == "__main__":
    command()
