"""The site's generated pages: the README as its home, the reference, and each linked source file.

Links are written to work in the repository. Those that leave `docs/` are pointed at these pages here.
"""

import posixpath
import re
from pathlib import Path

import click
from mkdocs.structure.files import File

import stroke_eit
from stroke_eit.cli import main

ROOT = Path(__file__).parents[2]
LINK = re.compile(r"\]\((?!\w+:|#)([^)#]+)")
RETURNED = [
    "edge.monitoring.events.Event",
    "edge.monitoring.events.Finding",
    "edge.imaging.volume.Volume",
    "training.simulation.recordings.Simulation",
    "training.simulation.design.report.Design",
    "training.simulation.design.report.Proposal",
    "training.simulation.anatomy.fields.Fields",
]
"""Types that public functions return, and that nobody needs to import."""


def on_files(files, config):
    pages = [ROOT / "README.md", *(Path(file.abs_src_path) for file in files.documentation_pages())]
    linked = {path for page in pages for path in _linked(page) if not path.is_relative_to(ROOT / "docs")}
    generated = {_address(path): _listing(path) for path in linked if path.exists()}
    for address, content in (generated | {"index.md": (ROOT / "README.md").read_text()}).items():
        files.append(File.generated(config, address, content=content))


def on_page_markdown(markdown, page, **_):
    address = page.file.src_uri
    folder = ROOT if address == "index.md" else (ROOT / "docs" / address).parent

    def pointed(link):
        return "](" + posixpath.relpath(
            _address(_normal(folder / link[1])), posixpath.dirname(address) or "."
        )

    if address.startswith("source/"):
        return markdown
    reference = {"reference/commands.md": _commands, "reference/python.md": _names}.get(address, list)
    return "\n\n".join([LINK.sub(pointed, markdown), *reference()])


def _linked(page):
    return [_normal(page.parent / link) for link in LINK.findall(page.read_text())]


def _normal(path):
    return Path(posixpath.normpath(path))


def _address(path):
    """Where a file of the repository is in the site."""
    if path.is_relative_to(ROOT / "docs"):
        return path.relative_to(ROOT / "docs").as_posix()
    return "index.md" if path == ROOT / "README.md" else f"source/{path.relative_to(ROOT)}.md"


def _listing(path):
    text = "\n".join(sorted(each.name for each in path.glob("[!_]*"))) if path.is_dir() else path.read_text()
    return f"# {path.relative_to(ROOT)}\n\n`````{path.suffix[1:]}\n{text.rstrip()}\n`````\n"


def _commands(group=main, parent=None):
    parent = parent or click.Context(group, info_name="stroke-eit", terminal_width=96)
    for name in group.list_commands(parent):
        context = click.Context(command := group.get_command(parent, name), parent, name)
        words = context.command_path.split()
        yield f"{'#' * len(words)} {' '.join(words[1:])}\n\n```text\n{command.get_help(context)}\n```"
        if isinstance(command, click.Group):
            yield from _commands(command, context)


def _names():
    homes = (getattr(stroke_eit, name) for name in stroke_eit.__all__)
    yield from (f"::: {each.__module__}.{each.__name__}" for each in homes)
    yield from (f"::: stroke_eit.{name}" for name in RETURNED)
