"""The API of stored exams. Each request opens the store for itself, so none holds up the daemon."""

from collections.abc import Iterator
from itertools import islice
from threading import Lock
from typing import Annotated, Literal

import msgspec
from starlette.responses import HTMLResponse, Response, StreamingResponse

from stroke_eit.edge.daemon.service import Daemon
from stroke_eit.edge.monitoring.trend import Point
from stroke_eit.edge.reports.chart import GAP_SECONDS, chart
from stroke_eit.edge.reports.exports import FORMATS
from stroke_eit.edge.reports.findings import Episode, findings
from stroke_eit.edge.reports.pictures import Pictures
from stroke_eit.edge.reports.report import report
from stroke_eit.edge.store.index import LAST_ID, Store
from stroke_eit.edge.store.records import Code, Entry, Event, Exam, Note
from stroke_eit.edge.store.replay import Replay, agree
from stroke_eit.edge.verdicts.verdict import Verdict
from stroke_eit.edge.verdicts.wording import Wording, wording
from stroke_eit.edge.web.endpoint import SVG, Endpoint, NoPicture, Pixels, ShuttingDown
from stroke_eit.errors import InputError

Limit = Annotated[int, msgspec.Meta(ge=1, le=1000)]
ExamId = Annotated[int, msgspec.Meta(ge=1, le=LAST_ID)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e10)]
Search = Annotated[str, msgspec.Meta(max_length=200)]


class WordedEntry(msgspec.Struct):
    entry: Entry
    wording: Wording


class ExamDetail(msgspec.Struct):
    exam: Exam
    findings: list[Episode]
    events: list[Event]
    """In the order of time, and without the estimates, which are in the trend."""
    monitored: bool
    latest: list[WordedEntry]


class Moment(msgspec.Struct):
    latest: WordedEntry | None
    """The last verdict until then."""
    point: Point | None
    """What the monitor knew, if it was running."""


class Edit(msgspec.Struct, forbid_unknown_fields=True):
    note: Note | None = None
    code: Code | None = None
    replaces: Note | None = None
    """The note that the editor began from. If it has changed since, the edit is refused."""


class Replayed(msgspec.Struct):
    verdicts: int = 0
    agreeing: int = 0
    same_model: bool = True
    last: Verdict | None = None
    wording: Wording | None = None


