from pathlib import Path

import click

from stroke_eit import options
from stroke_eit.edge.models import DEFAULT_MODEL
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.learning.pipeline import train
from stroke_eit.training.learning.recipe import RECIPES, find_recipe


@click.command()
@click.option("--model", type=click.Choice(list(RECIPES)), default=DEFAULT_MODEL, show_default=True)
@click.option("--size", type=click.Choice(["small", "default", "full"]), default="default", show_default=True)
@options.profile
@click.option("--scheduler", help="A Dask scheduler's address. Without it, every local core simulates.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--build", type=options.FILE, default="build", show_default=True, help="The folder for output.")
def command(
    model: str, size: str, profile: Profile | None, scheduler: str | None, seed: int, build: Path
) -> None:
    """Simulate, train and calibrate a model. After an interruption, finished shards are reused."""
    folder = build / "train" / model
    train(find_recipe(model)(size, profile), folder, seed, scheduler)
    click.echo(f"Trained {model}. Its card is {folder / model}.md")
