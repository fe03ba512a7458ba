import os
from datetime import datetime
from pathlib import Path

import click
import msgspec

from stroke_eit import options
from stroke_eit.edge.home import home
from stroke_eit.edge.reports.exports import FORMATS
from stroke_eit.edge.store.index import Store, StoreError
from stroke_eit.edge.verdicts.runtimes import RUNTIMES
from stroke_eit.errors import OutputError
from stroke_eit.firmware_interface.recording import create
from stroke_eit.terminal import printable, show

exam_id = click.argument("exam", type=int)


@click.group(invoke_without_command=True)
@options.as_json
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """The exams that `serve` has stored. With no subcommand, list them."""
    context.obj = context.with_resource(Store(home()))
    if not context.invoked_subcommand:
        context.invoke(list_exams, as_json=as_json)


@command.command("list")
@options.as_json
@click.pass_obj
def list_exams(store: Store, as_json: bool) -> None:
    """List the exams, newest first."""
    exams = store.exams()
    for exam in exams:
        tally = ", ".join(f"{count} {outcome}" for outcome, count in exam.outcomes.items())
        cells = f"{exam.id:>4}", f"{datetime.fromtimestamp(exam.started):%Y-%m-%d %H:%M}", exam.setup.model
        line = "  ".join(filter(None, [*cells, "emulated" * exam.emulated, tally, printable(exam.note)]))
        click.echo(msgspec.json.encode(exam) if as_json else line)
    if not as_json:
        click.secho(f"{len(exams)} in {store.folder}", dim=True)


@command.command("show")
@exam_id
@options.as_json
@click.pass_obj
def show_exam(store: Store, exam: int, as_json: bool) -> None:
    """Print an exam's verdicts, each with the file and the frames that gave it."""
    emulated = store.exam(exam).emulated
    for entry in store.entries(exam):
        file, end = store.recording(exam, entry.recording), entry.first_frame + entry.frames
        where = {"file": str(file), "frames": f"{entry.first_frame}:{end}"}
        show(entry.verdict, as_json, exam=exam, number=entry.number, emulated=emulated, **where)


@command.command()
@exam_id
@click.argument("text")
@click.pass_obj
def note(store: Store, exam: int, text: str) -> None:
    """Replace an exam's note."""
    store.set_note(exam, click.format_filename(text))  # mends bytes that are not UTF-8


@command.command()
@exam_id
@click.option("--model", help="Another model than the exam's own.")
@click.option("--runtime", type=click.Choice(list(RUNTIMES)), help="Another runtime than the exam's own.")
@options.as_json
@click.pass_obj
def replay(store: Store, exam: int, model: str | None, runtime: str | None, as_json: bool) -> None:
    """Classify an exam's frames again. If any verdict differs from the stored one, the exit status is 1."""
    from stroke_eit.edge.store.replay import Replay, agree

    again, total, same = Replay(store, store.exam(exam), model, runtime), 0, 0
    for entry, verdict in again.verdicts():
        differs = not agree(entry.verdict, verdict)
        total, same = total + 1, same + (not differs)
        show(verdict, as_json, exam=exam, number=entry.number, replayed=True, differs=differs)
    remark = "" if again.same_model else "; the model is not the one that gave them"
    click.echo(f"{same} of {total} verdicts came out the same{remark}", err=True)
    if same < total:
        raise SystemExit(1)


@command.command()
@exam_id
@click.argument("out", type=options.FILE)
@click.pass_obj
def export(store: Store, exam: int, out: Path) -> None:
    """Write an exam to a new file: every verdict as .csv or .json, or a one-page report as .html."""
    if (kind := out.suffix.lower()[1:]) not in FORMATS:
        raise click.BadParameter("the name must end in .csv, .json or .html", param_hint="OUT")
    pieces, descriptor = FORMATS[kind].write(store, store.exam(exam)), create(out)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
            file.writelines(pieces)
    except (OSError, StoreError) as error:
        out.unlink()
        raise OutputError(f"cannot write {out}: {getattr(error, 'strerror', error)}") from error


@command.command()
@exam_id
@click.confirmation_option(prompt="Delete this exam and its frames, for good?")
@click.pass_obj
def delete(store: Store, exam: int) -> None:
    """Delete an exam and its frames."""
    store.delete(exam)
