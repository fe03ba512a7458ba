"""What `calibrate` and `finetune` share: all but the fitting itself."""

from collections.abc import Callable
from pathlib import Path

import click

from stroke_eit import options
from stroke_eit.edge.verdicts.bundle import Bundle, load_bundle
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.results import show_results
from stroke_eit.training.studies.labelled import LabelledRecording, read_cases


def tuning_command(
    tune: Callable[[Bundle, list[LabelledRecording], float, int], Bundle], summary: str
) -> click.Command:
    @click.command(help=f"{summary} LABELS is a CSV of file, label, subject and reference.")
    @click.argument("labels", type=options.FILE)
    @click.option("--out", type=options.FILE, required=True, help="The new bundle.")
    @options.model
    @options.profile
    @click.option("--sensitivity", type=click.FloatRange(0.9, 0.9999), default=0.99, show_default=True)
    @click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
    @options.as_json
    def command(
        labels: Path,
        out: Path,
        model: str,
        profile: Profile | None,
        sensitivity: float,
        seed: int,
        as_json: bool,
    ) -> None:
        if out.exists():
            raise InputError(f"{out} exists already: name a new file")
        bundle = tune(load_bundle(model), read_cases(labels, profile), sensitivity, seed)
        bundle.save(out)
        measured = {
            mode: each
            for mode, each in bundle.manifest.modes.items()
            if each.calibration.source == "measured"
        }
        results = {mode: each.metrics["tests"]["held out"] for mode, each in measured.items() if each.metrics}
        show_results(results, "mode", as_json)
        for mode, each in measured.items():
            if not any(band.can_exclude for band in each.calibration.bands):
                bleeds = max((band.bleeds for band in each.calibration.bands), default=0)
                click.echo(
                    f"Mode {mode} will exclude no bleed: {bleeds} subjects with one do not support it.",
                    err=True,
                )
        click.echo(f"Wrote {out}", err=True)

    return command
