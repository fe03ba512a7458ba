"""A real daemon on a real pseudo-terminal, in this process or in its own."""

import json
import os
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
from stroke_eit.edge.system.pairing import Address
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.web.app import serving
from stroke_eit.firmware_interface.emulators import Emulator
from stroke_eit.firmware_interface.profile import Profile
from tests.firmware_interface.waiting import until

SOAK = bool(os.environ.get("STROKE_EIT_SOAK"))
LOOPBACK = Address("127.0.0.1", 0)


@cache
def case(expected):
    """The frames of the tank model's sample with that verdict."""
    samples = load_bundle("tank").samples
    return next(sample.frames for sample in samples if sample.expected == expected and not sample.reference)


@dataclass
class Rig:
    daemon: Daemon
    emulator: Emulator
    readings: list = field(default_factory=list)
    url: str = ""

    def next_reading(self, activity=None):
        if activity:
            self.daemon.begin("idle")
        seen = len(self.readings)
        if activity:
            self.daemon.begin(activity)
        until(lambda: len(self.readings) > seen)
        return self.readings[seen]

    def scan(self, frames):
        self.daemon.begin("idle")
        self.emulator.play(frames)
        return self.next_reading("scan")

    def take_baseline(self, frames):
        self.daemon.begin("idle")
        self.emulator.play(frames)
        return self.next_reading("baseline")


@contextmanager
def running(daemon):
    with ThreadPoolExecutor(1) as thread:
        work = thread.submit(daemon.run, attended=True)
        try:
            yield daemon
        finally:
            daemon.stopping.set()
            work.result()


def idle_daemon(port, subject="unstated", timeout_seconds=60, **profile):
    exam = OpenExam.first(home(), "tank", "onnxruntime", subject)
    return Daemon(exam, Profile(port=str(port), subject=subject, timeout_seconds=timeout_seconds, **profile))


@contextmanager
def rig(frames, web=False, profile=None, fresh_seconds=60, **emulation):
    """Its patience is long, so that a busy machine does not pass for a front end that has stopped."""
    with ExitStack() as stack:
        stack.enter_context(patch("stroke_eit.edge.daemon.intake.FRESH_SECONDS", fresh_seconds))
        emulator = stack.enter_context(Emulator(frames, link=home() / "port", **{"rate": 100} | emulation))
        made = Rig(idle_daemon(emulator.port, **profile or {}), emulator)
        made.daemon.report = made.readings.append
        stack.enter_context(running(made.daemon))
        if web:
            made.url = stack.enter_context(serving(made.daemon, LOOPBACK)).url
        yield made


@contextmanager
def process(*arguments, **options):
    command = [sys.executable, "-m", "stroke_eit", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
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
