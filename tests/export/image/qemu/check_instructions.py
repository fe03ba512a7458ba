"""How much work one verdict is for an ARM core, counted exactly on QEMU's `virt` machine."""

import json
import shutil
import subprocess
from pathlib import Path

from stroke_eit.edge.system.programs import run
from stroke_eit.export.image.__main__ import OUT, ROOT_SLOT, TREE
from tests.export.image.qemu.machine import PATIENCE

INIT = """#!/bin/sh -ea
. /opt/stroke-eit/environment
mount -t tmpfs tmpfs /var/cache
cp -r /opt/stroke-eit/cache /var/cache/stroke-eit
/opt/stroke-eit/bin/python -P /count_instructions.py
sleep 1  # for the console to drain
"""


def test_bytes_to_verdict_takes_at_most_five_million_instructions(tmp_path):
    extra, root = tmp_path / "extra", shutil.copy(ROOT_SLOT, tmp_path)
    extra.mkdir()
    shutil.copy(Path(__file__).with_name("count_instructions.py"), extra)
    (extra / "init").write_text(INIT)
    (extra / "init").chmod(0o755)
    run("mksquashfs", extra, root, "-no-recovery")
    console = subprocess.check_output(
        [
            *("qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a53", "-m", "1024", "-no-reboot"),
            *("-icount", "shift=0,sleep=off", "-nodefaults", "-display", "none", "-serial", "stdio"),
            *("-kernel", next(TREE.glob("boot/vmlinuz-*")), "-initrd", next(TREE.glob("boot/initrd.img-*"))),
            *("-drive", f"file={root},if=none,id=root,format=raw", "-device", "virtio-blk-device,drive=root"),
            *("-append", "console=ttyAMA0 quiet root=/dev/vda ro init=/init panic=-1"),
        ],
        stdin=subprocess.DEVNULL,
        text=True,
        timeout=PATIENCE,
    )
    assert "exitcode=0x00000000" in console, console
    rows = [json.loads(line) for line in console.splitlines() if line.startswith("{")]
    monitoring = {row["model"]: row for row in rows if "each_second" in row}
    (OUT / "monitoring-instructions.json").write_text(json.dumps(list(monitoring.values()), indent=1))
    rows = [row for row in rows if "total" in row]
    rows.sort(key=lambda row: row["total"])
    dearest = {(row["model"], row["mode"], row["runtime"]): row for row in rows}
    (OUT / "instructions.json").write_text(json.dumps(list(dearest.values()), indent=1))
    print("", *(dearest[key] for key in sorted(dearest)), *monitoring.values(), sep="\n")
    assert max(row["total"] for row in rows if row["model"] == "head") <= 5_000_000
    assert monitoring["cap"]["each_second"] <= 20_000_000
