"""Which of the two systems is running, and how it came to."""

from pathlib import Path

from stroke_eit.edge.system.programs import run


def kernel_options() -> dict[str, str]:
    return {
        name: value
        for name, _, value in (word.partition("=") for word in Path("/proc/cmdline").read_text().split())
    }


def booted() -> str:
    return kernel_options()["rauc.slot"]


def on_trial() -> bool:
    return "stroke_eit.trial" in kernel_options()


def rolled_back() -> bool:
    """U-Boot passes over the first slot in the order only if that slot has failed."""
    return run("fw_printenv", "--no-header", "BOOT_ORDER").split()[0] != booted()
