"""`stroke-eit design`."""

import json
from pathlib import Path

import click
import msgspec
from rich.console import Console
from rich.table import Column, Table

from stroke_eit import options
from stroke_eit.api.designs import design
from stroke_eit.terminal import printable
from stroke_eit.training.simulation.design.observer import FALSE_ALARMS, FOUND, VOLUMES_ML
from stroke_eit.training.simulation.design.report import MODES, Design


@click.command()
@click.argument("profiles", metavar="PROFILE...", nargs=-1, required=True)
@click.option("--snr-db", type=float, default=60, show_default=True, help="A scan's rms over its noise's.")
@click.option("--plot", type=options.FILE, help="Draw the figures in this .png or .svg file.")
@click.option(
    "--heads", type=int, default=200, show_default=True, help="How many heads show how people differ."
)
@options.as_json
def command(profiles: tuple[str, ...], snr_db: float, plot: Path | None, heads: int, as_json: bool) -> None:
    """Compare devices by the smallest bleed that each could see, and propose better injections.

    A PROFILE is a TOML file, or `head` or `cap` for the shipped models' devices.
    """
    results = design(*profiles, snr_db=snr_db, plot=plot, heads=heads)
    for result in results:
        if as_json:
            click.echo(msgspec.json.encode(result))
        else:
            _show(result)
    if not as_json:
        click.echo(
            f"Simulated mL that an ideal observer finds {FOUND:.0%} of the time, with {FALSE_ALARMS:.0%} "
            "false alarms:\nthe median site (and the worst), by depth in the brain. AUC is for 30 mL."
        )


def _show(result: Design) -> None:
    sizes = f"{result.electrodes} electrodes, {result.channels} channels, {result.snr_db:g} dB"
    click.echo(f"{click.style(printable(result.profile), bold=True)}: {sizes}")
    headings = [*(f"{depth} mm" for depth in result.depths_mm), "AUC"]
    table = Table(
        "Mode", *(Column(each, justify="right") for each in headings), box=None, padding=(0, 0, 0, 2)
    )
    for mode, medians in result.smallest_ml.items():
        pairs = zip(medians, result.worst_ml[mode], strict=True)
        cells = [_ml(median) + f" ({_ml(worst)})" * (median is not None) for median, worst in pairs]
        table.add_row(MODES[mode], *cells, f"{result.auc_30_ml[mode]:.2f}")
    if result.proposal.better:
        table.add_row("baseline, proposed", *map(_ml, result.proposal.smallest_ml))
    Console().print(table)
    if not result.proposal.better:
        click.echo("The search found no better injections than the profile's own, at this --snr-db.\n")
        return
    click.echo("The proposal, in place of the profile's skip or injections:")
    if result.proposal.sense_skip is not None:
        click.echo(f"sense_skip = {result.proposal.sense_skip}")
    click.echo(f"injections = {json.dumps(result.proposal.injections)}\n")


def _ml(ml: float | None) -> str:
    return f">{VOLUMES_ML[-1]}" if ml is None else f"{float(f'{ml:.2g}'):g}"
