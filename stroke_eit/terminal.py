"""Verdicts on standard output: a JSON line for programs, or coloured words for people."""

import click
import msgspec

from stroke_eit.edge.verdicts.verdict import Verdict
from stroke_eit.edge.verdicts.wording import wording

COLOURS = {
    "none": "green",
    "ischemia": "blue",
    "bleed": "red",
    "inconclusive": "yellow",
    "bad_signal": "magenta",
}


def show(verdict: Verdict, as_json: bool, **fields: object) -> None:
    """`fields` say what the verdict is about, such as its file."""
    if as_json:
        click.echo(msgspec.json.encode(msgspec.to_builtins(verdict) | fields))
        return
    words = wording(verdict)
    about = [printable(str(value)) for value in fields.values() if isinstance(value, str)]
    about += [f"at {value:.6g} s" for value in [fields.get("seconds")] if isinstance(value, float)]
    about += [f"({name})" for name, value in fields.items() if value is True]
    headline = click.style(f"{words.headline.upper():<21}", fg=COLOURS[verdict.verdict], bold=True)
    reason = printable(verdict.reason)
    details = [reason and f"{reason[0].upper()}{reason[1:]}.", words.meaning, words.advice, words.left_out]
    if verdict.probabilities:
        odds = ", ".join(f"{name} {p:.1%}" for name, p in verdict.probabilities.items())
        details.append(
            click.style(f"{odds} (threshold {verdict.threshold:.1%}, model {verdict.model})", dim=True)
        )
    click.echo("\n    ".join([f"{headline} {'  '.join(about)}".rstrip(), *filter(None, details)]))


def printable(text: str) -> str:
    """Control characters in a file's name must not steer the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]
