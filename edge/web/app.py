"""The page and its API, served from a thread beside the daemon."""

import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from stroke_eit.edge.daemon.demo import DemoCases
from stroke_eit.edge.daemon.service import Daemon
from stroke_eit.edge.store.faults import StoreError
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.system.pairing import Address, device_secret
from stroke_eit.edge.web.archive import ArchiveApi
from stroke_eit.edge.web.endpoint import Endpoint, json_response, openapi
from stroke_eit.edge.web.guard import Guard
from stroke_eit.edge.web.live import LiveApi
from stroke_eit.errors import InputError, StrokeEitError

MAX_CONNECTIONS = 200
INDEX_SECONDS = 60.0


class Choice(msgspec.Struct, forbid_unknown_fields=True):
    case: str


class CaseList(msgspec.Struct):
    cases: list[str]
    case: str | None


class DemoApi:
    def __init__(self, demo_cases: DemoCases | None) -> None:
        self.demo_cases = demo_cases
        self.endpoints = [Endpoint("GET", "/api/demo", self.cases), Endpoint("PUT", "/api/demo", self.play)]

    def cases(self) -> CaseList:
        """The cases that the emulator of `demo --keep` can play; none under `serve`."""
        return (
            CaseList(self.demo_cases.cases, self.demo_cases.case) if self.demo_cases else CaseList([], None)
        )

    def play(self, body: Choice) -> CaseList:
        """Have the emulator play one of those cases."""
        if not self.demo_cases or body.case not in self.demo_cases.cases:
            raise InputError(f"there is no case {body.case!r}")
        self.demo_cases.play(body.case)
        return self.cases()


def application(daemon: Daemon, address: Address, demo_cases: DemoCases | None = None) -> ASGIApp:
    endpoints = LiveApi(daemon).endpoints + ArchiveApi(daemon).endpoints + DemoApi(demo_cases).endpoints
    routes = [
        *(endpoint.route for endpoint in endpoints),
        Route("/api/openapi.json", lambda _: json_response(openapi(endpoints))),
        Mount("/", StaticFiles(packages=[("stroke_eit.edge.web", "static")], html=True)),
    ]
    return Guard(Starlette(routes=routes), address, None if address.loopback else device_secret(daemon.home))


@contextmanager
def serving(daemon: Daemon, address: Address, demo_cases: DemoCases | None = None) -> Iterator[Address]:
    """Yields the address in use, in which a port of 0 has become a real one."""
    config = uvicorn.Config(
        application(daemon, address, demo_cases),
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    sys.setswitchinterval(0.001)  # the longest that a request can keep the daemon from the interpreter

    def worth_logging(record: logging.LogRecord) -> bool:
        """A download that had to be broken off is no bug, and neither is one that shutdown ends."""
        if record.exc_info and isinstance(error := record.exc_info[1], StrokeEitError):
            record.msg, record.args, record.exc_info = "a download was broken off: %s", (error,), None
        return not daemon.stopping.is_set()

    logging.getLogger("uvicorn.error").filters = [worth_logging]
    with _listener(address) as listener:
        daemon.operated = True
        server = uvicorn.Server(config)
        thread = Thread(target=server.run, args=[[listener]], name="web", daemon=True)
        thread.start()
        Thread(target=_keep_index, args=[daemon], name="index", daemon=True).start()
        try:
            yield address._replace(port=listener.getsockname()[1])
        finally:
            daemon.stopping.set()
            server.should_exit = True
            thread.join(3)


def _keep_index(daemon: Daemon) -> None:
    """A little at a time, so that a day's verdicts are not all counted when someone opens the exam."""
    while not daemon.stopping.wait(INDEX_SECONDS):
        with suppress(StoreError), Store(daemon.home) as store:  # whoever lists the exams is told
            store.listing.catch_up()


def _listener(address: Address) -> socket.socket:
    try:
        listener = socket.create_server(
            address, family=socket.AF_INET6 if ":" in address.host else socket.AF_INET
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise InputError(f"cannot listen on {address.host}:{address.port}: {cause}; change --http") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each reply waits 40 ms for an ACK
    return listener
