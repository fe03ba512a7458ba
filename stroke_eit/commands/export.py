from pathlib import Path

import click

from stroke_eit import options
from stroke_eit.edge.models import DEFAULT_MODEL
from stroke_eit.edge.verdicts.bundle import SUFFIX
from stroke_eit.export.bundling import complete_card, make_bundle
from stroke_eit.training.learning.recipe import RECIPES
from stroke_eit.training.learning.trained import Trained


@click.command()
@click.option("--model", type=click.Choice(list(RECIPES)), default=DEFAULT_MODEL, show_default=True)
@click.option("--int8", is_flag=True, help="Store weights in eight bits, if the verdicts stay the same.")
@click.option("--build", type=options.FILE, default="build", show_default=True, help="The folder for output.")
def command(model: str, int8: bool, build: Path) -> None:
    """Write the trained model as a bundle, once its ONNX and TFLite networks are shown to match torch."""
    path = build / (model + "-int8" * int8 + SUFFIX)
    folder = build / "train" / model
    bundle = make_bundle(Trained.load(folder), int8)
    bundle.save(path)
    complete_card(bundle, folder)
    click.echo(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB). Use it with --model {path}")
