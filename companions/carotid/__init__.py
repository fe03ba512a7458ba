"""Plaque in carotid ultrasound, after Latha et al., with a stronger pretrained network beside theirs."""

from pkgutil import resolve_name
from typing import Any

import click
import numpy as np

from stroke_eit.companions.carotid.appearance import appearance
from stroke_eit.companions.carotid.sonogram import Sonogram, read_sonogram, takes
from stroke_eit.companions.cases import MASK
from stroke_eit.companions.declaration import Companion, CompanionMethod, Probabilities, Rows, mean_softmax
from stroke_eit.companions.pictures import dicom_exam

SMALL_SIDE = 64
PRETRAINED_SIDE = 224


def features(sonogram: Sonogram) -> Rows:
    return np.array([list(sonogram.features.values())], np.float32)


def small(sonogram: Sonogram) -> Rows:
    return sonogram.square(SMALL_SIDE)[None, None]


def large(sonogram: Sonogram) -> Rows:
    return sonogram.square(PRETRAINED_SIDE)[None, None]


def large_with_views(sonogram: Sonogram) -> Rows:
    from stroke_eit.companions.carotid.transfer import with_views

    return with_views(large(sonogram))


def share_of_length(lengths: Rows, classes: int) -> Probabilities:
    return lengths[0] / lengths[0].sum()


def measure(sonogram: Sonogram) -> dict[str, Any]:
    return {"region": sonogram.outlined, **sonogram.features}


COMPANION = Companion(
    name="carotid",
    takes=takes,
    read=read_sonogram,
    describe=appearance,
    columns=[MASK],
    exam=dicom_exam,
    doubt=lambda sonogram: sonogram.doubt,
    options=[
        click.Option(
            ["--masks"],
            is_flag=True,
            help="Take each picture's outline from the list's column mask, NAME_mask.png or masks/NAME.png.",
        )
    ],
    conditions=lambda sonogram: sonogram.outlined,
    positive=("plaque", "symptomatic", "abnormal", "malignant"),
    methods={
        "cart": CompanionMethod(inputs=features, fit=f"{__name__}.classical:cart", paper=True),
        "logistic": CompanionMethod(inputs=features, fit=f"{__name__}.classical:logistic", paper=True),
        "forest": CompanionMethod(
            inputs=features, fit=f"{__name__}.classical:forest", paper=True, candidate=True
        ),
        "cnn": CompanionMethod(
            inputs=small, fit=f"{__name__}.networks:cnn", pool=mean_softmax, seeds=1, paper=True
        ),
        "capsule": CompanionMethod(
            inputs=small, fit=f"{__name__}.networks:capsules", pool=share_of_length, seeds=1, paper=True
        ),
        "mobilenet": CompanionMethod(
            inputs=large,
            examples=large_with_views,
            front=f"{__name__}.backbone:MobileNet",
            fit=f"{__name__}.transfer:new_layer",
            pool=mean_softmax,
            paper=True,
            candidate=True,
        ),
        "dinov2": CompanionMethod(
            inputs=large,
            front=f"{__name__}.backbone:Dinov2",
            fit=f"{__name__}.transfer:new_layer",
            pool=mean_softmax,
            candidate=True,
        ),
    },
    plot=lambda sonogram, model: resolve_name(f"{__name__}.plot:draw")(sonogram, model),
    measure=measure,
)
