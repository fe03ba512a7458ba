"""A system update: the two halves of a slot in one signed RAUC bundle."""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from stroke_eit.edge.system.programs import run
from stroke_eit.edge.system.signing import key_pair
from stroke_eit.export.image.rootfs import FILES


def write(kernel: Path, root: Path, keys: Path, out: Path) -> None:
    key, certificate = key_pair(keys)
    out.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        shutil.copyfile(kernel, Path(folder, "kernel.img"))
        shutil.copyfile(root, Path(folder, "root.img"))
        manifest = (FILES / "manifest.raucm").read_text().format(version=version("stroke-eit"))
        Path(folder, "manifest.raucm").write_text(manifest)
        compression = "--mksquashfs-args=-comp zstd -Xcompression-level 3"
        run("rauc", "bundle", f"--key={key}", f"--cert={certificate}", compression, folder, out)
