"""Installed models, which take the place of shipped ones of the same name."""

from pathlib import Path

from stroke_eit import atomic
from stroke_eit.edge.home import home
from stroke_eit.edge.system.signing import signature_of, verify
from stroke_eit.edge.verdicts.archive import MAX_BYTES
from stroke_eit.edge.verdicts.bundle import SHIPPED, SUFFIX, Bundle, parse_bundle
from stroke_eit.edge.verdicts.classifier import self_test
from stroke_eit.errors import InputError


def installed(name: str) -> Path:
    return home() / "models" / (name + SUFFIX)


def previous(name: str) -> Path:
    return installed(name).with_suffix(".previous")


def names() -> list[str]:
    return sorted(
        {path.stem for folder in (SHIPPED, home() / "models") for path in folder.glob("*" + SUFFIX)}
    )


def install(file: Path, certificate: Path, runtime: str) -> Bundle:
    """The very bytes that are installed are verified and tested first, and are not parsed until verified."""
    with file.open("rb") as source:
        content = source.read(MAX_BYTES + 1)
    try:
        verify(content, signature_of(file), certificate)
        bundle = parse_bundle(content)
        self_test(bundle, runtime)
    except InputError as error:
        raise InputError(f"{file.name} is refused: {error}") from error
    current = installed(bundle.manifest.name)
    if current.exists() and (old := current.read_bytes()) != content:
        atomic.write(previous(bundle.manifest.name), old, private=True)
    atomic.write(current, content, private=True)
    return bundle


def roll_back(name: str) -> None:
    """Return to the model installed before or, if there is none, to the shipped one."""
    if name not in names() or not installed(name).exists():
        raise InputError(f"no model {name!r} is installed, so there is nothing to undo")
    if previous(name).exists():
        atomic.write(installed(name), previous(name).read_bytes(), private=True)
        atomic.remove(previous(name))
    else:
        atomic.remove(installed(name))
