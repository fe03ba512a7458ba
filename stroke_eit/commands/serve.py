import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click
from msgspec.structs import replace

from stroke_eit import options
from stroke_eit.commands.pair import qr_code
from stroke_eit.edge.daemon.demo import DemoCases
from stroke_eit.edge.daemon.exam import OpenExam, Result
from stroke_eit.edge.daemon.memory import return_freed_memory
from stroke_eit.edge.daemon.outlet import unblocked_output
from stroke_eit.edge.daemon.service import Daemon
from stroke_eit.edge.home import home
from stroke_eit.edge.scans.faults import BadSignal
from stroke_eit.edge.system.pairing import Address, device_secret, pairing_url
from stroke_eit.edge.verdicts.verdict import Side
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.terminal import show


@click.command()
@click.option("--port", metavar="PATH", help="The front end's port, in place of the profile's.")
@options.model
@options.profile
@options.reference
@options.weak_side
@options.runtime
@click.option("--http", type=Address.parse, metavar="HOST:PORT", help="Serve the page and the API here.")
@click.option("--idle", is_flag=True, help="Pass no current until the operator asks. Needs --http.")
@click.option("--resume", is_flag=True, help="Go on at once with the exam that the last run was monitoring.")
@click.option("--anatomy", type=options.FILE, help="The first subject's own head, prepared for the monitor.")
@click.option(
    "--window",
    type=click.IntRange(2, 1000),
    help="Frames per verdict.  [default: 8, or fewer from a slow front end]",
)
@options.as_json
def command(
    port: str | None,
    model: str,
    profile: Profile | None,
    reference: Path | None,
    weak_side: Side | None,
    runtime: str,
    http: Address | None,
    idle: bool,
    resume: bool,
    anatomy: Path | None,
    window: int | None,
    as_json: bool,
) -> None:
    """Monitor a front end: print and store a verdict for every window of frames, until stopped."""
    if idle and not http:
        raise click.UsageError("--idle waits for the operator's page, so it needs --http")
    if idle and resume:
        raise click.UsageError("--resume passes current at once, so it cannot go with --idle")
    return_freed_memory()
    device = profile or Profile()
    exam = OpenExam.first(home(), model, runtime, device.subject, weak_side, anatomy)
    if reference:
        try:
            exam.use_reference(partial(read, reference, profile))
        except BadSignal as error:
            raise InputError(f"{reference} cannot be a baseline: {error}") from error
        exam.recorder.amend(reference=str(reference.resolve()))
    daemon = Daemon(exam, replace(device, port=port or device.port), window, partial(_show, as_json))
    stop_on_signals(daemon)
    with unblocked_output() as daemon.output:
        logging.basicConfig(format="%(levelname)s: %(message)s", force=True)
        logging.getLogger("stroke_eit.edge.daemon").setLevel(logging.INFO)
        logging.getLogger("stroke_eit.firmware_interface.recording").setLevel(logging.ERROR)  # open exams
        reopened = daemon.take_over("always" if idle or resume else "if_needed" if http else "never")
        if resume and not reopened:
            raise InputError("the last exam cannot go on: it has ended, or had no baseline or another model")
        waiting = idle or (reopened and not resume)
        if reopened and waiting:
            click.echo(
                f"Exam {daemon.exam.recorder.exam} is open again, and waits for the operator.", err=True
            )
        if not waiting:
            daemon.begin("monitor")
        with page(daemon, http):
            daemon.run(attended=waiting)


def stop_on_signals(daemon: Daemon) -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: daemon.stopping.set())


@contextmanager
def page(daemon: Daemon, address: Address | None, demo_cases: DemoCases | None = None) -> Iterator[None]:
    if address is None:
        yield
        return
    from stroke_eit.edge.web.app import serving

    with serving(daemon, address, demo_cases) as bound:
        click.echo(f"The page is at {bound.url}/", err=True)
        if not bound.loopback and sys.stderr.isatty():  # a log is no place for the secret
            click.echo(qr_code(pairing_url(*bound, device_secret(daemon.home))), err=True)
        elif not bound.loopback:
            click.echo(f"To pair a phone, run: stroke-eit pair {bound.host}:{bound.port}", err=True)
        yield


def _show(as_json: bool, result: Result) -> None:
    emulated = any(frame.emulated for frame in result.frames)
    if as_json:
        show(result.verdict, True, exam=result.exam, number=result.number, emulated=emulated)
    else:
        where = f"exam {result.exam}" if result.exam else "NOT STORED"
        show(result.verdict, False, about=f"{where}, verdict {result.number}", emulated=emulated)
