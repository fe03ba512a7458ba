"""Format 1 kept notes and verdicts in the index alone. This moves them into the exams' folders."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stroke_eit import atomic
from stroke_eit.edge.monitoring.trend import Point, due
from stroke_eit.edge.store.folder import Folder
from stroke_eit.edge.store.records import Details, Entry, Event, Setup, local_offset_minutes, verdict_event


def move_to_folders(database: sqlite3.Connection, exams: Path) -> int:
    """Returns the highest number that an exam ever had. After an interruption, it can be run again."""
    rows = database.execute("SELECT id, started, note, emulated, setup, watched FROM exams").fetchall()
    for number, started, note, emulated, setup, watched in rows:
        folder = Folder(exams, number)
        if folder.entries.path.exists():
            continue
        details = Details(
            started=started,
            utc_offset_minutes=local_offset_minutes(started),
            note=note,
            emulated=bool(emulated),
            setup=msgspec.json.decode(setup, type=Setup),
        )
        folder.write_details(details)
        _write(folder, _entries(database, number, details.setup), watched)
    (highest,) = database.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()
    database.execute("DROP TABLE verdicts")
    database.execute("DROP TABLE exams")
    return highest


def _entries(database: sqlite3.Connection, exam: int, setup: Setup) -> Iterator[Entry]:
    for (text,) in database.execute("SELECT entry FROM verdicts WHERE exam = ? ORDER BY number", [exam]):
        yield replace(msgspec.json.decode(text, type=Entry), weak_side=setup.weak_side)


def _write(folder: Folder, entries: Iterator[Entry], watched: bool) -> None:
    """Format 1 had no events. Each scan becomes one, as do monitoring's first and largest findings."""
    notable: dict[object, Entry] = {}
    points: list[Point] = []
    encoder, last = msgspec.json.Encoder(), 0.0
    with atomic.whole_file(folder.entries.path, private=True) as file:  # its name marks the exam as moved
        for entry in entries:
            file.write(encoder.encode(entry) + b"\n")
            verdict, last = entry.verdict, entry.seconds
            if entry.kind == "scan":
                notable[entry.number] = entry
                continue
            cause = verdict.verdict if verdict.verdict in ("bleed", "ischemia") else None
            point = Point(seconds=entry.seconds, cause=cause, volume_ml=verdict.volume_ml)
            if due(points[-1] if points else None, point):
                points.append(point)
            if cause:
                notable.setdefault((cause, "first"), entry)
                largest = notable.setdefault((cause, "largest"), entry)
                if (verdict.volume_ml or 0) > (largest.verdict.volume_ml or 0):
                    notable[cause, "largest"] = entry
        chosen = sorted({entry.number: entry for entry in notable.values()}.items())
        events = [verdict_event(number, entry.seconds, entry.verdict) for number, entry in chosen]
        if watched:
            events.append(Event(event="monitoring", seconds=last))
            atomic.write(folder.unfinished, b"", private=True)
        atomic.write(folder.events.path, encoder.encode_lines(events), private=True)
        atomic.write(folder.trend.path, encoder.encode_lines(points), private=True)
