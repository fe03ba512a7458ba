"""Runs an emulated front end on a pseudo-terminal, at a real frame rate."""

from __future__ import annotations

import os
import tty
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from select import POLLIN, POLLOUT, poll
from threading import Event, Lock, Thread
from time import monotonic
from typing import Self

import numpy as np

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.emulators.firmware import Firmware
from stroke_eit.firmware_interface.emulators.wire import WireFirmware
from stroke_eit.firmware_interface.frame import Frame

IDLE_SECONDS = 0.05
MAX_BACKLOG = 1 << 20


class Emulator:
    """Streams `frames` on `port`, `rate` a second, whenever a host asks. Hosts may come and go.

    Without a `rate`, a frame takes as long as the firmware's own sweep.
    Each frame gets fresh seeded noise `snr_db` below its rms, or none for None. The frames repeat if
    `loop`; otherwise they are not kept, and the port falls silent after the last. `tamper` changes
    the bytes on their way out. A host that does not read delays frames, and loses none. `link` is made a
    symbolic link to the port, so that its name outlasts `unplug` and `plug`.
    """

    def __init__(
        self,
        frames: Iterable[Frame],
        *,
        rate: float | None = None,
        snr_db: float | None = 80.0,
        seed: int = 0,
        loop: bool = True,
        firmware: Firmware | None = None,
        tamper: Callable[[bytes], bytes] = bytes,
        link: Path | None = None,
    ) -> None:
        self.firmware = firmware or WireFirmware()
        self.sent = 0
        self._rate, self._snr_db, self._loop, self._tamper = rate, snr_db, loop, tamper
        self._random, self._lock, self._unplugged = np.random.default_rng(seed), Lock(), Event()
        self._link = link
        self._failure: Exception | None = None
        self.play(frames)
        self.plug()

    @property
    def driving(self) -> bool:
        """Whether current flows."""
        return self.firmware.driving

    def play(self, frames: Iterable[Frame]) -> None:
        """Measure these frames from now on."""
        remaining = cycle(frames) if self._loop else iter(frames)
        if (first := next(remaining, None)) is None:
            raise InputError("there are no frames to stream")
        with self._lock:
            self._subject: Frame | None = first
            self._remaining: Iterator[Frame] = remaining

    def plug(self) -> None:
        """Open a new pseudo-terminal. With a `link`, its path is the same as before."""
        # Holding the host's end open too keeps the port alive between hosts.
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.port = str(self._link or os.ttyname(self._theirs))
        if self._link:
            self._link.symlink_to(os.ttyname(self._theirs))
        self._unplugged.clear()
        self._thread = Thread(target=self._run, name="emulator", daemon=True)
        self._thread.start()

    def unplug(self) -> None:
        """Pull the cable: the port vanishes, with whatever it had not yet delivered."""
        if not self._unplugged.is_set():
            self._unplugged.set()
            self._thread.join()
            if self._link:
                self._link.unlink()
            os.close(self._ours)
            os.close(self._theirs)

    def wait(self) -> None:
        """Block until the emulator is unplugged, or raise the error that stopped it."""
        self._thread.join()
        if self._failure:
            raise self._failure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        self.unplug()
        if kind is None:
            self.wait()

    def _run(self) -> None:
        try:
            self._serve()
        except Exception as error:
            self._failure = error

    def _serve(self) -> None:
        backlog, due, port = bytearray(), 0.0, poll()
        while not self._unplugged.is_set():
            driving = self.firmware.driving
            ready = driving and self._subject is not None and not backlog
            port.register(self._ours, POLLIN | (POLLOUT if backlog else 0))
            events = port.poll(
                1e3 * (min(max(due - monotonic(), 0), IDLE_SECONDS) if ready else IDLE_SECONDS)
            )
            heard = os.read(self._ours, 4096) if events and events[0][1] & POLLIN else b""
            with self._lock:
                if self._subject is not None:
                    reply = self.firmware.hear(heard, self._subject)
                    now, period = monotonic(), 1 / self._rate if self._rate else self.firmware.frame_seconds
                    if not driving and not self._rate:
                        due = now + period
                    if ready and self.firmware.driving and now >= due:
                        due = max(due, now - period) + period
                        reply += self.firmware.measure(self._noisy(self._subject))
                        self._subject, self.sent = next(self._remaining, None), self.sent + 1
                    if reply and len(backlog) < MAX_BACKLOG:
                        backlog += self._tamper(reply)
            if backlog:
                with suppress(BlockingIOError):
                    del backlog[: os.write(self._ours, backlog)]

    def _noisy(self, frame: Frame) -> Frame:
        if self._snr_db is None:
            return frame
        volts = frame.volts
        noise = self._random.standard_normal(len(volts))
        if np.iscomplexobj(volts):
            noise = (noise + 1j * self._random.standard_normal(len(volts))) / np.sqrt(2)
        measured = volts[np.isfinite(volts)]
        rms = np.linalg.norm(measured) / np.sqrt(max(len(measured), 1))
        return frame.with_volts(volts + noise * rms * 10 ** (-self._snr_db / 20), frame.seconds)
