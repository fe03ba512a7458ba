"""Running other programs."""

import subprocess
from pathlib import Path

from stroke_eit.errors import StrokeEitError


class ProgramError(StrokeEitError):
    """A program is missing or has failed."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


def run(*command: str | Path, stdin: str = "") -> str:
    """A program's output. If it fails, the last line of its complaint becomes the error."""
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, errors="replace")
    except FileNotFoundError as error:
        raise ProgramError(f"{command[0]} is not installed") from error
    if done.returncode:
        lines = (done.stderr.strip() or done.stdout.strip() or f"status {done.returncode}").splitlines()
        raise ProgramError(f"{Path(command[0]).name}: {lines[-1]}", done.stdout)
    return done.stdout
