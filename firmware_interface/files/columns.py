"""The header of a table. A column that looks like one of ours is read or refused, and never passed over."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import NamedTuple
from unicodedata import normalize

from stroke_eit.errors import InputError

MAX_NAME = 80
PASS_OVER = "or begin its name with _ to have it passed over"


@dataclass(frozen=True, eq=False)
class Column:
    """Capitals, spaces and punctuation do not matter in a name; `+` is `plus`, and a last `-` is `minus`."""

    name: str
    others: str = ""
    """Its other names, parted by spaces."""
    units: Mapping[str, float] = field(default_factory=dict)
    """What turns each unit into SI, which a name with no unit is in."""
    letters: str = ""
    """Symbols, which count only if no column has a fuller name."""
    symbols: str = ""
    """Letters that could mean too much to count without a unit."""
    lookalike: str = ""
    """An expression for headings that look like it, where its names or units would match too many."""

    @cached_property
    def names(self) -> list[str]:
        return [_squeezed(name) for name in [self.name, *self.others.split()]]

    @cached_property
    def _stems(self) -> set[str]:
        return {*self.names, *self.letters, *self.symbols}

    @cached_property
    def _endings(self) -> dict[str, float]:
        """What may follow a name, such as `inmv` or `marms`, and its scale."""
        return {
            f"{before}{_squeezed(unit)}{after}": scale
            for unit, scale in self.units.items()
            for before, after in [("", ""), ("in", ""), ("rms", ""), ("", "rms")]
        } | ({"rms": 1.0} if self.units else {})

    def scale(self, cell: str) -> float | None:
        """What turns the values under this heading into SI. None unless it names this column."""
        if (name := _squeezed(cell)) in self.names:
            return 1.0
        if name in self._endings and re.fullmatch(r"[(\[]?[^\W_]{2,}[)\]]?", cell):
            return self._endings[name] if name in map(_squeezed, self.units) else None  # `uV`, not `U (V)`
        for ending in filter(name.endswith, self._endings):
            if name.removesuffix(ending) in self._stems:
                return self._endings[ending]
        return None

    def resembles(self, cell: str) -> bool:
        if self.lookalike:
            return bool(re.search(self.lookalike, cell[:MAX_NAME], re.IGNORECASE))
        squeezed, words = _squeezed(cell), set(map(_squeezed, re.split(r"[\W_]+", cell[:MAX_NAME])))
        long = [name for name in self.names if len(name) > 3]
        return bool(
            squeezed in list(self.symbols)
            or any(name in squeezed for name in long)
            or words & {word for word in [*self.names, *map(_squeezed, self.units)] if len(word) > 1}
            or any(get_close_matches(word, long, 1, 0.85) for word in {squeezed, *words})
        )


class Found(NamedTuple):
    at: int
    scale: float


def named_columns(header: Sequence[str], columns: Sequence[Column]) -> dict[str, list[Found]]:
    """Every heading that names each of the columns. It refuses nothing, so it may be tried on any line."""
    named: dict[str, list[Found]] = {}
    cells = {at: cell for at, cell in enumerate(header) if not cell.startswith("_")}
    for column in columns:
        found = [Found(at, scale) for at, cell in cells.items() if (scale := column.scale(cell))]
        if not found:
            found = [Found(at, 1.0) for at, cell in cells.items() if _squeezed(cell) in list(column.letters)]
        if found:
            named[column.name] = found
    return named


def find_columns(header: Sequence[str], columns: Sequence[Column]) -> dict[str, Found]:
    """Where each column is. Raises InputError if one is named twice, or is absent but has a lookalike."""
    named = named_columns(header, columns)
    for name, (first, *rest) in named.items():
        if rest:
            raise InputError(
                f"the header names the column {name} twice, as {header[first.at]!r} and "
                f"{header[rest[0].at]!r}: remove one, {PASS_OVER}"
            )
    found = {name: first for name, (first,) in named.items()}
    others = other_columns(header, found)
    for column in columns:
        if column.name not in found and (cell := next(filter(column.resembles, others), None)):
            units = f", with one of the units {', '.join(column.units)}" if column.units else ""
            raise InputError(
                f"the column {cell[:MAX_NAME]!r} looks like {column.name}: name it so{units}, {PASS_OVER}"
            )
    return found


def other_columns(header: Sequence[str], found: Mapping[str, Found]) -> list[str]:
    """The headings that were not found, and are not marked to be passed over."""
    taken = {each.at for each in found.values()}
    return [cell for at, cell in enumerate(header) if at not in taken and cell[:1] not in ("", "_")]


@lru_cache(1024)
def _squeezed(cell: str) -> str:
    """`Current (µA)` is `currentua`, and `V-` is `vminus`."""
    text = normalize("NFKC", cell[:MAX_NAME]).casefold().strip()
    text = re.sub(r"(?<=.)[-\N{MINUS SIGN}]$", "minus", text).replace("+", "plus")
    return re.sub(r"[\W_]+", "", text.replace("\N{GREEK SMALL LETTER MU}", "u").replace("°", "deg"))
