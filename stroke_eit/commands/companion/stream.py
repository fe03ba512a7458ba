from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
import msgspec

from stroke_eit import options
from stroke_eit.companions.declaration import Case, Companion, about
from stroke_eit.companions.eeg.stream import answers, listen
from stroke_eit.companions.model import in_words, load_model
from stroke_eit.firmware_interface.encoding import open_text
from stroke_eit.terminal import printable


def command(companion: Companion) -> click.Command:
    @click.command(params=list(companion.options))
    @click.argument("file", type=options.FILE, required=False)
    @click.option("--model", "path", type=options.FILE, default=f"{companion.name}.model", show_default=True)
    @options.runtime
    @options.as_json
    def stream(file: Path | None, path: Path, runtime: str, as_json: bool, **reading: Any) -> None:
        """Answer every two seconds of FILE, or of rows of numbers as they arrive on standard input."""
        model = load_model(companion, path, runtime)
        if file and str(file) != "-":
            with about(file):
                recording = model.read(Case(file, (file,), ({},)), **reading)
            show(answers(model, recording, [recording.volts]), as_json)
        else:
            with open_text(Path("-")) as rows:
                show(answers(model, *listen(rows, **reading)), as_json)

    return stream


def show(each: Iterable[dict[str, Any]], as_json: bool) -> None:
    for answer in each:
        when = f"{answer['seconds']:g} s" if answer["seconds"] else f"sample {answer['sample']}"
        words = in_words(answer) if answer["label"] else answer["reason"]
        click.echo(msgspec.json.encode({"schema": 1} | answer) if as_json else printable(f"{when}: {words}"))
