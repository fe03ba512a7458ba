"""An exam as CSV, JSON or a printable report, in pieces, so that its length does not matter."""

import csv
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from io import StringIO
from typing import NamedTuple

import msgspec

from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.records import Exam
from stroke_eit.edge.verdicts.verdict import CLASSES

VERDICT_COLUMNS = (
    *("verdict", "bleed_excluded", "mode", "model", "threshold"),
    *("side", "volume_ml", "covers_ml", "reason"),
)
COLUMNS = (
    *("exam", "started", "emulated", "number", "seconds", "kind"),
    *VERDICT_COLUMNS,
    *(f"p_{name}" for name in CLASSES),
    "note",
)
FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[ "]{0,99}[=+\-@])""")
"""Where a spreadsheet would see a formula begin, also one that splits cells at semicolons or tabs."""


def as_csv(store: Store, exam: Exam) -> Iterator[str]:
    started = datetime.fromtimestamp(exam.started, UTC).isoformat(timespec="seconds")
    yield "\ufeff" + _row(*COLUMNS)  # without the mark, Excel garbles any note that is not ASCII
    for entry in store.entries(exam.id):
        verdict = [getattr(entry.verdict, column) for column in VERDICT_COLUMNS]
        probabilities = map((entry.verdict.probabilities or {}).get, CLASSES)
        when = exam.id, started, exam.emulated, entry.number, entry.seconds, entry.kind
        yield _row(*when, *verdict, *probabilities, exam.note)


def as_json(store: Store, exam: Exam) -> Iterator[str]:
    yield f'{{"schema":1,"exam":{msgspec.json.encode(exam).decode()},"entries":['
    for index, entry in enumerate(store.entries(exam.id)):
        yield (",\n" if index else "\n") + msgspec.json.encode(entry).decode()
    yield "\n]}\n"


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


def _row(*cells: object) -> str:
    safe = (FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in cells)
    csv.writer(line := StringIO()).writerow(safe)
    return line.getvalue()
