"""Going through the cases that the user names, past those that cannot be read."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click
import msgspec

from stroke_eit.companions.cases import cases_at
from stroke_eit.companions.declaration import Case, Companion, about
from stroke_eit.errors import InputError, OutputError
from stroke_eit.terminal import printable

Report = dict[str, Any]


def for_reading(companion: Companion, values: dict[str, Any]) -> dict[str, Any]:
    """Take the options of `read` out of a command's values."""
    return {option.name: values.pop(option.name) for option in companion.options if option.name}


def unused(default: Path) -> Path:
    """Only a file that the user names is ever replaced."""
    if default.exists():
        raise OutputError(f"{default} exists already: name it with --out to replace it")
    return default


def report_each(
    companion: Companion,
    paths: Sequence[Path],
    report: Callable[[Case], Report],
    in_words: Callable[[Report], Iterable[str]] | None,
) -> None:
    """Without `in_words`, as JSON lines. If any case cannot be read, the exit status is 2."""
    faults = []

    def refuse(error: InputError) -> None:
        click.echo(f"Error: {printable(str(error))}", err=True)
        faults.append(error)

    for path in paths:
        try:
            cases = cases_at(companion, path)
        except InputError as error:
            refuse(error)
            continue
        for case in cases:
            try:
                with about(case.path):
                    result = {"schema": 1, "file": printable(str(case.path)), **report(case)}
            except InputError as error:
                refuse(error)
            else:
                click.echo(
                    "\n".join(map(printable, in_words(result))) if in_words else msgspec.json.encode(result)
                )
    if faults:
        raise SystemExit(2)
