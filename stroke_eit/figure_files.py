"""Figures as files, under the rules of every output: new, private, and whole or not at all."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stroke_eit.atomic import whole_file
from stroke_eit.errors import InputError


@contextmanager
def figure_file(path: Path) -> Iterator[Callable[[Any], None]]:
    """Yields what saves a Matplotlib figure. A name that cannot be used is refused before any drawing."""
    kind = path.suffix.lower().lstrip(".")
    if kind not in ("png", "svg"):
        raise InputError(f"{path}: the name must end in .png or .svg")
    with whole_file(path, private=True, replace=False) as file:
        yield lambda figure: figure.savefig(file, format=kind, dpi=130)
