"""Finding the user's cases: a folder for each class, or a list of file, label and group."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from unicodedata import normalize

from stroke_eit.companions.declaration import Case, Companion
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.columns import Column
from stroke_eit.firmware_interface.files.text import named_rows

GROUP_NAMES = [
    f"{word}{ending}"
    for word in ("group", "subject", "patient", "participant")
    for ending in ("", "s", "id", "no", "number", "name", "code")
]
MASK = Column("mask", "masks mask_file mask_path")

Row = dict[str, str]
Entry = tuple[Path, Row, str, str]
"""A file, its row in the list, its label and its group."""

log = logging.getLogger(__name__)


def labelled_cases(companion: Companion, data: Path, label_column: str | None = None) -> list[Case]:
    """The cases of a study, each with its label and its group. No recording or picture is read yet.

    `data` is a folder of CLASS/SUBJECT/FILE or CLASS/FILE, a list with the columns file, label and
    group, or a folder that holds such a list. `label_column` names another column of labels.
    Raises `InputError` for a list or a layout that cannot be used. Example:

        cases = labelled_cases(COMPANION, Path("study/list.csv"), "diagnosis")
    """
    label = label_column.lower() if label_column else "label"
    columns = [
        Column("file", "files filename path filepath"),
        Column("subject", " ".join(name for name in GROUP_NAMES if name != label)),
        *companion.columns,
        Column(label, "" if label_column else " ".join(["labels", "class", *companion.label_columns])),
    ]
    if data.is_dir():
        entries = _in_folder(companion, data, columns, needs_column=bool(label_column))
    else:
        entries = _listed(companion, data, columns)
    if not entries:
        raise InputError(f"{data}: it holds no {companion.name} files")
    return _gathered(companion, entries)


def cases_at(companion: Companion, path: Path) -> list[Case]:
    """A file's case, or all those in a folder, without labels. Raises `InputError` if there is none."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder")
    if not path.is_dir():
        return [Case(path, (path,), ({},))]
    if not (files := _files(companion, path)):
        raise InputError(f"{path}: it holds no {companion.name} files")
    return _gathered(companion, [(file, {}, "", "") for file in files])


def _listed(companion: Companion, table: Path, columns: Sequence[Column]) -> list[Entry]:
    if (rows := _rows(table, columns)) is None:
        raise InputError(f"{table}: it is neither a folder nor a list with the columns file, label and group")
    entries, heading = [], columns[-1].name
    for line, row in rows:
        where = f"{table}: line {line}"
        label = _cell(row, heading, where)
        if label is None:
            raise InputError(f"{table}: it has no column {heading!r}; name the labels' column with --label")
        path, group = table.parent / _name(row, where), _cell(row, "subject", where)
        if not path.exists():
            raise InputError(f"{where}: there is no file {path}")
        if not (files := _files(companion, path) if path.is_dir() else [path]):
            raise InputError(f"{where}: {path} holds no {companion.name} files")
        own = path.parent if not path.is_dir() and companion.is_slice(path) else path
        entries += [(file, row, label, group or str(own)) for file in files]
    return entries


def _in_folder(
    companion: Companion, folder: Path, columns: Sequence[Column], needs_column: bool
) -> list[Entry]:
    """A list that lies in the folder gives labels and groups; the folders' names give what it does not."""
    heading = columns[-1].name
    table, rows = _list_in(folder, columns)
    if needs_column and not any(heading in row for _, row in rows):
        raise InputError(f"{folder}: no list in it has the columns file and {heading}")
    listed: dict[str, list[tuple[int, Row]]] = defaultdict(list)
    for line, row in rows:
        listed[_key(folder / _name(row, f"{table}: line {line}"))].append((line, row))
    files, entries = [file for file in _files(companion, folder) if file != table], []
    for file in files:
        inner = file.relative_to(folder)
        names = (_key(folder / name) for name in (inner, *inner.parents[:-1], Path(inner.name)))
        (line, row), *others = next((listed[name] for name in names if name in listed), [(0, {})])
        if clash := next((other for other, cells in others if cells != row), None):
            raise InputError(
                f"{table}: lines {line} and {clash} both fit {file}; give the list in place of the folder"
            )
        where, folders = f"{table}: line {line}", inner.parts[:-1]
        label = _cell(row, heading, where) or (folders[0] if folders else None)
        if label and (row or not table):
            group = _cell(row, "subject", where) or _subject(companion, file, folders, bool(row))
            entries.append((file, row, label, group))
    if files and not entries:
        if table:
            raise InputError(f"{table}: it gives no label to any file in its folder")
        if stranger := next((each for each in _walk(folder) if each.parent != folder), None):
            raise InputError(f"{folder}: its folders hold no {companion.name} files, only such as {stranger}")
        raise InputError(
            f"{folder}: put each class in a folder of its own, or list file, label and group in a CSV"
        )
    if left_out := len(files) - len(entries):
        reason = f"{table} does not list" if table else "are in no class's folder"
        log.warning("Leaving out %d files that %s.", left_out, reason)
    return entries


