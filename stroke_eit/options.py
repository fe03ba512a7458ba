"""Options that several commands share."""

from pathlib import Path
from typing import Any

import click

from stroke_eit.edge.models import DEFAULT_MODEL
from stroke_eit.edge.verdicts.runtimes import RUNTIMES
from stroke_eit.firmware_interface.profile import Profile, load_profile

FILE = click.Path(path_type=Path)


def _load_profile(context: Any, parameter: Any, path: Path | None) -> Profile | None:
    return load_profile(path) if path else None


model = click.option(
    "--model", default=DEFAULT_MODEL, show_default=True, help="A model's name, or a bundle's path."
)
profile = click.option(
    "--profile", type=FILE, callback=_load_profile, help="A TOML file that describes the device."
)
reference = click.option(
    "--reference", type=FILE, help="An earlier recording; the verdict is then about what changed."
)
runtime = click.option(
    "--runtime", type=click.Choice(list(RUNTIMES)), default="onnxruntime", show_default=True
)
weak_side = click.option(
    "--weak-side",
    type=click.Choice(["left", "right"], case_sensitive=False),
    help="The weak side of the body. A finding on that same side is inconclusive.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON line per result.")
