from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from stroke_eit import options
from stroke_eit.commands.serve import page, stop_on_signals
from stroke_eit.edge.daemon.demo import DemoCases, RecordedTime
from stroke_eit.edge.daemon.exam import OpenExam
from stroke_eit.edge.daemon.service import Daemon
from stroke_eit.edge.daemon.status import Activity
from stroke_eit.edge.system.pairing import Address
from stroke_eit.edge.verdicts.bundle import Bundle
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.edge.verdicts.verdict import Verdict
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.emulators import Emulator
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.terminal import show

RATE = 100
"""Frames a second. The night has one for each of its seconds, so it plays this many times too fast."""


@click.command()
@options.model
@options.runtime
@click.option("--keep", is_flag=True, help="Then leave the page running, with a choice of case.")
@click.option(
    "--http",
    type=Address.parse,
    default="127.0.0.1:8080",
    show_default=True,
    metavar="HOST:PORT",
    help="Where --keep serves the page.",
)
@options.as_json
def command(model: str, runtime: str, keep: bool, http: Address, as_json: bool) -> None:
    """Stream the model's simulated cases through a serial port to the daemon. Nothing is kept on disk."""
    with TemporaryDirectory(prefix="stroke-eit-") as folder, ThreadPoolExecutor(1) as thread:
        exam = OpenExam.first(Path(folder), model, runtime, "unstated")
        bundle = exam.classifier.bundle
        if not bundle.samples:
            raise InputError(f"the model {model} carries no samples to play")
        emulator = Emulator(
            cycle(bundle.samples[0].frames),
            link=Path(folder, "port"),
            rate=RATE,
            loop=False,
            firmware=RecordedTime(),
        )
        daemon = Daemon(exam, Profile(port=emulator.port))
        stop_on_signals(daemon)
        with emulator:
            running = thread.submit(daemon.run)
            try:
                if not as_json:
                    route = f"emulator -> {Path(emulator.port).resolve()} -> daemon"
                    click.secho(f"Simulated cases: {route}. Research use only.\n", dim=True)
                for sample in bundle.samples:
                    show(_scan(sample, emulator, daemon, running), as_json, case=sample.name, emulated=True)
                if keep:
                    cases = DemoCases(daemon, emulator, _night(bundle) if exam.watch.monitor.tables else None)
                    daemon.begin("contacts")
                    with page(daemon, http, cases):
                        running.result()
            finally:
                daemon.stopping.set()
                running.result()


def _night(bundle: Bundle) -> Callable[[], Iterable[Frame]]:
    from stroke_eit.training.simulation.nights import demo_night

    return partial(demo_night, bundle, hours=2.5, bleed_at_hours=0.75)


def _scan(sample: Sample, emulator: Emulator, daemon: Daemon, running: Future[None]) -> Verdict:
    def measure(activity: Activity, frames: list[Frame]) -> None:
        emulator.play(cycle(frames))
        daemon.begin(activity)
        while daemon.activity == activity:
            if wait([running], 0.01).done:
                raise click.Abort
        daemon.begin("idle")

    while alarm := daemon.latch.alarm:
        daemon.acknowledge(alarm.number)
    daemon.new_exam(sample.name)
    if sample.reference:
        measure("baseline", sample.reference)
    measure("scan", sample.frames)
    scanned = daemon.exam.last
    if not scanned or scanned.kind != "scan" or bool(sample.reference) != bool(scanned.baseline):
        raise InputError(f"the model's sample {sample.name} could not be measured")
    return scanned.verdict
