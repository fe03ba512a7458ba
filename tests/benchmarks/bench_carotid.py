"""The ultrasound commands after start-up, on simulated pictures, beside a usual scikit-image recipe."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from click.testing import CliRunner
from matplotlib.figure import Figure
from msgspec.structs import replace
from PIL import Image
from skimage.feature import graycomatrix, hog, local_binary_pattern
from skimage.restoration import denoise_nl_means
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict

from stroke_eit.cli import main
from stroke_eit.companions.carotid import COMPANION, large
from stroke_eit.companions.carotid.backbone import Dinov2
from stroke_eit.companions.model import CompanionModel, load_model
from stroke_eit.errors import InputError
from stroke_eit.export.convert import to_onnx
from tests.benchmarks.timing import compare
from tests.companions.carotid.phantoms import artery, read, save, speckled, study

RECIPE = "non-local means, GLCM, LBP and HOG"


def run():
    torch.set_num_threads(1)
    with TemporaryDirectory() as name:
        folder = Path(name)
        for count in 6, 20:
            pictures = study(folder / str(count), count, (256, 256))
            for action, *options in ("evaluate", "--seeds", 1), ("train", "-o", folder / f"{count}.zip"):
                ours = command(action, "--model", "forest", *options)
                yield timed(
                    f"{action} forest, {2 * count} pictures", ours, f"{RECIPE}, forest", usual_study, pictures
                )
        model = folder / "20.zip"
        files = {
            f"{columns}x{rows}": save(folder / f"{rows}.png", speckled(artery((rows, columns))[0]))
            for rows, columns in [(256, 256), (1080, 1920)]
        }
        predict, plot = command("predict", "--model", model), command("plot", "-o", folder / "plot.png")
        for size, file in files.items():
            yield timed(f"measure, {size}", command("measure"), RECIPE, usual_features, file, 3)
            yield timed(f"predict forest, {size}", predict, RECIPE, usual_features, file, 3)
            yield timed(f"plot, {size}", plot, "matplotlib, the picture alone", usual_plot, file, 3)
        yield from pretrained(load_model(COMPANION, model).manifest, files, folder / "dinov2.zip")


def pretrained(manifest, files, path):
    """The new layer is left untrained, which costs the same to run."""

    def network():
        return torch.nn.Sequential(Dinov2(), torch.nn.Flatten(), torch.nn.Linear(4 * 768, 2))

    def in_torch(file):
        network()(torch.tensor(large(read(file))))

    row = np.zeros((1, 1, 224, 224), np.float32)
    try:
        onnx = to_onnx(network(), row)
    except InputError as error:
        print(f"not timing dinov2: {error}")
        return
    CompanionModel(COMPANION, replace(manifest, method="dinov2", shape=row.shape), {"onnx": onnx}).save(path)
    for size, file in files.items():
        ours = command("predict", "--model", path)
        yield timed(
            f"predict dinov2, {size}, loading included", ours, "torch, already imported", in_torch, file
        )


def command(action, *options):
    def invoke(path):
        result = CliRunner().invoke(main, ["companion", action, "carotid", *map(str, [path, *options])])
        assert result.exit_code == 0, result.output

    return invoke


def timed(name, ours, baseline_name, baseline, path, rounds=1):
    return compare(f"carotid {name}", ours, baseline_name, baseline, lambda: path, rounds)


def usual_features(path):
    grey = np.uint8(255 * denoise_nl_means(np.asarray(Image.open(path).resize((256, 256))) / 255, 5, 6))
    patterns = np.bincount(local_binary_pattern(grey, 8, 2, "uniform").astype(int).ravel(), minlength=10)
    pairs = graycomatrix(grey // 8, [2], np.arange(4) * np.pi / 4, 32).sum(axis=3).ravel()
    return np.concatenate([patterns, pairs, hog(grey, 4, (16, 16), (1, 1))])


def usual_study(folder):
    files = [path for path in folder.glob("*/*") if COMPANION.takes(path)]
    labels = [path.parent.name for path in files]
    cross_val_predict(RandomForestClassifier(85), [usual_features(path) for path in files], labels)


def usual_plot(path):
    figure = Figure()
    figure.subplots().imshow(Image.open(path))
    figure.savefig(path.with_name("usual.png"))
