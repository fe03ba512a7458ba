"""The code that a simulation depends on, so that its stored results are not reused after a change."""

import ast
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGE = "stroke_eit"


def sources(module: str) -> list[bytes]:
    """The text of the module and of all that it imports from this package, and their data files."""
    found, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in found and (path := _path(name)):
            found[name] = path
            waiting += _imports(path)
    data = {
        file for path in found.values() for kind in ("npz", "toml") for file in path.parent.glob(f"*.{kind}")
    }
    return [path.read_bytes() for path in [*map(found.__getitem__, sorted(found)), *sorted(data)]]


@cache
def _path(module: str) -> Path | None:
    try:
        spec = find_spec(module)
    except ModuleNotFoundError:  # a name inside a module
        return None
    return Path(spec.origin) if spec and spec.origin else None


def _imports(path: Path) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{each.name}" for each in node.names)]
    return [name for name in names if name.startswith(PACKAGE + ".")]
