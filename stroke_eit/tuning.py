"""What the commands that take labelled recordings share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from stroke_eit import options
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.edge.verdicts.manifest import FULL_SENSITIVITY
from stroke_eit.errors import InputError
from stroke_eit.export.tuning import Study
from stroke_eit.results import show_results

LABELS_HELP = (
    "LABELS is a CSV with the columns file, label, subject and perhaps baseline, or a folder that holds the "
    "folders none, ischemia and bleed."
)


class Share(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if math.isnan(share := super().convert(value, param, ctx)):
            self.fail("it is not a number", param, ctx)
        return share


def _new_file(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and path.exists():
        raise InputError(f"{path} exists already: name a new file")
    return path


def out(description: str, required: bool = False) -> Callable[..., Any]:
    return click.option("--out", type=options.FILE, callback=_new_file, required=required, help=description)


seed = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="Seeds the split of the subjects."
)


def labelled(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `labels`, `profile` and `reference`."""
    reference = click.option(
        "--reference", type=options.FILE, help="The baseline of each recording that names none."
    )
    return click.argument("labels", type=options.FILE)(options.profile(reference(command)))


def calibrating(command: Callable[..., None]) -> Callable[..., None]:
    """Adds those, and `out`, `sensitivity`, `seed` and `as_json`."""
    sensitivity = click.option(
        "--sensitivity",
        type=Share(0.05, 0.9999),
        help="The share of bleeds that must not be cleared. Default: 0.99, or what a smaller study supports.",
    )
    new_bundle = out("The new bundle. Without it, only say what sensitivity the recordings can support.")
    return labelled(new_bundle(sensitivity(seed(options.as_json(command)))))


def advise_and_fit(study: Study, fit: Callable[[Study], Bundle], path: Path | None, as_json: bool) -> None:
    """Says what the study can support. Given a `path`, then writes the bundle and shows its held-out test."""
    for mode, support in study.support.items():
        click.echo(f"Mode {mode}: {support.advice()}", err=True)
    if not path:
        click.echo("Nothing was written: name the new bundle with --out.", err=True)
        return
    bundle = fit(study)
    bundle.save(path)
    modes = {mode: bundle.manifest.modes[mode] for mode in study.rows}
    results = {mode: each.metrics["tests"]["held out"] for mode, each in modes.items() if each.metrics}
    if results:
        click.echo("On the subjects that were held out:", err=True)
    show_results(results, "mode", as_json)
    for mode in modes:
        if shortfall := _shortfall(study, bundle, mode):
            click.echo(f"Mode {mode} {shortfall}.", err=True)
    click.echo(f"Wrote {path}", err=True)


def _shortfall(study: Study, bundle: Bundle, mode: Mode) -> str:
    """Where the bundle does less than the advice led one to expect."""
    calibration, support = bundle.manifest.modes[mode].calibration, study.support[mode]
    rows = study.rows[mode].examples
    reached = map(calibration.band, rows.snr_db.tolist(), rows.lost.tolist())
    if support.may_settle and not any(band and band.can_exclude for band in reached):
        return "will not answer none or ischemia: the network scores some bleeds as low as it does the others"
    if support.enough and calibration.provisional:
        return (
            f"will exclude no bleed: at a sensitivity of {support.target:g}, too few others would be cleared"
        )
    lifted = calibration.on_people and calibration.sensitivity >= FULL_SENSITIVITY
    if support.enough and bundle.manifest.purpose == "head" and not lifted:
        return f"will exclude no bleed: for that, a head model is calibrated on people, at {FULL_SENSITIVITY}"
    return ""
