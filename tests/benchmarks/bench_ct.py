"""The CT commands after start-up, on simulated heads, beside a usual recipe: SciPy's mask and a forest."""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import nibabel
import numpy as np
import pydicom
import torch
from click.testing import CliRunner
from matplotlib.figure import Figure
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict

from stroke_eit.cli import main
from stroke_eit.export.convert import to_onnx, to_tflite
from tests.benchmarks.timing import Result
from tests.companions.ct.phantoms import head, write_nifti, write_series

RECIPE = "SciPy's mask, patch statistics"


def run():
    torch.set_num_threads(1)
    for convert in to_onnx, to_tflite:  # their imports are start-up
        convert(torch.nn.Linear(1, 1), np.zeros((1, 1), np.float32))
    with TemporaryDirectory() as name:
        folder = Path(name)
        model = folder / "ct.model"
        for count in 6, 14:
            for seed in range(count):
                label, density = ("bleed", 70) if seed % 2 else ("normal", None)
                write_nifti(folder / f"{count}/{label}/{seed}.nii", head(density, seed))
            for verb, *options in ("evaluate", "--seeds", 1), ("train", "-o", model):
                options += ["--model", "cells", "--folds", 3]
                yield timed(verb, f"{count} heads", folder / str(count), options, f"{RECIPE}, forest", study)
        thick = head(70, size=512, slices=32).add_noise(12, seed=1)  # small pixels are noisier
        volumes = {"NIfTI of 512x512x32": write_nifti(folder / "thick.nii.gz", thick)}
        thick.values, thick.step_mm = np.repeat(thick.values, 8, axis=0), 0.625
        volumes["DICOM series of 512x512x256"] = write_series(folder / "thin", thick)
        command("plot", folder / "6/bleed/1.nii", "--model", model, "-o", folder / "ct.png")
        for size, path in volumes.items():
            yield timed("measure", size, path, [], "SciPy's mask", masked)
            yield timed("predict", size, path, ["--model", model], RECIPE, statistics)
            options = ["--model", model, "-o", folder / "ct.png"]
            yield timed("plot", size, path, options, "SciPy's mask, matplotlib", montage)


def command(verb, *arguments):
    result = CliRunner().invoke(main, ["companion", verb, "ct", *map(str, arguments)])
    assert result.exit_code == 0, result.output


def timed(verb, size, path, options, baseline_name, baseline):
    start = process_time()
    command(verb, path, *options)
    middle = process_time()
    baseline(path)
    return Result(f"ct {verb}, {size}", middle - start, baseline_name, process_time() - middle)


def masked(path):
    """On slices as thick, and pixels as large, as ours."""
    if path.is_dir():
        files = sorted(map(pydicom.dcmread, path.iterdir()), key=lambda each: each.ImagePositionPatient[2])
        volume = np.array([each.pixel_array * np.float32(each.RescaleSlope) for each in files])
        volume = volume.reshape(-1, 8, 512, 512).mean(axis=1) + files[0].RescaleIntercept
    else:
        volume = nibabel.load(path).get_fdata(dtype=np.float32).T
    volume = np.array([ndimage.zoom(each, 325 / len(each), order=1) for each in volume])
    parts, _ = ndimage.label(ndimage.binary_opening((volume > -10) & (volume < 95), np.ones((1, 9, 9))))
    brain = parts == np.bincount(parts[parts > 0]).argmax()
    return volume, np.array([ndimage.binary_fill_holes(each) for each in brain])


def statistics(path):
    volume, mask = (
        np.lib.stride_tricks.sliding_window_view(each, (1, 30, 30))[:, ::15, ::15] for each in masked(path)
    )
    patches = volume[mask.mean(axis=(3, 4, 5)) >= 0.8].reshape(-1, 900)
    return np.column_stack(
        [patches.mean(axis=1), patches.std(axis=1), *np.percentile(patches, [5, 50, 95], axis=1)]
    )


def study(folder):
    rows = {path: statistics(path) for path in folder.glob("*/*.nii")}
    labels = [path.parent.name for path, each in rows.items() for _ in each]
    cross_val_predict(RandomForestClassifier(), np.vstack(list(rows.values())), labels, cv=3)


def montage(path):
    figure = Figure((16, 9))
    for axes, picture, mask in zip(figure.subplots(4, 6).flat, *masked(path), strict=False):
        axes.imshow(picture, "gray", vmin=-20, vmax=100)
        axes.contour(mask, [0.5])
    figure.savefig(path.with_name("usual.png"), dpi=130)
