"""Test figures on standard output."""

import json
from collections.abc import Mapping
from typing import Any

import click
from rich.console import Console
from rich.markdown import Markdown

from stroke_eit.training.learning.card import results_table


def show_results(results: Mapping[Any, dict[str, Any]], kind: str, as_json: bool) -> None:
    """A table with a column for each result, or a JSON line for each, named under the key `kind`."""
    if as_json:
        for name, result in results.items():
            click.echo(json.dumps({kind: name} | result))
    elif results:
        Console().print(Markdown(results_table(results)))
