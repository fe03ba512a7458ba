"""The API of the exam in progress. Each docstring is part of the OpenAPI document."""

import asyncio
from collections.abc import AsyncIterator, Callable

import msgspec
from starlette.responses import Response, StreamingResponse

from stroke_eit.edge.daemon.service import Daemon
from stroke_eit.edge.daemon.status import Activity, Status
from stroke_eit.edge.drawing import Look, look, svg
from stroke_eit.edge.imaging.picture import Picture
from stroke_eit.edge.store.records import Note
from stroke_eit.edge.verdicts.verdict import Side
from stroke_eit.edge.web.endpoint import Endpoint, json_response
from stroke_eit.edge.web.guard import refusal

SVG = "image/svg+xml"
EVENT_SECONDS, HEARTBEAT_EVENTS = 0.1, 10


class NewExam(msgspec.Struct, forbid_unknown_fields=True):
    note: Note = ""
    weak_side: Side | None = None


class LiveApi:
    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self._event = b""
        self._ticked = asyncio.Event()
        self._ticker: asyncio.Task[None] | None = None
        self._listeners = 0
        self.endpoints = [
            Endpoint("GET", "/api/status", self.status),
            Endpoint("GET", "/api/events", self.events, "text/event-stream"),
            Endpoint("GET", "/api/health", self.health),
            Endpoint("GET", "/metrics", self.metrics, "text/plain"),
            Endpoint("POST", "/api/contacts", self.contacts),
            Endpoint("POST", "/api/scan", self.scan),
            Endpoint("POST", "/api/baseline", self.baseline),
            Endpoint("POST", "/api/monitor", self.monitor),
            Endpoint("POST", "/api/stop", self.stop),
            Endpoint("POST", "/api/alarms/{number}/acknowledge", self.acknowledge),
            Endpoint("POST", "/api/exams", self.new_exam),
            Endpoint("GET", "/api/head.svg", self.head, SVG),
            Endpoint("GET", "/api/picture.svg", self.picture, SVG),
            Endpoint("GET", "/api/profiles.svg", self.profiles, SVG),
            Endpoint("GET", "/api/trend.svg", self.trend, SVG),
        ]

    def status(self) -> Status:
        """The current verdict, or null while there is none, and the state of the daemon."""
        return self.daemon.status()

    def events(self) -> Response:
        """Server-sent events, each a Status: up to ten a second as it changes, and at least one."""
        return StreamingResponse(self._events(), media_type="text/event-stream")

    def health(self) -> Response:
        """`{"ok": true, "problems": []}`, or status 503 with the problems."""
        problems = self.daemon.status().problems
        return json_response({"ok": not problems, "problems": problems}, 503 if problems else 200)

    def metrics(self) -> Response:
        """Counters and gauges for Prometheus."""
        from stroke_eit.edge.web.metrics import (
            exposition,  # most devices are never scraped, and keep the memory
        )

        return exposition(self.daemon.status())

    def contacts(self) -> Status:
        """Check each electrode's contact, for up to three minutes."""
        return self._begin("contacts")

    def scan(self) -> Status:
        """Give one verdict, against the exam's baseline if it has one; then go on checking contacts."""
        return self._begin("scan")

    def baseline(self) -> Status:
        """Take a baseline, and then monitor against it."""
        return self._begin("baseline")

    def monitor(self) -> Status:
        """Give a verdict for every window of frames, and raise alarms."""
        return self._begin("monitor")

    def stop(self) -> Status:
        """Switch the current off."""
        return self._begin("idle")

    def acknowledge(self, number: int) -> Status:
        """Clear the alarm of that number. A newer alarm stays."""
        self.daemon.acknowledge(number)
        return self.daemon.status()

    def new_exam(self, body: NewExam) -> Status:
        """Switch the current off and start an exam with no frames or baseline. Refused during an alarm."""
        self.daemon.new_exam(body.note, body.weak_side)
        return self.daemon.status()

    def head(self) -> Response:
        """The outline of the head, with no picture in it."""
        return Response(svg.head(), media_type=SVG)

    def picture(self) -> Response:
        """The back-projected picture of the current verdict; 404 while there is none."""
        return self._drawing(svg.head)

    def profiles(self) -> Response:
        """The VHED profiles of the current verdict, across and along the head; 404 while there is none."""
        return self._drawing(svg.profiles)

    def trend(self) -> Response:
        """The probabilities over time, since the start of the exam."""
        return Response(svg.trend(self.daemon.exam.trend.points), media_type=SVG)

    def _begin(self, activity: Activity) -> Status:
        self.daemon.begin(activity)
        return self.daemon.status()

    def _drawing(self, draw: Callable[[Picture, Look], str]) -> Response:
        reading = self.daemon.reading
        if not reading or not reading.picture:
            return refusal(404, "no verdict with a picture is current")
        return Response(
            draw(reading.picture, look(reading.verdict, reading.classifier.bundle)), media_type=SVG
        )

    async def _events(self) -> AsyncIterator[bytes]:
        """Nothing queues for a client: a slow one skips to the newest status."""
        self._listeners += 1
        try:
            if not self._ticker or self._ticker.done():
                self._ticker = asyncio.create_task(self._tick())
            yield b"retry: 1000\n" + self._encoded()
            while not self.daemon.stopping.is_set():
                await self._ticked.wait()
                yield self._event
        finally:
            self._listeners -= 1

    async def _tick(self) -> None:
        unsent = 0
        while self._listeners:
            await asyncio.sleep(EVENT_SECONDS)
            event, unsent = self._encoded(), unsent + 1
            if event != self._event or unsent >= HEARTBEAT_EVENTS or self.daemon.stopping.is_set():
                self._event, unsent = event, 0
                self._ticked.set()
                self._ticked.clear()

    def _encoded(self) -> bytes:
        return b"data: %b\n\n" % msgspec.json.encode(self.daemon.status())
