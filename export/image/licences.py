"""The list of what is in the image, and under which licences."""

import csv
import re
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

from stroke_eit.edge.system.programs import run
from stroke_eit.export.image.rootfs import SITE

Row = tuple[str, str, str, str, str]


def debian_packages(root: Path) -> Iterator[Row]:
    listing = run(
        "dpkg-query", f"--admindir={root}/var/lib/dpkg", "--show", "--showformat=${Package} ${Version}\n"
    )
    for name, version in map(str.split, listing.splitlines()):
        notice = f"usr/share/doc/{name}/copyright"
        licences = re.findall(
            r"^License: *(\S.*?) *$", (root / notice).read_text(errors="replace"), re.MULTILINE
        )
        yield "debian", name, version, "; ".join(dict.fromkeys(licences)) or "see the text", f"/{notice}"


def python_packages(root: Path) -> Iterator[Row]:
    for package in distributions(path=[str(root / SITE)]):
        about = package.metadata.json
        classified = [
            line.split(" :: ")[-1] for line in about.get("classifier", []) if line.startswith("License")
        ]
        licence = (
            about.get("license_expression") or "; ".join(classified) or about.get("license", "see the text")
        )
        record = next(file for file in package.files or [] if file.name == "METADATA")
        yield (
            "python",
            package.name,
            package.version,
            str(licence).splitlines()[0],
            f"/{SITE}/{record.parent}",
        )


def write(root: Path, out: Path) -> None:
    with out.open("w", newline="") as file:
        header = ("source", "package", "version", "licences", "full text")
        csv.writer(file).writerows([header, *debian_packages(root), *sorted(python_packages(root))])
