"""`stroke-eit simulate`."""

from pathlib import Path
from typing import Any

import click

from stroke_eit import options
from stroke_eit.api.simulation import simulate
from stroke_eit.errors import InputError
from stroke_eit.terminal import printable
from stroke_eit.training.simulation.anatomy.head import Head


@click.command()
@click.argument("out", type=options.FILE)
@click.option("--model", metavar="head|cap", help="Simulate this model's device.  [default: head]")
@options.profile
@click.option(
    "--head",
    metavar="SEED|FILE",
    default="0",
    show_default=True,
    help="A head of the population, or a labelled NIfTI volume or mesh.",
)
@click.option("--labels", metavar="TISSUE=N,...", help="The file's own numbering, such as white=1,grey=2,...")
@click.option("--bleed", metavar="ML@X,Y,Z", help="A bleed, at a place in mm: x right, y front, z up.")
@click.option("--displacing", is_flag=True, help="The bleed also drives out half its volume of CSF.")
@click.option("--ischemia", metavar="ML@X,Y,Z", help="Ischemia, likewise.")
@click.option(
    "--hz", type=float, multiple=True, help="A frequency, in place of the device's. May be repeated."
)
@click.option("--snr-db", type=float, help="A frame's rms over its noise's.  [default: 60; 45 for a night]")
@click.option("--frames", type=int, help="The length of a still scan.  [default: 16]")
@click.option("--hours", type=float, help="The length of a night, with drift and movement.")
@click.option("--rate", type=float, help="Frames a second.  [default: the profile's; 1 for a night]")
@click.option("--onset-hours", type=float, help="When a night's lesion starts.  [default: half way]")
@click.option("--growth-hours", type=float, help="How long it grows.  [default: 1, or a third of the night]")
@click.option("--seed", type=int, default=0, show_default=True, help="Seeds the noise and a night's course.")
def command(out: Path, head: str, labels: str | None, **choices: Any) -> None:
    """Write to OUT, a new .seit, .csv, .mat or .npz file, what a device would record from a head.

    For a baseline, simulate the same --head with no lesion and another --seed.
    """
    made = simulate(out, head=Head.load(head, _numbering(labels)) if labels else head, **choices)
    hz = ", ".join(f"{each:g}" for each in made.pattern.frequencies)
    click.echo(
        f"{printable(str(out))}: {len(made)} simulated frames of {made.pattern.channels} channels at {hz} Hz"
    )


def _numbering(text: str) -> dict[str, list[int]]:
    numbering: dict[str, list[int]] = {}
    for entry in text.split(","):
        tissue, _, number = (part.strip().lower() for part in entry.partition("="))
        if not number.isdecimal():
            raise InputError(f"--labels is a list such as scalp=5,skull=4,skull=7; not {entry!r}")
        numbering.setdefault(tissue, []).append(int(number))
    return numbering
