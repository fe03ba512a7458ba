from pathlib import Path

import click
import msgspec

from stroke_eit import options
from stroke_eit.api.monitoring import follow
from stroke_eit.edge.monitoring.events import FINDINGS, Event, Outlook, clock, describe
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.terminal import COLOURS, printable

ESTIMATE_SECONDS = 600.0
"""People are shown an estimate this often. Programs get every one."""
SETTLED_SECONDS = 600.0
"""The smallest visible bleed is one that grows, so it says nothing of a shorter recording."""

anatomy = click.option(
    "--anatomy", type=options.FILE, help="The patient's labelled volume, or what `anatomy` made of it."
)


@click.command()
@click.argument("file", type=options.FILE)
@options.model
@click.option("--reference", type=options.FILE, help="An earlier recording to take the baseline from.")
@anatomy
@options.profile
@click.option(
    "--rate", type=float, help="Frames a second, where they have no time.  [default: the profile's, or 1]"
)
@click.option("--json", "as_json", is_flag=True, help="Print every event as a JSON line.")
def command(
    file: Path,
    model: str,
    reference: Path | None,
    anatomy: Path | None,
    profile: Profile | None,
    rate: float | None,
    as_json: bool,
) -> None:
    """Follow a long recording as the daemon would, and report each alarm.

    The baseline comes from the start of the file, unless --reference gives one.
    """
    shown, movements, alarms = 0.0, 0, []
    for monitor, state, events in follow(file, model, reference, anatomy, profile, rate):
        outlook = monitor.outlook(state)
        for event in events:
            movements += event.event == "movement"
            alarms += [event.cause in FINDINGS] * (event.event == "alarm")
            if as_json:
                click.echo(msgspec.json.encode(event))
            elif event.event != "movement" and (
                event.event != "estimate" or event.seconds >= shown + ESTIMATE_SECONDS
            ):
                shown = event.seconds if event.cause in FINDINGS else shown
                click.echo(_line(event))
    if not as_json:
        click.echo(_summary(outlook, alarms, movements))


def _line(event: Event) -> str:
    label = f"{event.event:<17}"
    if event.event == "alarm":
        label = click.style(
            f"{f'ALARM {event.cause}':<17}", fg=COLOURS.get(event.cause or "", "yellow"), bold=True
        )
    place = " At ({:.0f}, {:.0f}, {:.0f}) mm.".format(*event.position_mm) if event.position_mm else ""
    return f"{clock(event.seconds):>8}  {label} {printable(describe(event))}{place}"


def _summary(outlook: Outlook, alarms: list[bool], movements: int) -> str:
    counts = (
        f"alarms for a finding {sum(alarms)}, technical alarms {alarms.count(False)}, movements {movements}"
    )
    words = f"Monitored for {clock(outlook.seconds)}: {counts}."
    if outlook.condition in ("bad_signal", "inconclusive"):
        return f"{words} At the end, {printable(outlook.reason)}."
    if outlook.smallest_ml is not None and outlook.seconds >= SETTLED_SECONDS:
        words += f" At the end, a deep bleed could be seen from about {outlook.smallest_ml:.0f} mL."
    elif outlook.smallest_ml is not None and not outlook.finding:
        words += " That is too short to see a bleed grow: `classify` judges a scan."
    return words if outlook.finding else f"{words} A lesion that was there at the baseline does not show."
