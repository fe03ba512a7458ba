"""The picture, and what open pages cost the verdict."""

import asyncio
import os
from multiprocessing import get_context
from statistics import median
from time import perf_counter

import numpy as np

from stroke_eit.edge.daemon.intake import WINDOW
from stroke_eit.edge.drawing import svg
from stroke_eit.edge.imaging.picture import AXIS, PHI, TAU, K, picture
from stroke_eit.edge.imaging.picture import WINDOW as WEIGHTS
from stroke_eit.edge.system.pairing import Address
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.vhed import Solver
from stroke_eit.firmware_interface.emulators import Emulator, WireFirmware
from tests.benchmarks.bench_daemon import daemon
from tests.benchmarks.timing import Result, compare
from tests.edge.daemon.rig import case, next_line, page_url
from tests.tanks import METAL, tank

CLIENTS = 20


def run():
    yield drawing()
    yield latency()


def drawing():
    classifier, solver, seeds = Classifier(load_bundle("tank")), Solver(TAU, PHI), iter(range(10**6))
    z = AXIS + 1j * AXIS[:, None]

    def ours(frames):
        return svg.head(picture(classifier.dn_matrix(frames)))

    def direct(frames):
        spectrum = (
            solver.coefficients(classifier.dn_matrix(frames))[..., 0] / K.conj() * np.abs(TAU) * WEIGHTS
        )
        return (np.exp(2j * np.multiply.outer(z, K.ravel()).real) @ spectrum.ravel()).imag

    def frames():
        return tank(METAL, WINDOW, seed=next(seeds))

    return compare("frames to the page's picture", ours, "the sum taken at each pixel", direct, frames)


class Stopwatch(WireFirmware):
    def __init__(self):
        super().__init__()
        self.sent = []

    def measure(self, subject):
        packet = super().measure(subject)
        self.sent.append(perf_counter())
        return packet


def latency():
    """Wall-clock time from a window's last frame leaving the emulator to its verdict being printed."""
    firmware, times, context = Stopwatch(), {0: [], CLIENTS: []}, get_context("spawn")
    with (
        Emulator(case("bleed"), rate=73, firmware=firmware) as emulator,
        daemon(emulator, "--http", "0") as child,
    ):
        address = Address.parse(page_url(child))
        for clients in [0, CLIENTS] * 3:
            ready = context.Event()
            pages = context.Process(target=open_pages, args=(address, clients, ready), daemon=True)
            pages.start()
            while not ready.is_set():
                next_line(child)
            for _ in range(40):
                number = next_line(child)["number"]
                times[clients].append(perf_counter() - firmware.sent[number * WINDOW - 1])
            assert pages.is_alive()
            pages.kill()
            pages.join()
    name = f"frame to verdict, with {CLIENTS} pages open"
    return Result(name, median(times[CLIENTS]), "with none", median(times[0]))


def open_pages(address, count, ready):
    """Each does what the monitoring view does: it follows the events, and fetches two drawings a second."""

    async def get(path):
        reader, writer = await asyncio.open_connection(*address)
        writer.write(f"GET /api/{path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n".encode())
        while await reader.read(1 << 16):
            pass
        writer.close()

    async def look(delay):
        await asyncio.sleep(delay)
        while True:
            await asyncio.gather(get("picture.svg"), get("trend.svg"), asyncio.sleep(1))

    async def settle():
        await asyncio.sleep(1)
        ready.set()
        await asyncio.Future()

    async def pages():
        await asyncio.gather(
            settle(), *(job for n in range(count) for job in (get("events"), look(n / count)))
        )

    os.setsid()  # phones have their own processors, so these must not spend the daemon's share of a busy one
    asyncio.run(pages())
