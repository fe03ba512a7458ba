"""An MRI head to the resistance matrix of 49 electrodes, beside pyamg and PARDISO on plain 2 mm cubes.

Each side runs once, in a process of its own, from the file to the matrix. It needs STROKE_EIT_DATA.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import nibabel
import numpy as np
from scipy import ndimage, sparse

from stroke_eit import Head
from tests.benchmarks.processes import python
from tests.benchmarks.timing import Result
from tests.training.anatomy.spheres import PLACES_MM, SIGMA, miss, volume

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
AMG_SAMPLE = 4
"""pyamg's solves cost the same for each electrode, so only the first few are run and timed."""


def plain_cubes(path, places_mm, conductivity):
    """The grounded matrix, and (cells, electrodes) currents that leave by electrode 0."""
    image = nibabel.load(path)
    labels = np.pad(np.asarray(image.dataobj), [(0, size % 2) for size in image.shape])
    rho = np.array([np.inf, *(1 / conductivity)], np.float32)[labels].reshape(
        [n for s in labels.shape for n in (s // 2, 2)]
    )
    tissue = np.isfinite(rho).any(axis=(1, 3, 5))
    number, entries = tissue.cumsum().reshape(tissue.shape) - 1, []
    for axis in range(3):
        along, numbers = np.moveaxis(rho, (2 * axis, 2 * axis + 1), (0, 1)), np.moveaxis(number, axis, 0)
        siemens = (1e-3 / (along[:-1, 1] + along[1:, 0])).sum(axis=(2, 4), dtype=float)
        entries.append((siemens[siemens > 0], numbers[:-1][siemens > 0], numbers[1:][siemens > 0]))
    siemens, low, high = map(np.concatenate, zip(*entries, strict=True))
    joined = sparse.csr_matrix((np.r_[siemens, siemens], (np.r_[low, high], np.r_[high, low])))
    matrix = sparse.diags(np.ravel(joined.sum(axis=1)) + 1e-12, format="csr") - joined

    skin = tissue & ~ndimage.binary_erosion(tissue)
    centres = nibabel.affines.apply_affine(image.affine, 2 * np.argwhere(skin) + 0.5)
    weights = np.exp(-np.sum((centres[:, None] - places_mm) ** 2, axis=2) / (2 * 2.5**2))
    pads = np.zeros((matrix.shape[0], len(places_mm)), order="F")
    pads[number[skin]] = weights / weights.sum(axis=0)
    return matrix, pads[:, 1:] - pads[:, :1]


def by_pardiso(*head):
    from pypardiso import PyPardisoSolver

    start, (matrix, currents) = process_time(), plain_cubes(*head)
    product = currents.T @ PyPardisoSolver(mtype=2).solve(sparse.triu(matrix, format="csr"), currents)
    return process_time() - start, np.pad(product, (1, 0))


def by_pyamg(*head):
    import pyamg

    start, (matrix, currents) = process_time(), plain_cubes(*head)
    levels, ready = pyamg.ruge_stuben_solver(matrix, max_coarse=400), process_time()
    fields = np.column_stack([levels.solve(each, tol=1e-4, accel="cg") for each in currents.T[:AMG_SAMPLE]])
    seconds = ready - start + (process_time() - ready) * currents.shape[1] / AMG_SAMPLE
    return seconds, np.pad(currents.T[:AMG_SAMPLE] @ fields, (1, 0))


def by_ours(path, places_mm, conductivity):
    Head.from_labels(*volume((2, 2, 2))).resistance(PLACES_MM)  # loads the kernels, as an import does theirs
    start = process_time()
    ohms = Head.load(path).resistance(places_mm, dict(zip(SIGMA, conductivity, strict=True)))
    return process_time() - start, ohms


def main():
    side, out = sys.argv[1:]
    folder = Path(os.environ["STROKE_EIT_DATA"]) / "mri_heads"
    given = np.load(folder / "head03_2mm.npz")
    seconds, ohms = globals()[f"by_{side}"](
        folder / "head03.nii.gz", given["places_mm"], given["conductivity"]
    )
    assert miss(ohms, given["resistance"][: len(ohms), : len(ohms)]) < 0.1, f"{side} solved something else"
    Path(out).write_text(str(seconds))


def timed(side):
    with TemporaryDirectory() as folder:
        out = Path(folder) / "seconds"
        cost = python(f"from {__name__} import main; main()", side, out, env=os.environ | ONE_THREAD)
        return float(out.read_text()), cost.megabytes


def run():
    if not os.environ.get("STROKE_EIT_DATA"):
        print("skipped: set STROKE_EIT_DATA to the folder of data sets")
        return
    seconds, megabytes = timed("ours")
    for side, library in [("pardiso", "pypardiso"), ("pyamg", "pyamg")]:
        if find_spec(library):
            theirs, their_megabytes = timed(side)
            name = "MRI head to its resistance matrix, 49 electrodes"
            yield Result(name, seconds, f"{library} on 2 mm cubes", theirs, megabytes, their_megabytes)
