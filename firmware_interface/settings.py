"""TOML files that people type, checked against a msgspec schema."""

import tomllib
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.encoding import open_text

MAX_CHARACTERS = 65_536
Schema = TypeVar("Schema", bound=msgspec.Struct)


def load_settings(path: str | PathLike[str], schema: type[Schema]) -> Schema:
    try:
        with open_text(Path(path)) as file:
            return parse_settings(file.read(MAX_CHARACTERS + 1), schema)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def parse_settings(text: str, schema: type[Schema]) -> Schema:
    """Where the schema has a `version`, its default is the newest that can be read."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"it is longer than {MAX_CHARACTERS} characters")
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f'not TOML: {error}. Write text in "quotes", and numbers as 0.001') from error
    newest = next(
        (field.default for field in msgspec.structs.fields(schema) if field.name == "version"), None
    )
    if newest and isinstance(version := table.get("version"), int) and version > newest:
        raise InputError(f"its version is {version}, and this stroke-eit reads {newest}: update stroke-eit")
    try:
        return msgspec.convert(_tidy(table, inspect.type_info(schema)), schema, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("$.", "")) from error


def _tidy(value: Any, kind: inspect.Type, key: str = "") -> Any:
    """Forgive capitals, and one value for a list. Refuse a misspelt key, whose default would apply."""
    match kind, value:
        case inspect.UnionType(types=(inner, inspect.NoneType()) | (inspect.NoneType(), inner)), _:
            return _tidy(value, inner, key)
        case inspect.VarTupleType() | inspect.ListType(), str() | int() | float():
            return [value]
        case inspect.LiteralType(values=choices), str():
            if (choice := value.strip().lower()) not in choices:
                raise InputError(f"{key} cannot be {value!r}; choose from {', '.join(map(str, choices))}")
            return choice
        case inspect.StructType(fields=fields), dict():
            known = {field.name: field.type for field in fields}
            table = {name.lower().replace("-", "_"): each for name, each in value.items()}
            if len(table) < len(value):
                raise InputError("a key is given twice, in different spellings")
            for name in table.keys() - known.keys():
                near = get_close_matches(name, known) or list(known)
                raise InputError(
                    f"unknown key {name!r}{key and f' in [{key}]'}; choose from {', '.join(near)}"
                )
            return {name: _tidy(each, known[name], name) for name, each in table.items()}
    return value
