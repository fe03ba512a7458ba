"""Train a scikit-learn network on labelled tanks, and pack it as a model that the device can run.

It needs `pip install scikit-learn skl2onnx`, and works in a temporary folder.
"""

import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from classify_a_tank import METAL, PLASTIC, tank
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier

import stroke_eit

CLASSES = {"none": 0.0, "ischemia": PLASTIC, "bleed": METAL}
rng = np.random.default_rng(0)


def any_tank(label):
    centre = rng.uniform(0.2, 0.6) * np.exp(2j * np.pi * rng.random())
    return tank(CLASSES[label], centre, rng.uniform(0.2, 0.35), seed=rng)


def run(command):
    subprocess.run([sys.executable, "-m", "stroke_eit", *command.split()], check=True)


with TemporaryDirectory() as folder, chdir(folder):
    for label in CLASSES:
        Path("study", label).mkdir(parents=True)
        for number in range(30):
            stroke_eit.write(f"study/{label}/{number}.seit", any_tank(label))

    run("features study --model tank --share 0.5 --out features.npz")

    table = np.load("features.npz")
    network = MLPClassifier(32, solver="lbfgs", random_state=0).fit(table["features"], table["label"])
    graph = to_onnx(network, table["features"][:1], options={"zipmap": False})
    Path("net.onnx").write_bytes(graph.SerializeToString())

    run("pack net.onnx study --features features.npz --out mine.bundle")

    truths = [*CLASSES] * 10
    right = sum(stroke_eit.classify(any_tank(label), "mine.bundle").verdict == label for label in truths)
    print(f"Right on {right} of {len(truths)} new tanks.")
