"""`stroke-eit inspect`."""

from pathlib import Path

import click
import msgspec

from stroke_eit import options
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files.summary import Summary, summarise
from stroke_eit.firmware_interface.profile import Profile


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.FILE)
@options.profile
@options.as_json
def command(files: tuple[Path, ...], profile: Profile | None, as_json: bool) -> None:
    """Read each of FILES to its end, and say what it holds."""
    device, failed = profile or Profile(), False
    for file in files:
        try:
            summary = summarise(file, device)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            failed = True
        else:
            click.echo(msgspec.json.encode(summary) if as_json else _in_words(summary))
    if failed:
        raise SystemExit(2)


def _in_words(summary: Summary) -> str:
    lines = [f"{click.style(summary.file, bold=True)}: {summary.format}, frames: {summary.frames}"]
    for part in summary.parts:
        duration = f" over {part.seconds:.4g} s" if part.seconds else ""
        low, high = (f"{1e3 * amperes:.4g}" for amperes in part.amperes_rms)
        facts = {
            "frames": f"{part.frames}{duration}{', emulated' * part.emulated}",
            "values": "complex" if part.complex else "real",
            "electrodes": f"{part.electrodes}",
            "numbering": f"{' '.join(map(str, part.numbering))} (counter-clockwise from the nose)",
            "injections": f"{part.injections}, of rank {part.rank}",
            "channels": f"{part.channels}, of which {part.driven_channels} touch a driven electrode",
            "frequency": ", ".join(f"{hz:g} Hz" if hz else "not stated" for hz in part.hz),
            "current": f"{low if low == high else f'{low} to {high}'} mA rms",
            "ohms": "{:.4g} to {:.4g}".format(*part.ohms),
        }
        lines += [f"  {name:<11} {fact}" for name, fact in facts.items()]
    return "\n".join(lines)
