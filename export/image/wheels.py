"""The device's Python packages, each pinned to one arm64 wheel by its hash."""

import json
import sys
import tomllib
from pathlib import Path

from stroke_eit.edge.system.programs import run

PROJECT = Path(__file__).resolve().parents[2]
LOCK = Path(__file__).with_name("wheels.txt")
PIP_FOR_DEVICE = (
    *(sys.executable, "-m", "pip", "install", "--only-binary=:all:", "--python-version=3.13"),
    *(f"--platform=manylinux{glibc}_aarch64" for glibc in ("2014", "_2_26", "_2_27", "_2_28", "_2_34")),
)


def requirements() -> list[str]:
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    return project["dependencies"] + project["optional-dependencies"]["litert"]


def lock() -> None:
    """Pin the versions that the project is tested with."""
    plan = ("--dry-run", "--ignore-installed", "--quiet", "--report=-", "--target=unused")
    report = json.loads(run(*PIP_FOR_DEVICE, *plan, "-c", PROJECT / "constraints.txt", *requirements()))
    pins = [
        f"{wheel['metadata']['name']}=={wheel['metadata']['version']} "
        f"--hash=sha256:{wheel['download_info']['archive_info']['hashes']['sha256']}\n"
        for wheel in report["install"]
    ]
    LOCK.write_text(
        "# Written by `python -m stroke_eit.export.image lock`.\n" + "".join(sorted(pins, key=str.lower))
    )


def install(site: Path) -> None:
    run(*PIP_FOR_DEVICE, "--require-hashes", "--no-deps", "--no-compile", "--target", site, "-r", LOCK)
