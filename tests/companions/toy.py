"""A companion small enough to test the shared parts with: each file holds rows of two numbers."""

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from stroke_eit.companions.declaration import Companion, CompanionMethod
from stroke_eit.errors import InputError


def read(case):
    try:
        return np.concatenate([np.loadtxt(file, np.float32, ndmin=2) for file in case.files])
    except ValueError as error:
        raise InputError("it holds no numbers") from error


def rows(item):
    return item


def linear(training_set):
    return make_pipeline(StandardScaler(), LogisticRegression()).fit(*training_set.stacked())


def nearest(training_set):
    return KNeighborsClassifier(1).fit(*training_set.stacked())


def guess(training_set):
    return DummyClassifier().fit(*training_set.stacked())


TOY = Companion(
    name="toy",
    takes=lambda path: path.suffix in (".dat", ".slice"),
    is_slice=lambda path: path.suffix == ".slice",
    read=read,
    describe=rows,
    conditions=lambda item: f"{item.shape[1]} wide",
    methods={
        "guess": CompanionMethod(inputs=rows, fit=f"{__name__}:guess", candidate=True),
        "linear": CompanionMethod(inputs=rows, fit=f"{__name__}:linear", candidate=True, batch=4),
        "nearest": CompanionMethod(inputs=rows, fit=f"{__name__}:nearest", paper=True),
    },
    plot=None,
)


def write(path, values=((0, 0),)):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, values)
    return path


def two_classes(folder, count=12, gap=6.0):
    rng = np.random.default_rng(0)
    for label, centre in (("normal", 0), ("ill", gap)):
        for index in range(count):
            write(folder / label / f"{index}.dat", rng.normal(centre, size=(3, 2)))
    return folder
