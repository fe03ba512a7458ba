"""`stroke-eit emulate`."""

import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import click

from stroke_eit import options
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.emulators import Emulator, WireFirmware
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.profile import Profile

Source = Callable[[], Iterable[Frame]]


@click.command()
@click.argument("files", nargs=-1, type=options.FILE)
@options.model
@click.option("--case", metavar="NAME", help="Stream only this one of the model's samples.")
@options.profile
@click.option(
    "--rate", type=click.FloatRange(0.1, 10_000), default=20, show_default=True, help="Frames a second."
)
@click.option(
    "--hold",
    type=click.FloatRange(0, 600),
    default=5,
    show_default=True,
    help="Seconds for which a short file or a sample repeats before the next.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Seeds the noise.")
def command(
    files: tuple[Path, ...],
    model: str,
    case: str | None,
    profile: Profile | None,
    rate: float,
    hold: float,
    seed: int,
) -> None:
    """Act as a front end: print a port's path, then stream FILES in turn until stopped.

    Without FILES, it streams the simulated samples of --model. Each frame gets fresh noise at 80 dB.
    A current over the patient limit is lowered, keeping the ohms.
    """
    if files and case:
        raise InputError("give either FILES or --case")
    if not rate * hold >= 0:
        raise InputError("--rate and --hold must be numbers")
    sources = [partial(read, file, profile) for file in files] or _samples(model, case)
    for file, source in zip(files, sources, strict=False):
        if next(iter(source()), None) is None:
            raise InputError(f"{file}: it holds no frames")
    frames = _playlist(sources, round(rate * hold))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    firmware = WireFirmware(unasked=True)
    with (
        suppress(KeyboardInterrupt),
        Emulator(frames, rate=rate, seed=seed, loop=False, firmware=firmware) as emulator,
    ):
        click.echo(emulator.port)
        emulator.wait()


def _samples(model: str, case: str | None) -> Sequence[Source]:
    samples = load_bundle(model).samples
    if case and case not in (names := [sample.name for sample in samples]):
        raise InputError(f"the model has no sample {case!r}; choose from {', '.join(names)}")
    # A sample that needs a baseline means nothing to a daemon that has none.
    chosen = [sample for sample in samples if (sample.name == case if case else not sample.reference)]
    return [partial(iter, sample.frames) for sample in chosen or samples]


def _playlist(sources: Sequence[Source], least: int) -> Iterator[Frame]:
    """Each source in turn, repeated until it has given `least` frames. A long one is not kept in memory."""
    for source in cycle(sources):
        frames = iter(source())
        opening = list(islice(frames, least + 1))
        yield from islice(cycle(opening), max(least, len(opening)))
        yield from frames
