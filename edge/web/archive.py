"""The API of stored exams. Each request has its own connection, apart from the daemon's."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Annotated, Literal

import msgspec
from starlette.responses import Response, StreamingResponse

from stroke_eit.edge.reports.exports import FORMATS
from stroke_eit.edge.store.index import LAST_ID, Store
from stroke_eit.edge.store.records import Entry, Exam, Note
from stroke_eit.edge.store.replay import Replay, agree
from stroke_eit.edge.verdicts.verdict import Verdict
from stroke_eit.edge.verdicts.wording import Wording, wording
from stroke_eit.edge.web.endpoint import Endpoint
from stroke_eit.errors import InputError

Limit = Annotated[int, msgspec.Meta(ge=1, le=1000)]
ExamId = Annotated[int, msgspec.Meta(ge=1, le=LAST_ID)]


class WordedEntry(msgspec.Struct):
    entry: Entry
    wording: Wording


class ExamDetail(msgspec.Struct):
    exam: Exam
    latest: list[WordedEntry]


class NoteChange(msgspec.Struct, forbid_unknown_fields=True):
    note: Note


class Replayed(msgspec.Struct):
    verdicts: int = 0
    agreeing: int = 0
    same_model: bool = True
    last: Verdict | None = None
    wording: Wording | None = None


class ArchiveApi:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._replaying = Lock()
        self.endpoints = [
            Endpoint("GET", "/api/exams", self.exams),
            Endpoint("GET", "/api/exams/{exam}", self.exam),
            Endpoint("PATCH", "/api/exams/{exam}", self.set_note),
            Endpoint("DELETE", "/api/exams/{exam}", self.delete),
            Endpoint("POST", "/api/exams/{exam}/replay", self.replay),
            Endpoint("GET", "/api/exams/{exam}/export.{format}", self.export, "*/*"),
        ]

    def exams(self, before: ExamId = LAST_ID, limit: Limit = 50) -> list[Exam]:
        """Stored exams, newest first. For the next page, pass the last one's id as `before`."""
        with Store(self.home) as store:
            return store.exams(before, limit)

    def exam(self, exam: ExamId, limit: Limit = 20) -> ExamDetail:
        """An exam with its latest verdicts, newest first."""
        with Store(self.home) as store:
            latest = [WordedEntry(entry, wording(entry.verdict)) for entry in store.latest(exam, limit)]
            return ExamDetail(store.exam(exam), latest)

    def set_note(self, exam: ExamId, body: NoteChange) -> Exam:
        """Replace an exam's note."""
        with Store(self.home) as store:
            store.set_note(exam, body.note)
            return store.exam(exam)

    def delete(self, exam: ExamId) -> None:
        """Delete an exam and its frames, for good. Refused for the exam in progress."""
        with Store(self.home) as store:
            store.delete(exam)

    def replay(self, exam: ExamId) -> Replayed:
        """Classify the stored frames again, and count the verdicts that come out the same. One at a time."""
        if not self._replaying.acquire(blocking=False):
            raise InputError("another replay is running: try again when it ends")
        try:
            with Store(self.home) as store:
                replay = Replay(store, store.exam(exam))
                result = Replayed(same_model=replay.same_model)
                for entry, verdict in replay.verdicts():
                    result.verdicts += 1
                    result.agreeing += agree(entry.verdict, verdict)
                    result.last, result.wording = verdict, wording(verdict)
                return result
        finally:
            self._replaying.release()

    def export(self, exam: ExamId, format: Literal["csv", "json", "html"]) -> Response:
        """Every verdict of an exam as CSV or JSON, or its one-page report as HTML."""
        with Store(self.home) as store:
            found = store.exam(exam)

        def pieces() -> Iterator[str]:
            with Store(self.home) as store:
                rows = FORMATS[format].write(store, found)
                while piece := "".join(islice(rows, 256)):  # each piece costs a trip between threads
                    yield piece

        disposition = f'{"inline" if format == "html" else "attachment"}; filename="exam-{exam}.{format}"'
        headers = {"content-disposition": disposition}
        return StreamingResponse(pieces(), headers=headers, media_type=FORMATS[format].media_type)
