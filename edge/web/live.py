"""The API of the exam in progress. Each docstring is part of the OpenAPI document."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Annotated

import msgspec
from starlette.responses import Response, StreamingResponse

from stroke_eit.edge.daemon.service import Daemon
from stroke_eit.edge.daemon.status import Status
from stroke_eit.edge.drawing import Look, look, svg
from stroke_eit.edge.imaging.picture import Picture
from stroke_eit.edge.reports.chart import chart
from stroke_eit.edge.store.records import Code, Note
from stroke_eit.edge.verdicts.verdict import Side
from stroke_eit.edge.web.endpoint import SVG, Endpoint, NoPicture, Pixels, json_response
from stroke_eit.errors import InputError

EVENT_SECONDS, HEARTBEAT_EVENTS = 0.1, 10


class NewExam(msgspec.Struct, forbid_unknown_fields=True):
    note: Note = ""
    weak_side: Side | None = None
    code: Code = ""


class WeakSide(msgspec.Struct, forbid_unknown_fields=True):
    weak_side: Side | None


class Mark(msgspec.Struct, forbid_unknown_fields=True):
    text: Annotated[str, msgspec.Meta(max_length=200)] = ""


class Time(msgspec.Struct, forbid_unknown_fields=True):
    unix_seconds: Annotated[float, msgspec.Meta(ge=1e9, le=1e10)]
    utc_offset_minutes: Annotated[int, msgspec.Meta(ge=-900, le=900)]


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
            Endpoint("POST", "/api/same-subject", self.same_subject),
            Endpoint("POST", "/api/marks", self.mark),
            Endpoint("PUT", "/api/weak-side", self.weak_side),
            Endpoint("PUT", "/api/clock", self.clock),
            Endpoint("GET", "/api/slices.svg", self.slices, SVG),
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

    def contacts(self, exam_key: str = "") -> Status:
        """Check each electrode's contact, for up to three minutes."""
        return self._command(exam_key, self.daemon.begin, "contacts")

    def scan(self, exam_key: str = "") -> Status:
        """Give one verdict, against the exam's baseline if it has one; then go on checking contacts."""
        return self._command(exam_key, self.daemon.begin, "scan")

    def baseline(self, exam_key: str = "") -> Status:
        """Take a baseline, and then monitor against it. If it is refused, monitoring stays on the old one."""
        return self._command(exam_key, self.daemon.begin, "baseline")

    def monitor(self, exam_key: str = "") -> Status:
        """Monitor, from where the exam's monitoring left off, and give a verdict for every window."""
        return self._command(exam_key, self.daemon.begin, "monitor")

    def stop(self, exam_key: str = "") -> Status:
        """Switch the current off."""
        return self._command(exam_key, self.daemon.begin, "idle")

    def acknowledge(self, number: int) -> Status:
        """Clear the alarm of that number, and earlier ones that are no more urgent. A newer alarm stays."""
        return self._command("", self.daemon.acknowledge, number)

    def new_exam(self, body: NewExam, exam_key: str = "") -> Status:
        """Switch the current off and start an exam with no frames or baseline. Refused during an alarm."""
        return self._command(exam_key, self.daemon.new_exam, body.note, body.weak_side, body.code)

    def same_subject(self, exam_key: str = "") -> Status:
        """Confirm that the electrodes are still on this exam's subject, after `unconfirmed` became true."""
        return self._command(exam_key, self.daemon.confirm_subject)

    def mark(self, body: Mark, exam_key: str = "") -> Status:
        """Note among the exam's events that something happened now."""
        return self._command(exam_key, self.daemon.mark, body.text)

    def weak_side(self, body: WeakSide, exam_key: str = "") -> Status:
        """Correct the weak side of the body. A scan whose verdict is current is judged again."""
        return self._command(exam_key, self.daemon.correct_weak_side, body.weak_side)

    def clock(self, body: Time) -> Status:
        """Give the time and the zone, for the open exam and for later ones until the daemon stops."""
        return self._command("", self.daemon.set_clock, body.unix_seconds, body.utc_offset_minutes)

    def head(self) -> Response:
        """The outline of the head, with no picture in it."""
        return Response(svg.head(), media_type=SVG)

    def picture(self) -> Response:
        """The back-projected picture of the current verdict; 404 while there is none."""
        return self._drawing(svg.head)

    def profiles(self) -> Response:
        """The VHED profiles of the current verdict, across and along the head; 404 while there is none."""
        return self._drawing(svg.profiles)

    def slices(self) -> Response:
        """Three slices through the change that the monitor sees in a head; 404 while there is none."""
        if picture := self.daemon.exam.watch.slices():
            return Response(svg.slices(picture), media_type=SVG)
        raise NoPicture("the monitor has no picture")

    def trend(self, width: Pixels = 360, height: Pixels = 170) -> Response:
        """The volume of each finding against the time of day, since the start of the exam."""
        exam = self.daemon.exam
        details, points, events = (
            exam.recorder.details,
            list(exam.recorder.points),
            list(exam.recorder.events),
        )
        return Response(chart(details, points, events, exam.timeline.now(), (width, height)), media_type=SVG)

    def _command(self, exam_key: str, command: Callable[..., None], *arguments: object) -> Status:
        """A client that names the exam that it has in view never acts on another."""
        with self.daemon.lock:
            if exam_key and exam_key != self.daemon.exam.key:
                raise InputError("another exam has been opened meanwhile, so nothing was done")
            command(*arguments)
            return self.daemon.status()

    def _drawing(self, draw: Callable[[Picture, Look], str]) -> Response:
        result = self.daemon.result
        if not result or not result.picture:
            raise NoPicture("no verdict with a picture is current")
        return Response(draw(result.picture, look(result.verdict, result.classifier.bundle)), media_type=SVG)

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
