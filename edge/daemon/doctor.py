"""Checks of all that the daemon needs. Each describes what it found, or raises what to change."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
from numba.core.dispatcher import Dispatcher
from serial.tools.list_ports import comports

from stroke_eit.edge.daemon.indicator import Indicator
from stroke_eit.edge.daemon.warm_up import warm_up
from stroke_eit.edge.daemon.windows import CONTACT_FRAMES
from stroke_eit.edge.store.faults import faults
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.recorder import RESERVE_BYTES
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier, self_test
from stroke_eit.edge.vhed import solver
from stroke_eit.errors import InputError, StrokeEitError
from stroke_eit.firmware_interface.drivers import open_driver
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Profile, load_profile


class Finding(msgspec.Struct):
    check: str
    state: Literal["ok", "failed", "skipped"]
    detail: str


class Skipped(Exception):
    pass


class Doctor:
    def __init__(self, home: Path, profile: Path | None, port: str | None, model: str, runtime: str) -> None:
        self._profile: Profile | None = None
        self._classifier: Classifier | None = None
        self._frames: list[Frame] = []
        self._checks: dict[str, Callable[[], str]] = {
            "profile": partial(self._check_profile, profile, port),
            "model": partial(self._check_model, model, runtime),
            "cache": _check_cache,
            "store": partial(_check_store, home),
            "gpio": self._check_gpio,
            "port": self._check_port,
            "signal": self._check_signal,
        }

    def findings(self) -> Iterator[Finding]:
        for name, check in self._checks.items():
            try:
                yield Finding(name, "ok", check())
            except Skipped as reason:
                yield Finding(name, "skipped", str(reason))
            except StrokeEitError as error:
                yield Finding(name, "failed", str(error))

    def _check_profile(self, path: Path | None, port: str | None) -> str:
        profile = load_profile(path) if path else Profile()
        self._profile = msgspec.structs.replace(profile, port=port or profile.port)
        return f"{path or 'the defaults'}: driver {profile.driver}, subject {profile.subject}"

    def _check_model(self, model: str, runtime: str) -> str:
        bundle = load_bundle(model)
        self._classifier = Classifier(bundle, runtime, (self._profile or Profile()).subject)
        self_test(bundle, runtime)
        warm_up(Classifier(bundle, runtime))
        return f"{bundle.manifest.name} ({bundle.digest[:12]}) passes its self-test on {runtime}"

    def _check_gpio(self) -> str:
        if not self._profile or self._profile.gpio.led is self._profile.gpio.buzzer is None:
            raise Skipped("no LED or buzzer is set")
        indicator = Indicator(self._profile.gpio)
        indicator.close()
        if indicator.fault:
            raise InputError(indicator.fault)
        return f"the lines of {indicator.chip} can be driven"

    def _check_port(self) -> str:
        if not self._profile or not self._profile.port:
            ports = ", ".join(sorted(port.device for port in comports())) or "none"
            raise Skipped(f"name one with --port or in the profile; serial ports here: {ports}")
        head_model = self._classifier is not None and self._classifier.bundle.manifest.purpose == "head"
        with open_driver(self._profile, head_model=head_model) as driver:
            driver.start()
            while len(self._frames) < min(CONTACT_FRAMES, driver.window):  # it gives up on a silent port
                self._frames += driver.receive(1)
        frame = self._frames[-1]
        size = f"{frame.pattern.electrodes} electrodes and {frame.pattern.channels} channels"
        return f"{self._profile.port} sends {'emulated ' * frame.emulated}frames of {size}"

    def _check_signal(self) -> str:
        if not self._classifier or not self._frames:
            raise Skipped("it needs a model and frames")
        verdict = self._classifier.classify(self._frames)
        if verdict.verdict == "bad_signal":
            raise InputError(verdict.reason)
        if faulty := [each for each in self._classifier.contacts(self._frames) if each.state != "good"]:
            raise InputError(", ".join(f"electrode {each.number} is {each.state}" for each in faulty))
        return "every electrode has good contact"


def _check_cache() -> str:
    """After the model's self-test, which has loaded or compiled the kernels."""
    kernels = [each.stats for each in vars(solver).values() if isinstance(each, Dispatcher)]
    folder = str(kernels[0].cache_path)
    if any(each.cache_hits for each in kernels) and not any(each.cache_misses for each in kernels):
        return f"{folder} is warm"
    if not os.access(folder, os.W_OK):
        raise InputError("every start compiles anew: point NUMBA_CACHE_DIR at a folder that can be written")
    return f"{folder} was cold, and can be written"


def _check_store(home: Path) -> str:
    with Store(home) as store, faults(store.path):
        free, folder = shutil.disk_usage(store.path).free, store.path
        if not os.access(folder, os.W_OK):
            raise InputError(f"{folder} cannot be written: change its owner, or set STROKE_EIT_HOME")
        if folder.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            raise InputError(f"other users can open {folder}: run chmod 700 on it")
        if free < RESERVE_BYTES:
            raise InputError(f"the disk of {folder} is full: export and delete exams")
        return f"{folder} holds {len(store.exams())} exams, with {free / 1e9:.1f} GB free"