class ArchiveApi:
    def __init__(self, daemon: Daemon) -> None:
        self.daemon, self.home = daemon, daemon.home
        self._replaying = Lock()
        self.endpoints = [
            Endpoint("GET", "/api/exams", self.exams),
            Endpoint("POST", "/api/index/rebuild", self.rebuild),
            Endpoint("GET", "/api/exams/{exam}", self.exam),
            Endpoint("PATCH", "/api/exams/{exam}", self.edit),
            Endpoint("DELETE", "/api/exams/{exam}", self.delete),
            Endpoint("GET", "/api/exams/{exam}/moment", self.moment),
            Endpoint("GET", "/api/exams/{exam}/picture.svg", self.stored_picture, SVG),
            Endpoint("GET", "/api/exams/{exam}/trend.svg", self.stored_trend, SVG),
            Endpoint("POST", "/api/exams/{exam}/replay", self.replay),
            Endpoint("GET", "/api/exams/{exam}/export.{format}", self.export, "*/*"),
        ]

    def exams(self, before: ExamId = LAST_ID, limit: Limit = 50, search: Search = "") -> list[Exam]:
        """Stored exams, newest first. For the next page, pass the last one's id as `before`. Each word of
        `search` must be in the exam's number, code, note or date."""
        with Store(self.home) as store:
            return store.exams(before, limit, search)

    def rebuild(self) -> None:
        """Make the index again from the exams' folders."""
        with Store(self.home) as store:
            store.rebuild()

    def exam(self, exam: ExamId, limit: Limit = 20) -> ExamDetail:
        """An exam with its findings, its events, and its latest verdicts, newest first."""
        with Store(self.home) as store:
            folder = store.folder(exam)
            events = list(folder.events)
            return ExamDetail(
                store.exam(exam),
                findings(events),
                sorted((each for each in events if each.event != "estimate"), key=lambda each: each.seconds),
                bool(folder.trend.latest(1)),
                list(map(_worded, folder.entries.latest(limit))),
            )

    def edit(self, exam: ExamId, body: Edit) -> Exam:
        """Replace an exam's note, or its subject's code."""
        return self.daemon.edit(exam, body.note, body.code, body.replaces)

    def delete(self, exam: ExamId) -> None:
        """Delete an exam and its frames, for good. Refused for the exam in progress."""
        with Store(self.home) as store:
            store.delete(exam)

    def moment(self, exam: ExamId, seconds: Seconds = 0.0) -> Moment:
        """The verdict and the monitor's estimate so many seconds into an exam."""
        with Store(self.home) as store:
            folder = store.folder(exam)
            entry, point = folder.entries.at(seconds), folder.trend.at(seconds)
        running = entry and entry.kind == "monitor" and point and abs(seconds - point.seconds) <= GAP_SECONDS
        return Moment(_worded(entry) if entry else None, point if running else None)

    def stored_picture(self, exam: ExamId, seconds: Seconds = 0.0) -> Response:
        """The picture of that moment; 404 if it has none."""
        with Store(self.home) as store:
            if picture := Pictures(store, store.exam(exam), self.daemon.exam.classifier).at(seconds):
                return Response(picture, media_type=SVG)
        raise NoPicture("that moment has no picture")

    def stored_trend(self, exam: ExamId, width: Pixels = 360, height: Pixels = 170) -> Response:
        """The volume of each finding against the time of day, up to the exam's last verdict."""
        with Store(self.home) as store:
            found, folder = store.exam(exam), store.folder(exam)
            drawn = chart(found, list(folder.trend), list(folder.events), found.seconds, (width, height))
        return Response(drawn, media_type=SVG)

    def replay(self, exam: ExamId) -> Replayed:
        """Classify the stored frames again, and count the verdicts that come out the same. One at a time."""
        if not self._replaying.acquire(blocking=False):
            raise InputError("another replay is running: try again when it ends")
        try:
            with Store(self.home) as store:
                replay = Replay(store, store.exam(exam), loaded=self.daemon.exam.classifier)
                result = Replayed(same_model=replay.same_model)
                for entry, verdict in replay.verdicts():
                    self._go_on()
                    result.verdicts += 1
                    result.agreeing += agree(entry.verdict, verdict)
                    result.last, result.wording = verdict, wording(verdict)
                return result
        finally:
            self._replaying.release()

    def export(self, exam: ExamId, format: Literal["csv", "json", "html"]) -> Response:
        """Every verdict and event of an exam as CSV or JSON, or its printable report as HTML."""
        headers = {"content-disposition": f'attachment; filename="exam-{exam}.{format}"'}
        with Store(self.home) as store:
            found = store.exam(exam)
            if format == "html":
                headers = {"content-disposition": f'inline; filename="exam-{exam}.html"'}
                return HTMLResponse(report(store, found, self.daemon.exam.classifier), headers=headers)

        def pieces() -> Iterator[str]:
            """An error breaks the connection off, so that no client takes a part for the whole."""
            with Store(self.home) as store:
                rows = FORMATS[format].write(store, found)
                while piece := "".join(islice(rows, 256)):  # each piece costs a trip between threads
                    self._go_on()
                    yield piece

        return StreamingResponse(pieces(), headers=headers, media_type=FORMATS[format].media_type)

    def _go_on(self) -> None:
        if self.daemon.stopping.is_set():
            raise ShuttingDown("the daemon is shutting down")


def _worded(entry: Entry) -> WordedEntry:
    return WordedEntry(entry, wording(entry.verdict))
