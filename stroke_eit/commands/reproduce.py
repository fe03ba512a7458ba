from pathlib import Path

import click

from stroke_eit import options
from stroke_eit.export.studies import export_model
from stroke_eit.training.studies.paper import PAPERS, find_paper
from stroke_eit.training.studies.runner import reproduce


@click.command()
@click.option("--size", type=click.Choice(["small", "default", "full"]), default="default", show_default=True)
@click.option("--paper", type=click.Choice(list(PAPERS)), help="Run and report this paper alone.")
@click.option("--build", type=options.FILE, default="build", show_default=True, help="The folder for output.")
def command(size: str, paper: str | None, build: Path) -> None:
    """Run the papers' studies, with our model beside theirs. An interrupted run resumes."""
    folder = build / "reproduce"
    rows = reproduce(
        [find_paper(name)(size) for name in ([paper] if paper else PAPERS)], folder, export_model
    )
    click.echo(f"Wrote {len(rows)} rows to {folder / 'results.json'}. The report is {folder / 'report.md'}")
