"""A real daemon on a real pseudo-terminal, in this process or in its own."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from unittest.mock import patch

from stroke_eit.edge.daemon.exam import OpenExam
from stroke_eit.edge.daemon.service import Daemon
from stroke_eit.edge.home import home
from stroke_eit.edge.imaging.tables import tables_of
from stroke_eit.edge.scans.disc import measure
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.system.pairing import Address
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.web.app import serving
from stroke_eit.firmware_interface.emulators import Emulator
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.simulation.nights.demo import mean_bleed, mean_sleeper, sample_pattern
from stroke_eit.training.simulation.nights.night import AMPERES
from tests.firmware_interface.waiting import until

SOAK = bool(os.environ.get("STROKE_EIT_SOAK"))
LOOPBACK = Address("127.0.0.1", 0)


@cache
def case(expected):
    """The frames of the tank model's sample with that verdict."""
    samples = load_bundle("tank").samples
    return next(sample.frames for sample in samples if sample.expected == expected and not sample.reference)


@cache
def heads():
    """The baseline and the later frames of each of the head model's samples that has both."""
    return [(sample.reference, sample.frames) for sample in load_bundle("head").samples if sample.reference]


def sudden_bleed(bundle):
    """A frame of the model's mean head, and one with a bleed of 30 mL on the left. Nothing else changes."""
    tables, pattern = tables_of(bundle), sample_pattern(bundle)
    healthy, (change,) = mean_sleeper(tables, pattern).resistance, mean_bleed(tables, pattern, 0).changes
    return [[Frame(pattern, AMPERES * measure(pattern, z), AMPERES)] for z in (healthy, healthy + change)]


@dataclass
class Rig:
    daemon: Daemon
    emulator: Emulator
    results: list = field(default_factory=list)
    url: str = ""
    restart: object = None

    def next_result(self, activity=None):
        if activity:
            self.daemon.begin("idle")
        seen = len(self.results)
        if activity:
            self.daemon.begin(activity)
        until(lambda: len(self.results) > seen)
        return self.results[seen]

    def scan(self, frames):
        self.daemon.begin("idle")
        self.emulator.play(frames)
        return self.next_result("scan")

    def take_baseline(self, frames):
        self.daemon.begin("idle")
        self.emulator.play(frames)
        return self.next_result("baseline")

    def alarm(self, cause):
        until(lambda: (alarm := self.daemon.latch.alarm) and alarm.cause == cause)
        return self.daemon.latch.alarm

    def raise_bleed(self):
        """Puts metal into a tank that is being monitored."""
        self.take_baseline(case("none"))
        self.emulator.play(case("bleed"))
        return self.alarm("bleed")


@contextmanager
def running(daemon):
    with ThreadPoolExecutor(1) as thread:
        work = thread.submit(daemon.run, attended=True)
        try:
            yield daemon
        finally:
            daemon.stopping.set()
            work.result()


def idle_daemon(port, model="tank", window=None, subject="unstated", timeout_seconds=60, **profile):
    exam = OpenExam.first(home(), model, "onnxruntime", subject)
    return Daemon(
        exam, Profile(port=str(port), subject=subject, timeout_seconds=timeout_seconds, **profile), window
    )


@contextmanager
def rig(frames, web=False, profile=None, fresh_seconds=60, model="tank", window=None, **emulation):
    """Its patience is long, so that a busy machine does not pass for a front end that has stopped."""
    with ExitStack() as stack:
        stack.enter_context(patch("stroke_eit.edge.daemon.intake.FRESH_SECONDS", fresh_seconds))
        emulation = {"rate": 40 if web else 100} | emulation
        emulator = stack.enter_context(Emulator(frames, link=home() / "port", **emulation))
        made, one_run = Rig(None, emulator), stack.enter_context(ExitStack())

        def restart(meanwhile=lambda: None):
            one_run.close()
            meanwhile()
            made.daemon = idle_daemon(emulator.port, model, window, **profile or {})
            made.daemon.report = made.results.append
            made.daemon.take_over("always")
            one_run.enter_context(running(made.daemon))
            if web:
                address = Address.parse(made.url) if made.url else LOOPBACK
                made.url = one_run.enter_context(serving(made.daemon, address)).url

        made.restart = restart
        restart()
        yield made


@contextmanager
def process(*arguments, **options):
    command = [sys.executable, "-m", "stroke_eit", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's children would ignore it
    with subprocess.Popen(command, **pipes | options) as child:
        try:
            yield child
        finally:
            child.kill()


def serve(port, *arguments, **options):
    return process("serve", "--port", port, "--model", "tank", "--json", *arguments, **options)


def next_line(child):
    line = child.stdout.readline()
    assert line, child.stderr.read()
    return json.loads(line)


def page_url(child):
    return next(line for line in child.stderr if line.startswith("The page")).split()[-1].rstrip("/")


def recordings():
    return sorted(home().glob("exams/*/*.seit"))


def stored(exam=1):
    """That exam's folder."""
    with Store(home()) as store:
        return store.folder(exam)


def stored_exams():
    with Store(home()) as store:
        return store.exams()


def kinds(exam=1):
    """Its events, each with its cause if it has one."""
    return [" ".join(filter(None, [event.event, event.cause])) for event in stored(exam).events]
