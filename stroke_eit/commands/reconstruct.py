from pathlib import Path

import click

from stroke_eit import options
from stroke_eit.api.reconstruction import reconstruct
from stroke_eit.commands.monitor import anatomy
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.terminal import printable


@click.command()
@click.argument("file", type=options.FILE)
@click.option("--reference", type=options.FILE, required=True, help="The baseline's recording.")
@options.model
@anatomy
@options.profile
@click.option("--out", type=options.FILE, required=True, help="A .nii.gz volume, or a .png of three slices.")
def command(
    file: Path, reference: Path, model: str, anatomy: Path | None, profile: Profile | None, out: Path
) -> None:
    """Make a 3D picture of the change of conductivity in the brain, positive where it rose."""
    volume = reconstruct(file, reference, model, anatomy, profile, out)
    place = ", ".join(f"{each:.0f}" for each in volume.peak_mm)
    click.echo(
        f"{printable(str(out))}: the largest change is {volume.change[volume.peak]:+.3f} S/m, at ({place}) mm"
    )
