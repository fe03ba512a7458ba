"""A Raspberry Pi 3 in QEMU with no network, started through the card's own U-Boot."""

import base64
import os
import re
import socket
import subprocess
import time
from itertools import count

from stroke_eit.edge.system.programs import run
from stroke_eit.export.image.disk import extent
from stroke_eit.export.image.rootfs import FILES

PATIENCE = 1800
MINI_UART = "/soc/serial@7e215040"
# All that differs from a real boot: a console and a root shell on the mini UART, longer time limits, Numba's
# own account of its work, and no hardware watchdog, which in QEMU fires as soon as it is started.
SLOW = {"stroke-eit": b"[Service]\nWatchdogSec=600", "stroke-eit-trial": b"[Service]\nTimeoutStartSec=1800"}
KERNEL_OPTIONS = (
    "console=ttyS1,115200 systemd.debug_shell=ttyS1 systemd.watchdog_sec=0 "
    "systemd.default_device_timeout_sec=900 systemd.default_timeout_start_sec=900 "
    "systemd.setenv=NUMBA_DEBUG_CACHE=1 systemd.setenv=NUMBA_DUMP_IR=1"
) + "".join(
    f" systemd.set_credential_binary=systemd.unit-dropin.{unit}.service:{base64.b64encode(text).decode()}"
    for unit, text in SLOW.items()
)
BEFORE_LINUX = (
    f"before_linux=fdt addr ${{tree_at}}; fdt resize; fdt set {MINI_UART} status okay; "
    f"fdt rm {MINI_UART} pinctrl-0; setenv bootargs ${{bootargs}} {KERNEL_OPTIONS}\n"
)


class Machine:
    def __init__(self, image, folder, port):
        """`port` is the terminal that is wired to the header UART."""
        self.folder, self.port, self.card = folder, port, folder / "card.img"
        self._process, self._serial = None, count()
        run("zstd", "-dq", "--sparse", image, "-o", self.card)
        os.truncate(self.card, 4 * 2**30)
        self._fat = f"{self.card}@@{extent('boot').start}"
        environment = (FILES / "uboot.env.txt").read_text() + BEFORE_LINUX
        run("mkenvimage", "-s", "0x4000", "-o", folder / "uboot.env", "-", stdin=environment)
        self.put(folder / "uboot.env")
        run("mcopy", "-i", self._fat, "::u-boot.bin", "::bcm2837-rpi-3-b.dtb", folder)

    def put(self, *files):
        """Copy files to the boot partition, as the owner does with the card in another computer."""
        run("mcopy", "-o", "-i", self._fat, *files, "::")

    def read(self, name):
        return run("mtype", "-i", self._fat, f"::{name}")

    def files(self):
        return {line.removeprefix("::/") for line in run("mdir", "-b", "-i", self._fat, "::").splitlines()}

    def switch_on(self):
        self.console = ""
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(PATIENCE)
        with theirs:
            self._process = subprocess.Popen(
                [
                    *("qemu-system-aarch64", "-M", "raspi3b", "-no-reboot"),
                    *("-nodefaults", "-display", "none"),
                    *("-accel", "tcg,thread=single"),  # or the three cores that U-Boot parks spin on the host
                    *("-kernel", self.folder / "u-boot.bin", "-dtb", self.folder / "bcm2837-rpi-3-b.dtb"),
                    *("-drive", f"file={self.card},if=sd,format=raw"),
                    *("-chardev", f"serial,id=header,path={self.port}", "-serial", "chardev:header"),
                    *("-chardev", f"socket,id=console,fd={theirs.fileno()}", "-serial", "chardev:console"),
                ],
                pass_fds=[theirs.fileno()],
            )

    def cut_power(self):
        if self._process:
            self._process.kill()
            self.until_restart()

    def until_restart(self):
        """QEMU exits where the board would restart."""
        while self._listen():
            pass
        self._process.wait()
        self._socket.close()
        self._process = None

    def expect(self, pattern):
        deadline = time.monotonic() + PATIENCE
        while not (match := re.search(pattern, self.console)):
            assert time.monotonic() < deadline and self._listen(), (
                f"no {pattern!r} in:\n{self.console[-3000:]}"
            )
        return match

    def boot(self):
        """Switch on, and wait for the device's report."""
        self.switch_on()
        self.expect("Research use only")
        self.shell("systemctl is-system-running --wait || true")

    def shell(self, script):
        number, encoded = next(self._serial), base64.encodebytes(script.encode()).decode()
        self._socket.sendall(
            f"base64 -d > /run/script <<END\n{encoded}END\n"
            f'sh -e /run/script > /run/output 2>&1; echo "<{number} $? $(base64 -w0 /run/output)>"\n'.encode()
        )
        status, encoded = self.expect(rf"<{number} (\d+) ([\w+/=]*)>").groups()
        output = base64.b64decode(encoded).decode()
        assert status == "0", output
        return output.strip()

    def fetch(self, path):
        """A copy of a file in the running guest."""
        copy = self.folder / self.shell(f"basename {path}")
        copy.write_bytes(base64.b64decode(self.shell(f"base64 {path}")))
        return copy

    def _listen(self):
        try:
            heard = self._socket.recv(65536).decode(errors="replace")
        except ConnectionResetError:
            return False
        self.console += heard
        with (self.folder / "console.log").open("a") as log:
            log.write(heard)
        return bool(heard)
