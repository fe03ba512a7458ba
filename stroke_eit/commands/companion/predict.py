from pathlib import Path
from typing import Any

import click

from stroke_eit import options
from stroke_eit.commands.companion.each import Report, report_each
from stroke_eit.companions.declaration import Case, Companion
from stroke_eit.companions.model import in_words, load_model


def command(companion: Companion) -> click.Command:
    @click.command(params=list(companion.options))
    @click.argument("files", nargs=-1, required=True, type=options.FILE)
    @click.option("--model", "path", type=options.FILE, default=f"{companion.name}.model", show_default=True)
    @options.runtime
    @options.as_json
    def predict(files: tuple[Path, ...], path: Path, runtime: str, as_json: bool, **reading: Any) -> None:
        """Classify each file, or each case in a folder. If any cannot be read, the exit status is 2."""
        model = load_model(companion, path, runtime)

        def answer(case: Case) -> Report:
            return model.predict(model.read(case, **reading))

        report_each(
            companion, files, answer, None if as_json else lambda each: [f"{each['file']}: {in_words(each)}"]
        )

    return predict
