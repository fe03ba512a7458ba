"""`stroke-eit convert`."""

from pathlib import Path

import click

from stroke_eit import options
from stroke_eit.firmware_interface.files import read, write
from stroke_eit.firmware_interface.profile import Profile


@click.command()
@click.argument("file", type=options.FILE)
@click.argument("out", type=options.FILE)
@options.profile
def command(file: Path, out: Path, profile: Profile | None) -> None:
    """Write FILE, in any format that can be read, to OUT: a new .csv, .seit, .mat or .npz file.

    The .mat file suits EIDORS, and the .npz file pyEIT.
    """
    write(out, read(file, profile))
