from pathlib import Path

import click
import msgspec

from stroke_eit import options
from stroke_eit.edge.daemon.doctor import Doctor
from stroke_eit.edge.home import home
from stroke_eit.terminal import printable

COLOURS = {"ok": "green", "failed": "red", "skipped": "yellow"}


@click.command()
@click.option("--port", metavar="PATH", help="The front end's port, in place of the profile's.")
@click.option("--profile", type=options.FILE, help="A TOML file that describes the device.")
@options.model
@options.runtime
@options.as_json
def command(port: str | None, profile: Path | None, model: str, runtime: str, as_json: bool) -> None:
    """Check the profile, model, cache, store and port. If any check fails, the exit status is 2.

    Given a port, it runs a contact check, so current flows for a few frames.
    """
    failed = False
    for finding in Doctor(home(), profile, port, model, runtime).findings():
        failed |= finding.state == "failed"
        state = click.style(f"{finding.state:<8}", fg=COLOURS[finding.state], bold=True)
        line = f"{state} {finding.check:<8} {printable(finding.detail)}"
        click.echo(msgspec.json.encode(finding) if as_json else line)
    if failed:
        raise SystemExit(2)
