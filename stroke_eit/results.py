"""Test figures on standard output."""

import json
from collections.abc import Mapping
from typing import Any

import click
from rich.console import Console
from rich.markdown import Markdown

from stroke_eit.terminal import COLOURS, printable
from stroke_eit.training.learning.tables import confusion_table, results_table


def show_results(results: Mapping[Any, dict[str, Any]], kind: str, as_json: bool) -> None:
    """Tables for each result, or a JSON line for each, named under the key `kind`."""
    for name, result in results.items():
        if as_json:
            click.echo(json.dumps({kind: name} | result))
            continue
        if recordings := result.get("recordings"):
            click.echo(f"{'Truth':<9} {'Verdict':<13} {'Bleed':>6}  Recording")
            click.echo("\n".join(map(_line, recordings)))
        tables = [confusion_table(result["confusion"])] if "confusion" in result else []
        # A study's labels hold no volumes, so all of its bleeds are covered, and one sensitivity says it all.
        tables.append(results_table({f"{kind.capitalize()}: {name}": result | {"sensitivity_all": None}}))
        Console().print(Markdown("\n\n".join(tables)))


def _line(recording: dict[str, Any]) -> str:
    verdict, p, reason = recording["verdict"], recording["probabilities"], recording["reason"]
    note = f"  ({reason})" if reason else "  (bleed excluded)" * recording["bleed_excluded"]
    return (
        f"{recording['label']:<9} {click.style(f'{verdict:<13}', fg=COLOURS[verdict])} "
        f"{format(p['bleed'], '.1%') if p else '':>6}  {printable(recording['file'] + note)}"
    )
