from pathlib import Path

import click
import msgspec

from stroke_eit import atomic, options
from stroke_eit.edge.home import home
from stroke_eit.edge.reports.exports import FORMATS
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.verdicts.runtimes import RUNTIMES
from stroke_eit.terminal import printable, show

exam_id = click.argument("exam", type=int)


@click.group(invoke_without_command=True)
@options.as_json
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """The exams that `serve` has stored. With no subcommand, list them."""
    context.obj = context.with_resource(Store(home()))
    if not context.invoked_subcommand:
        context.invoke(list_exams, as_json=as_json, words=())


@command.command("list")
@click.argument("words", nargs=-1)
@options.as_json
@click.pass_obj
def list_exams(store: Store, as_json: bool, words: tuple[str, ...] = ()) -> None:
    """List the exams, newest first: all, or those with each of WORDS in their number, code, note or date."""
    exams = store.exams(search=" ".join(words))
    for exam in exams:
        tally = ", ".join(f"{count} {outcome}" for outcome, count in exam.outcomes.items())
        cells = f"{exam.id:>4}", f"{exam.time():%Y-%m-%d %H:%M}", printable(exam.code), exam.setup.model
        alarms = exam.alarms and "alarms: " + ", ".join(exam.alarms)
        line = "  ".join(
            filter(None, [*cells, "emulated" * exam.emulated, tally, alarms or "", printable(exam.note)])
        )
        click.echo(msgspec.json.encode(exam) if as_json else line)
    if not as_json:
        click.secho(f"{len(exams)} in {store.path}", dim=True)


@command.command("show")
@exam_id
@options.as_json
@click.pass_obj
def show_exam(store: Store, exam: int, as_json: bool) -> None:
    """Print an exam's verdicts, each with the file and the frames that gave it."""
    emulated, folder = store.exam(exam).emulated, store.folder(exam)
    for entry in folder.entries:
        file, end = folder.recording(entry.recording), entry.first_frame + entry.frames
        where = {"file": str(file), "frames": f"{entry.first_frame}:{end}"}
        show(entry.verdict, as_json, exam=exam, number=entry.number, emulated=emulated, **where)


@command.command()
@exam_id
@options.as_json
@click.pass_obj
def events(store: Store, exam: int, as_json: bool) -> None:
    """Print an exam's alarms, acknowledgements, baselines, movements and marks."""
    found = store.exam(exam)
    for event in store.folder(exam).events:
        line = f"{found.time(event.seconds):%Y-%m-%d %H:%M:%S}  {event.event:<12}  {printable(event.message)}"
        click.echo(msgspec.json.encode(event) if as_json else line)


@command.command()
@exam_id
@click.argument("text")
@click.pass_obj
def code(store: Store, exam: int, text: str) -> None:
    """Replace the code of an exam's subject."""
    store.edit(exam, code=click.format_filename(text))


@command.command()
@exam_id
@click.argument("text")
@click.pass_obj
def note(store: Store, exam: int, text: str) -> None:
    """Replace an exam's note."""
    store.edit(exam, note=click.format_filename(text))  # mends bytes that are not UTF-8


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
    """Write an exam to a new file: every verdict and event as .csv or .json, or a report as .html."""
    if (kind := out.suffix.lower()[1:]) not in FORMATS:
        raise click.BadParameter("the name must end in .csv, .json or .html", param_hint="OUT")
    pieces = FORMATS[kind].write(store, store.exam(exam))
    with atomic.whole_file(out, private=True, replace=False) as file:
        file.writelines(piece.encode() for piece in pieces)


@command.command()
@click.pass_obj
def rebuild(store: Store) -> None:
    """Make the index again from the exams' folders, after it was damaged."""
    if kept := store.rebuild():
        click.echo(f"The old index may hold verdicts that no folder does, so it is kept as {kept}", err=True)
    click.echo(f"{len(store.exams())} exams in {store.path}")


@command.command()
@exam_id
@click.confirmation_option(prompt="Delete this exam and its frames, for good?")
@click.pass_obj
def delete(store: Store, exam: int) -> None:
    """Delete an exam and its frames."""
    store.delete(exam)
