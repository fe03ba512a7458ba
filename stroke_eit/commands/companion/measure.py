from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click

from stroke_eit import options
from stroke_eit.commands.companion.each import Report, for_reading, report_each
from stroke_eit.companions.declaration import Companion

LONGEST = 32


def command(companion: Companion) -> click.Command:
    @click.command(params=[*companion.options, *companion.measure_options])
    @click.argument("files", nargs=-1, required=True, type=options.FILE)
    @click.option("--all", "in_full", is_flag=True, help=f"List tables of over {LONGEST} rows too.")
    @options.as_json
    def measure(files: tuple[Path, ...], in_full: bool, as_json: bool, **rest: Any) -> None:
        """Measure each file, or each case in a folder. If any cannot be read, the exit status is 2."""
        if not (measured := companion.measure):
            raise click.UsageError(f"{companion.name} has no measures that need no model")
        reading = for_reading(companion, rest)
        words = None if as_json else partial(in_words, in_full=in_full)
        report_each(companion, files, lambda case: measured(companion.read(case, **reading), **rest), words)

    return measure


def in_words(report: Report, in_full: bool) -> Iterator[str]:
    """A list of rows becomes a table, or only its length if it would bury the rest."""
    yield report["file"]
    for name, value in report.items():
        if value and isinstance(value, list) and isinstance(value[0], dict):
            if len(value) > LONGEST and not in_full:
                yield f"  {name}: {len(value):,} rows, which --all or --json lists"
                continue
            table = [list(value[0]), *([_text(cell) for cell in row.values()] for row in value)]
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            yield f"  {name}:"
            yield from ("    " + "  ".join(map(str.rjust, row, widths)) for row in table)
        elif name not in ("schema", "file"):
            yield f"  {name}: {_text(value)}"


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_text(each)}" for name, each in value.items())
    if isinstance(value, list | tuple):
        value = [*value[:6], f"and {len(value) - 6} more"] if len(value) > 8 else value
        return ", ".join(map(_text, value)) or "-"
    return f"{value:.6g}" if isinstance(value, float) else "-" if value is None else str(value)
