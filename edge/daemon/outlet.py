"""Standard output and error that never make the daemon wait."""

import io
import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from threading import Condition, Thread
from typing import Any

BACKLOG_BYTES = 2**20
DRAIN_SECONDS = 1.0


class Outlet(io.RawIOBase):
    """A thread writes to the descriptor. Past the backlog, the oldest writes are dropped whole."""

    def __init__(self, descriptor: int) -> None:
        self.fault = ""
        self.reader_left = False
        self._descriptor, self._changed = descriptor, Condition()
        self._queue: deque[bytes] = deque()
        self._bytes = 0
        Thread(target=self._run, name="outlet", daemon=True).start()

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def write(self, data: Any) -> int:
        with self._changed:
            self._queue.append(piece := bytes(data))
            self._bytes += len(piece)
            while self._bytes > BACKLOG_BYTES and self._queue:
                self._bytes -= len(self._queue.popleft())
                self.fault = "nobody reads it"
            self._changed.notify_all()
        return len(piece)

    def drain(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._bytes, DRAIN_SECONDS)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue)
                rest = piece = self._queue.popleft()
            fault = ""
            try:
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]
            except OSError as error:
                fault, self.reader_left = str(error.strerror), isinstance(error, BrokenPipeError)
            with self._changed:
                self._bytes -= len(piece)
                if fault or not self._bytes:
                    self.fault = fault
                self._changed.notify_all()


@contextmanager
def unblocked_output() -> Iterator[Outlet]:
    """Within the block, printing returns at once. Yields the outlet of standard output."""
    out, error = Outlet(1), Outlet(2)

    def text(outlet: Any, like: Any) -> io.TextIOWrapper:
        return io.TextIOWrapper(outlet, like and like.encoding, "backslashreplace", write_through=True)

    try:
        with redirect_stdout(text(out, sys.stdout)), redirect_stderr(text(error, sys.stderr)):
            yield out
    finally:
        out.drain()
        error.drain()
