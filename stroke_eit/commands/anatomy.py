from pathlib import Path

import click

from stroke_eit import atomic, options
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.errors import InputError
from stroke_eit.terminal import printable
from stroke_eit.training.monitoring.anatomy import own_tables


@click.command()
@click.argument("file", type=options.FILE)
@options.model
@click.option("--out", type=options.FILE, required=True, help="The .npz file to write.")
def command(file: Path, model: str, out: Path) -> None:
    """Solve a patient's labelled volume once, so that --anatomy starts at once and runs on the device.

    Labels 1 to 6 are scalp, skull, CSF, grey matter, white matter and a known bleed.
    """
    if out.suffix.lower() != ".npz":
        raise InputError(f"{out}: the name must end in .npz")
    tables = own_tables(load_bundle(model), file)
    with atomic.whole_file(out, private=True, replace=False) as stored:
        stored.write(tables.encode())
    click.echo(f"{printable(str(out))}: give it as --anatomy, with the same --model")
