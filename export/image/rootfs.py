"""The root file system, in layers. Each slow layer is kept until one of its inputs changes."""

import hashlib
import re
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

from stroke_eit.edge.system.programs import run
from stroke_eit.export.image import wheels
from stroke_eit.export.image.host import mirrors, run_arm64

FILES = Path(__file__).with_name("files")
PREFIX = "opt/stroke-eit"
SITE = f"{PREFIX}/lib/python3.13/site-packages"
KERNEL = re.compile("numba|@kernel")
SUITES = {"Debian": "trixie", "Debian-Security": "trixie-security"}


def cached(folder: Path, inputs: Iterable[Path], make: Callable[[Path], None]) -> Path:
    """A folder filled by `make`, which runs only if the inputs differ from those of its last complete run."""
    stamp = folder.with_suffix(".sha256")
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(inputs))).hexdigest()
    if not (folder.exists() and stamp.exists() and stamp.read_text() == digest):
        print(f"Making the {folder.name} layer, which is slow and then cached", flush=True)
        stamp.unlink(missing_ok=True)
        run("rm", "-rf", folder)
        folder.mkdir(parents=True)
        make(folder)
        stamp.write_text(digest)
    return folder


def entries(listing: Path) -> list[str]:
    return [word for line in listing.read_text().splitlines() for word in line.partition("#")[0].split()]


def install_debian(root: Path) -> None:
    recipe = FILES / "debian"
    archives = {SUITES[label]: address for label, address in mirrors().items() if label in SUITES}
    run_arm64(
        *("mmdebstrap", "--mode=unshare", "--arch=arm64", "--variant=apt"),
        "--components=main,non-free-firmware",
        f"--include={','.join(entries(recipe / 'packages.txt'))}",
        f"--dpkgopt={recipe / 'dpkg.cfg'}",
        '--essential-hook=mkdir -p "$1/etc/initramfs-tools/conf.d" "$1/boot/firmware"',
        '--essential-hook=echo MODULES=list > "$1/etc/initramfs-tools/conf.d/modules"',
        f'--essential-hook=upload "{recipe}/initramfs-modules.txt" /etc/initramfs-tools/modules',
        *("trixie", root),
        *(f"deb {address} {suite} main non-free-firmware" for suite, address in archives.items()),
    )


def inside(root: Path, script: str) -> None:
    """Run one of files/steps in the new system, with nothing of the host's environment."""
    enter = """
        mount -t proc proc "$1/proc"
        mount --rbind /dev "$1/dev"
        mount -t tmpfs tmpfs "$1/tmp"
        # QEMU's default processor has matrix instructions, with which OpenBLAS gives wrong products there.
        exec chroot "$1" env -i QEMU_CPU=cortex-a53 LANG=C.UTF-8 PATH=/usr/local/bin:/usr/sbin:/usr/bin \\
            sh -ec "$2"
    """
    run_arm64("sh", "-ec", enter, "-", root, (FILES / "steps" / script).read_text())


def install_product(site: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, wheels.PROJECT)
        with zipfile.ZipFile(next(Path(folder).iterdir())) as wheel:
            wheel.extractall(site)


def build(root: Path, cache: Path) -> None:
    def install_wheels(layer: Path) -> None:
        wheels.install(root / SITE)
        inside(root, "compile-wheels.sh")
        (root / SITE).replace(layer)

    def warm_caches(layer: Path) -> None:
        inside(root, "warm-caches.sh")
        (root / PREFIX / "cache").replace(layer)

    debian = cached(cache / "debian", (FILES / "debian").iterdir(), install_debian)
    run("rm", "-rf", root)
    # Hard links are quick. Only in /etc are files changed in place, so that alone is really copied.
    run("cp", "-al", debian, root)
    run("cp", "-a", "--remove-destination", debian / "etc", root)
    (root / SITE).parent.mkdir(parents=True)
    run("cp", "-alT", cached(cache / "wheels", [wheels.LOCK], install_wheels), root / SITE)
    install_product(root / SITE)
    for tree in ("service", "root"):
        run("cp", "-rT", "--no-preserve=all", FILES / tree, root)
    inside(root, "configure.sh")
    kernels = [
        path for path in (root / SITE / "stroke_eit/edge").rglob("*.py") if KERNEL.search(path.read_text())
    ]
    inputs = [wheels.LOCK, root / PREFIX / "environment", FILES / "steps/warm-caches.sh", *kernels]
    run("cp", "-aT", cached(cache / "warm", inputs, warm_caches), root / PREFIX / "cache")
