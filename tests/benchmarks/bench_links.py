"""Frames through a driver from its emulator, and answers through the API."""

from http.server import BaseHTTPRequestHandler, HTTPServer
from statistics import median
from threading import Thread
from time import perf_counter
from unittest.mock import patch

import httpx
import periphery

from stroke_eit.firmware_interface.drivers import open_driver
from stroke_eit.firmware_interface.emulators import Emulator
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from tests.benchmarks.bench_daemon import daemon
from tests.benchmarks.timing import Result
from tests.edge.daemon.rig import next_line, page_url
from tests.firmware_interface.emulators.spi import SpiPeripheral
from tests.tanks import METAL, tank

SECONDS_A_BYTE = {"uart": 10 / 921_600, "spi": 8 / 4_000_000}


def run():
    for driver in SECONDS_A_BYTE:
        for electrodes in 16, 32:
            yield link(driver, electrodes)
    yield from api()


def link(driver, electrodes, count=300):
    """By the wall clock. The emulated link has no speed limit, so the baseline is what a real one adds."""
    frames = tank(METAL, pattern=Pattern.skip(electrodes))
    with (
        Emulator(frames, rate=1e6, snr_db=None) as emulator,
        patch.object(periphery, "SPI", lambda path, *_: SpiPeripheral(path)),
        open_driver(Profile(driver=driver, port=emulator.port)) as front_end,
    ):
        front_end.start()
        while not front_end.receive(1):
            pass
        start, received = perf_counter(), 0
        while received < count:
            received += len(front_end.receive(1))
        seconds = (perf_counter() - start) / received
    wire = 4 * frames[0].pattern.channels * SECONDS_A_BYTE[driver]
    return Result(f"a frame of {electrodes} electrodes by {driver}", seconds, "its time on the wire", wire)


class Empty(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.send_response_only(204)
        self.end_headers()


def latency(url):
    with httpx.Client() as client:
        return median(client.get(url).raise_for_status().elapsed.total_seconds() for _ in range(50))


def api():
    with HTTPServer(("127.0.0.1", 0), Empty) as server:
        Thread(target=server.handle_request, daemon=True).start()
        floor = latency(f"http://127.0.0.1:{server.server_port}")
    with Emulator(tank(METAL)) as emulator, daemon(emulator, "--http", "0") as child:
        url = page_url(child)
        next_line(child)
        for path in "api/status", "api/picture.svg", "api/trend.svg", "api/exams", "metrics":
            yield Result(f"GET /{path}", latency(f"{url}/{path}"), "an empty reply from http.server", floor)
