"""`stroke-eit record`."""

import math
import signal
from pathlib import Path
from time import monotonic

import click
from msgspec.structs import replace

from stroke_eit import options
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.drivers import open_driver
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.firmware_interface.recording import SUFFIX, RecordingWriter

SYNC_SECONDS = 1.0


@click.command()
@click.argument("out", type=options.FILE)
@click.option("--port", metavar="PATH", help="The front end's port, in place of the profile's.")
@options.profile
@click.option("--frames", type=click.IntRange(1), help="Stop after this many frames.")
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help="Stop after this long.")
def command(
    out: Path, port: str | None, profile: Profile | None, frames: int | None, seconds: float | None
) -> None:
    """Save a front end's frames to OUT, a new .seit file, until a limit or Ctrl-C.

    If it breaks off before its limit, the frames so far are kept, and whatever reads them says so.
    """
    if out.suffix != SUFFIX:
        raise InputError(f"{out}: the name must end in {SUFFIX}; `stroke-eit convert` makes a CSV of it")
    device = profile or Profile()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    saved, whole = 0, False
    with open_driver(replace(device, port=port or device.port)) as driver:
        writer = RecordingWriter(out)
        try:
            driver.start()
            synced, end = monotonic(), monotonic() + (seconds or math.inf)
            while saved != frames and monotonic() < end:
                for frame in driver.receive(0.1)[: frames and frames - saved]:
                    writer.append(frame)
                    saved += 1
                if monotonic() > synced + SYNC_SECONDS:
                    writer.sync()
                    synced = monotonic()
            whole = True
        except KeyboardInterrupt:
            whole = frames is None and seconds is None  # with no limit, this is how a recording ends
        finally:
            writer.close(whole=whole)
            if saved:
                counts = f"{saved} frames saved, {driver.lost} lost, {driver.damaged} damaged messages"
                click.echo(f"{out}: {counts}{'' if whole else '; it broke off early'}")
            else:
                out.unlink()
    if not saved:
        raise InputError("no frame came, so nothing was saved")
