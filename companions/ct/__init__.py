"""CT: a class for each subject, from the patches or cells of a brain or a pair of lungs."""

from collections.abc import Callable

import click

from stroke_eit.companions.cases import MASK
from stroke_eit.companions.ct.cells import cells
from stroke_eit.companions.ct.measures import appearance, measure
from stroke_eit.companions.ct.patches import patches
from stroke_eit.companions.ct.plot import plot
from stroke_eit.companions.ct.regions import top_cells, top_patches, vote
from stroke_eit.companions.ct.stacks import is_slice
from stroke_eit.companions.ct.volume import ORGANS, SLICE_LABEL, CtVolume, is_scan, read_volume
from stroke_eit.companions.declaration import Companion, CompanionMethod, Probabilities, Rows
from stroke_eit.companions.pictures import dicom_exam


def _patch_rows(scan: CtVolume) -> Rows:
    return patches(scan).rows


def _patch_method(pool: Callable[[Rows, int], Probabilities], paper: bool) -> CompanionMethod:
    fit = "stroke_eit.companions.ct.patch_network:train"
    return CompanionMethod(inputs=_patch_rows, examples=patches, fit=fit, pool=pool, batch=64, paper=paper)


COMPANION = Companion(
    name="ct",
    takes=is_scan,
    is_slice=is_slice,
    exam=dicom_exam,
    read=read_volume,
    methods={
        "patch-vote": _patch_method(vote, paper=True),
        "patch-top-k": _patch_method(top_patches, paper=False),
        "cells": CompanionMethod(
            inputs=lambda scan: cells(scan).rows,
            examples=cells,
            fit="stroke_eit.companions.ct.cell_network:train",
            pool=top_cells,
            batch=1024,
            candidate=True,
        ),
    },
    plot=plot,
    measure=measure,
    describe=appearance,
    columns=[MASK, SLICE_LABEL],
    doubt=CtVolume.doubt,
    options=(
        click.Option(["--organ"], type=click.Choice(list(ORGANS)), default="brain", show_default=True),
        click.Option(
            ["--window"],
            type=(float, click.FloatRange(1, 10_000)),
            metavar="LEVEL WIDTH",
            help="The window in which pictures were saved.  [default: 40 120; lungs -600 1500]",
        ),
        click.Option(
            ["--spacing"],
            type=(click.FloatRange(0.01, 10), click.FloatRange(0.01, 50)),
            metavar="PIXEL SLICE",
            help="Millimetres between the pixels and slices of pictures.  [default: a usual field; 5]",
        ),
    ),
    conditions=lambda scan: f"a scan of the {scan.organ}",
    label_columns=("patient_haemorrhage", "patient_hemorrhage"),
    positive=("bleed", "haemorrhage", "hemorrhage", "ich"),
)
