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
from stroke_eit.edge.daemon.service import WINDOW, Daemon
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
@click.option(
    "--window", type=click.IntRange(2, 1000), default=WINDOW, show_default=True, help="Frames per verdict."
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
    window: int,
    as_json: bool,
) -> None:
    """Monitor a front end: print and store a verdict for every window of frames, until stopped."""
    if idle and not http:
        raise click.UsageError("--idle waits for the operator's page, so it needs --http")
    logging.basicConfig(format="%(levelname)s: %(message)s")
    device = profile or Profile()
    exam = OpenExam.first(home(), model, runtime, device.subject, weak_side)
    if reference:
        try:
            exam.take_baseline(partial(read, reference, profile))
        except BadSignal as error:
            raise InputError(f"{reference} cannot be a reference: {error}") from error
    daemon = Daemon(exam, replace(device, port=port or device.port), window, partial(_show, as_json))
    if not idle:
        daemon.begin("monitor")
    stop_on_signals(daemon)
    with page(daemon, http):
        daemon.run(attended=idle)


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


def _show(as_json: bool, reading: Result) -> None:
    emulated = any(frame.emulated for frame in reading.frames)
    if as_json:
        show(reading.verdict, True, exam=reading.exam, number=reading.number, emulated=emulated)
    else:
        where = f"exam {reading.exam}" if reading.exam else "NOT STORED"
        show(reading.verdict, False, about=f"{where}, verdict {reading.number}", emulated=emulated)
