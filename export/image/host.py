"""What the builder needs from the computer that it runs on."""

import shutil
import subprocess
from pathlib import Path

from stroke_eit.edge.system.programs import run
from stroke_eit.errors import StrokeEitError

DEBIAN_PACKAGE_OF = {
    "arch-test": "arch-test",
    "dtc": "device-tree-compiler",
    "debugfs": "e2fsprogs",
    "lsblk": "util-linux",
    "mcopy": "mtools",
    "mke2fs": "e2fsprogs",
    "mkfs.vfat": "dosfstools",
    "mkimage": "u-boot-tools",
    "mksquashfs": "squashfs-tools",
    "mmdebstrap": "mmdebstrap debian-archive-keyring",
    "openssl": "openssl",
    "qemu-aarch64-static": "qemu-user-static",
    "qemu-system-aarch64": "qemu-system-arm",
    "rauc": "rauc",
    "sfdisk": "fdisk",
    "zstd": "zstd",
}
PRIVATE = "unshare --mount --pid --fork --kill-child --mount-proc"
# Runs in a new user namespace: asks for its user ids, and registers the emulator where only it sees it.
EMULATED = f"""echo; read -r _
exec {PRIVATE} sh -ec '
  mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
  cat /usr/lib/binfmt.d/qemu-aarch64.conf > /proc/sys/fs/binfmt_misc/register
  "$@" >&2' - "$@"
"""


def require(*tools: str) -> None:
    """Name every missing tool at once, before any slow work."""
    missing = dict.fromkeys(DEBIAN_PACKAGE_OF[tool] for tool in tools if not shutil.which(tool))
    if missing:
        raise StrokeEitError(f"host tools are missing: sudo apt install {' '.join(missing)}")


def run_arm64(*command: str | Path) -> None:
    """Run a command that starts arm64 programs. Its mounts and its emulator stay private to it."""
    if subprocess.run(["arch-test", "arm64"], capture_output=True).returncode == 0:
        status = subprocess.call([*PRIVATE.split(), *command])
    else:
        shell = ("unshare", "--user", "sh", "-c", EMULATED, "-", *command)
        with subprocess.Popen(shell, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            assert child.stdout
            child.stdout.readline()
            for ids in ("uid_map", "gid_map"):
                Path(f"/proc/{child.pid}/{ids}").write_text("0 0 65536")
            child.communicate(b"\n")
        status = child.returncode
    if status:
        raise StrokeEitError("a step in the arm64 system failed; its messages are above")


def mirrors() -> dict[str, str]:
    """The host's own addresses for the archives labelled Debian and Debian-Security."""
    targets = run("apt-get", "indextargets", "--format", "$(LABEL)|$(REPO_URI)")
    return dict(line.split("|") for line in targets.splitlines())