def _subject(companion: Companion, file: Path, folders: Sequence[str], listed: bool) -> str:
    """CLASS/SUBJECT/FILE names it. Otherwise each case is taken to be another subject's."""
    if not companion.is_slice(file):
        return folders[1] if len(folders) > 1 else str(file)
    if len(folders) < (1 if listed else 2):
        raise InputError(
            f"{file} is a slice: put each subject's slices in a folder, or list them with a group"
        )
    return folders[1] if len(folders) > 1 else str(file.parent)


def _list_in(folder: Path, columns: Sequence[Column]) -> tuple[Path | None, list[tuple[int, Row]]]:
    useful = "subject", columns[-1].name
    tables = {
        path: _rows(path, columns) for path in folder.iterdir() if path.suffix.lower() in (".csv", ".tsv")
    }
    lists = [(path, rows) for path, rows in sorted(tables.items()) if rows and rows[0][1].keys() & useful]
    if len(lists) > 1:
        raise InputError(f"{lists[0][0]} and {lists[1][0]} both list files: give one in place of the folder")
    return lists[0] if lists else (None, [])


def _gathered(companion: Companion, entries: Iterable[Entry]) -> list[Case]:
    together: dict[tuple[Path, str], dict[Path, Entry]] = defaultdict(dict)
    for entry in sorted(entries, key=lambda entry: _natural(entry[0])):
        file, _, label, group = entry
        path = file.parent if companion.is_slice(file) else file
        members = together[path, group.casefold()]
        if members and (other := next(iter(members.values()))[2]).casefold() != label.casefold():
            raise InputError(f"{path} is one case, but has the labels {other!r} and {label!r}")
        members[file] = entry
    cases, in_folder = [], Counter(path for (path, _), members in together.items() for _ in members)
    for (path, group), members in together.items():
        # A folder may hold many subjects' slices, but a few strays in one subject's are a slip of the keys.
        if in_folder[path] > len(members) > 0.75 * in_folder[path]:
            stray = next(other for place, other in together if place == path and other != group)
            raise InputError(f"{path}: most of its slices are of the group {group!r}, but some of {stray!r}")
        files, rows, labels, _ = zip(*members.values(), strict=True)
        cases.append(Case(path, files, rows, labels[0], group))
    return cases


def _files(companion: Companion, folder: Path) -> list[Path]:
    return list(filter(companion.takes, _walk(folder)))


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        yield from filter(Path.is_file, (Path(parent, name) for name in names if not name.startswith(".")))


def _rows(path: Path, columns: Sequence[Column]) -> list[tuple[int, Row]] | None:
    rows = named_rows(path, lambda names: len(names - {""}) > 1 and "file" in names, columns)
    for _, row in rows or ():
        if row.get(MASK.name):
            row[MASK.name] = str(path.parent / row[MASK.name].replace("\\", "/"))
    return rows


def _cell(row: Row, name: str, where: str) -> str | None:
    """None if the list lacks this column. One that it has must be filled in."""
    if row.get(name) == "":
        raise InputError(f"{where}: the {name} is missing")
    # One subject's name in two Unicode forms would otherwise be two subjects. A file's name stays as it is.
    return row.get(name) if name == "file" or name not in row else normalize("NFKC", row[name])


def _name(row: Row, where: str) -> str:
    return (_cell(row, "file", where) or "").replace("\\", "/")


def _key(path: Path) -> str:
    """A list still fits when its files have been converted to another format."""
    return re.sub(r"\.[a-z]+(\.gz)?$", "", os.path.abspath(path).casefold())  # noqa: PTH100


def _natural(path: Path) -> list[str | int]:
    """Slice 9 comes before slice 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", str(path)))]
