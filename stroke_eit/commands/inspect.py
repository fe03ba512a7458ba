"""`stroke-eit inspect`."""

from pathlib import Path

import click
import msgspec

from stroke_eit import options
from stroke_eit.errors import InputError
from stroke_eit.figure_files import figure_file
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.files.names import NameNeeded
from stroke_eit.firmware_interface.files.vectors import ProfileNeeded
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.inspection.summary import Part, summarise
from stroke_eit.terminal import printable

Report = tuple[object, list[str]]
"""For --json, and in words: a headline, then the details."""


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.FILE)
@click.option(
    "--plot",
    type=options.FILE,
    metavar="OUT",
    help="Draw channels, noise, reciprocity and electrodes, sound or not, in a new .png or .svg file.",
)
@options.profile
@options.as_json
def command(files: tuple[Path, ...], plot: Path | None, profile: Profile | None, as_json: bool) -> None:
    """Read each of FILES to its end, and say what it holds.

    For bare values with no profile, it prints the profile that makes them reciprocal.
    """
    device, failed = profile or Profile(), False
    if plot:
        if len(files) > 1:
            raise click.UsageError("--plot draws one file")
        _draw(files[0], device, plot)
    for file in files:
        try:
            fields, (headline, *details) = _report(file, device)
        except InputError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            failed = True
        else:
            words = "\n  ".join(
                [f"{click.style(printable(str(file)), bold=True)}: {headline}", *map(printable, details)]
            )
            click.echo(msgspec.json.encode(fields) if as_json else words)
    if failed:
        raise SystemExit(2)


def _draw(file: Path, profile: Profile, out: Path) -> None:
    with figure_file(out) as save:
        from stroke_eit.inspection.figure import figure
        from stroke_eit.inspection.survey import follow

        course = follow(read(file, profile))
        span = f"frames 1 to {course.frames}" if course.frames > 1 else "frame 1"
        save(figure(course, f"{printable(file.name)}: {span}"))


def _report(file: Path, profile: Profile) -> Report:
    name = printable(str(file))
    try:
        summary = summarise(file, profile, name)
    except NameNeeded as several:
        lines = [f"{key:<20} {description}" for key, description in several.contents.items()]
        headline = f"several recordings; name one, as in {name}:{printable(next(iter(several.contents)))}"
        return {"file": name, "contents": several.contents}, [headline, *lines]
    except ProfileNeeded as bare:
        return _suggestion(name, bare)
    facts = [f"{key:<11} {fact}" for part in summary.parts for key, fact in _facts(part).items()]
    return summary, [f"{summary.format}, frames: {summary.frames}", *facts]


def _suggestion(name: str, bare: ProfileNeeded) -> Report:
    from stroke_eit.inspection.orders import suggest_profile

    values = f"{' x '.join(map(str, bare.values.shape or [1]))} bare values"
    if (found := suggest_profile(bare.values)) is None:
        raise InputError(
            f"{name}: no usual order on a ring makes its {values} reciprocal: describe them in a profile, "
            "with vectors, or save them as a CSV with a header row"
        ) from bare
    return {"file": name, "shape": bare.values.shape} | msgspec.structs.asdict(found), [
        f"{values}. This profile makes them reciprocal to {found.reciprocity_misfit:.1%}:",
        *found.toml().splitlines(),
        *[f"# That makes {found.frames} frames. If they are frequencies, list those under hz."]
        * (found.frames > 1),
        "# The values cannot tell these: add amperes_rms, hz, unit, nose and clockwise.",
        "# Save the profile as a .toml file, and give it with --profile.",
    ]


def _facts(part: Part) -> dict[str, str]:
    duration = f" over {part.seconds:.4g} s" if part.seconds else ""
    low, high = (f"{1e3 * amperes:.4g}" for amperes in part.amperes_rms)
    current = f"{low if low == high else f'{low} to {high}'} mA rms"
    missing = f", and {part.missing_channels} are at times not measured" * bool(part.missing_channels)
    if part.layout:
        places = {"places": " ".join(part.layout.names) or "stated"}
    else:
        places = {"numbering": f"{' '.join(map(str, part.numbering))} (counter-clockwise from the nose)"}
    return {
        "frames": f"{part.frames}{duration}{', emulated' * part.emulated}",
        "values": "complex" if part.complex else "real",
        "electrodes": f"{part.electrodes}",
        **places,
        "injections": f"{part.injections}, of rank {part.rank}",
        "channels": f"{part.channels}, of which {part.driven_channels} touch a driven electrode{missing}",
        "frequency": ", ".join(f"{hz:g} Hz" if hz else "not stated" for hz in part.hz),
        "current": current if part.current_stated else f"not stated; the ohms assume {current}",
        "ohms": "{:.4g} to {:.4g}".format(*part.ohms),
    }
