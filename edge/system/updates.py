"""Installs the signed updates that were copied to the boot partition, before the daemon starts."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from stroke_eit import atomic
from stroke_eit.edge.system.device import Folders
from stroke_eit.edge.system.programs import ProgramError, run
from stroke_eit.edge.system.signing import CERTIFICATE, signature_of


def install_models(device: Folders, runtime: str) -> Iterator[str]:
    """Yields each refusal. What is installed is deleted; what is refused stays, to be reported again."""
    for file in device.boot_files(".bundle"):
        parts = [part for part in (file, signature_of(file)) if part.exists()]
        # The command runs as the daemon's user, who cannot read the boot partition.
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)
            for part in parts:
                shutil.copyfile(part, Path(folder, part.name))
            try:
                run("stroke-eit", "models", "install", f"--runtime={runtime}", Path(folder, file.name))
            except ProgramError as error:
                yield str(error).removeprefix("stroke-eit: Error: ")
                continue
        for part in parts:
            atomic.remove(part)


def install_system(device: Folders, bundle: Path) -> None:
    """Writes the idle slot, and makes the next boot its trial."""
    if not (device.applied / CERTIFICATE).exists():
        raise ProgramError(f"there is no {CERTIFICATE} to check its signature against")
    try:
        run("rauc", "install", bundle)
    except ProgramError as error:
        cause = re.search("LastError: (.+)", error.output)
        raise ProgramError(cause[1] if cause else str(error)) from error
    atomic.remove(bundle)
