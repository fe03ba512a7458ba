"""An exam as CSV, JSON or a printable report, in pieces, so that its length does not matter."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC
from io import StringIO
from itertools import chain, pairwise
from typing import NamedTuple

import msgspec

from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.records import Exam
from stroke_eit.edge.verdicts.verdict import CLASSES, Verdict

FIRST_FIELDS = (
    *("verdict", "bleed_excluded", "mode", "model", "threshold"),
    *("side", "volume_ml", "covers_ml", "reason"),
)
OTHER_FIELDS = tuple(
    name for name in Verdict.__struct_fields__ if name not in (*FIRST_FIELDS, "schema", "probabilities")
)
COLUMNS = (
    *("exam", "started", "emulated", "number", "seconds", "kind"),
    *FIRST_FIELDS,
    *(f"p_{name}" for name in CLASSES),
    *OTHER_FIELDS,
    *("time", "events", "code", "note"),
)
FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[ "]{0,99}[=+\-@])""")
"""Where a spreadsheet would see a formula begin, also one that splits cells at semicolons or tabs."""


def as_csv(store: Store, exam: Exam) -> Iterator[str]:
    """A row for each verdict, with the events from its time until the next one's."""
    folder, started = store.folder(exam.id), exam.time().astimezone(UTC).isoformat(timespec="seconds")
    events = deque(sorted(folder.events, key=lambda event: event.seconds))
    yield "\ufeff" + _row(*COLUMNS)  # without the mark, Excel garbles any note that is not ASCII
    for entry, following in pairwise(chain(folder.entries, [None])):
        assert entry
        happened = []
        while events and (following is None or events[0].seconds < following.seconds):
            if (event := events.popleft()).event != "verdict":
                happened.append(f"{event.event} at {event.seconds:.0f} s: {event.message}")
        verdict = entry.verdict
        yield _row(
            *(exam.id, started, exam.emulated, entry.number, entry.seconds, entry.kind),
            *(getattr(verdict, name) for name in FIRST_FIELDS),
            *map((verdict.probabilities or {}).get, CLASSES),
            *(_cell(getattr(verdict, name)) for name in OTHER_FIELDS),
            exam.time(entry.seconds).isoformat(timespec="seconds"),
            *(" | ".join(happened), exam.code, exam.note),
        )


def as_json(store: Store, exam: Exam) -> Iterator[str]:
    folder = store.folder(exam.id)
    lists: dict[str, Iterable[object]] = {
        "events": folder.events,
        "trend": folder.trend,
        "entries": folder.entries,
    }
    yield f'{{"schema":1,"exam":{msgspec.json.encode(exam).decode()}'
    for name, records in lists.items():
        yield f',\n"{name}":['
        for index, record in enumerate(records):
            yield (",\n" if index else "\n") + msgspec.json.encode(record).decode()
        yield "\n]"
    yield "}\n"


def as_html(store: Store, exam: Exam) -> Iterator[str]:
    from stroke_eit.edge.reports.report import report  # it loads the model, to draw the pictures

    yield report(store, exam)


class Format(NamedTuple):
    media_type: str
    write: Callable[[Store, Exam], Iterator[str]]


FORMATS = {
    "csv": Format("text/csv", as_csv),
    "json": Format("application/json", as_json),
    "html": Format("text/html", as_html),
}


def _cell(value: object) -> object:
    """A list goes into one cell with spaces between its items, and slashes within them."""
    if isinstance(value, tuple):
        return " ".join(
            "/".join(map(str, each)) if isinstance(each, tuple) else f"{each:.10g}" for each in value
        )
    return value


def _row(*cells: object) -> str:
    safe = (FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in cells)
    csv.writer(line := StringIO()).writerow(safe)
    return line.getvalue()
