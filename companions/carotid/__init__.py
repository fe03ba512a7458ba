"""Plaque in carotid ultrasound, after Latha et al., with a stronger pretrained network beside theirs."""

from pkgutil import resolve_name
from typing import Any

import click
import numpy as np

from stroke_eit.companions.carotid.scan import Scan, read_scan, takes
from stroke_eit.companions.declaration import Companion, Method, Probabilities, Rows, mean_softmax
from stroke_eit.companions.pictures import dicom_exam

SMALL_SIDE = 64
PRETRAINED_SIDE = 224


def features(scan: Scan) -> Rows:
    return np.array([list(scan.features.values())], np.float32)


def small(scan: Scan) -> Rows:
    return scan.square(SMALL_SIDE)[None, None]


def large(scan: Scan) -> Rows:
    return scan.square(PRETRAINED_SIDE)[None, None]


def large_with_views(scan: Scan) -> Rows:
    from stroke_eit.companions.carotid.transfer import with_views

    return with_views(large(scan))


def share_of_length(lengths: Rows, classes: int) -> Probabilities:
    return lengths[0] / lengths[0].sum()


def measure(scan: Scan) -> dict[str, Any]:
    return {"region": scan.outlined, **scan.features}


COMPANION = Companion(
    name="carotid",
    takes=takes,
    read=read_scan,
    exam=dicom_exam,
    doubt=lambda scan: scan.doubt,
    options=[
        click.Option(
            ["--masks"],
            is_flag=True,
            help="Take each picture's outline from NAME_mask.png or masks/NAME.png.",
        )
    ],
    conditions=lambda scan: scan.outlined,
    positive=("plaque", "symptomatic", "abnormal", "malignant"),
    methods={
        "cart": Method(inputs=features, fit=f"{__name__}.classical:cart", paper=True),
        "logistic": Method(inputs=features, fit=f"{__name__}.classical:logistic", paper=True),
        "forest": Method(inputs=features, fit=f"{__name__}.classical:forest", paper=True, candidate=True),
        "cnn": Method(inputs=small, fit=f"{__name__}.networks:cnn", pool=mean_softmax, seeds=1, paper=True),
        "capsule": Method(
            inputs=small, fit=f"{__name__}.networks:capsules", pool=share_of_length, seeds=1, paper=True
        ),
        "mobilenet": Method(
            inputs=large,
            examples=large_with_views,
            front=f"{__name__}.transfer:mobilenet",
            fit=f"{__name__}.transfer:new_layer",
            pool=mean_softmax,
            paper=True,
            candidate=True,
        ),
        "dinov2": Method(
            inputs=large,
            front=f"{__name__}.transfer:Dinov2Depths",
            fit=f"{__name__}.transfer:new_layer",
            pool=mean_softmax,
            candidate=True,
        ),
    },
    plot=lambda scan, model: resolve_name(f"{__name__}.plot:draw")(scan, model),
    measure=measure,
)
