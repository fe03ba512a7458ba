"""Faults that are not our bugs. Each message names the cause and, where there is one, the fix."""

import shlex
import sys


class StrokeEitError(Exception):
    """Something that the user can mend. Commands print it as one line and exit with status 2.

    Examples
    --------
    >>> try:
    ...     stroke_eit.classify("missing.csv")
    ... except stroke_eit.StrokeEitError as error:
    ...     print(error)
    missing.csv: No such file or directory
    """


class InputError(StrokeEitError, ValueError):
    """A file, profile, bundle or argument cannot be used."""


class OutputError(StrokeEitError, OSError):
    """A file cannot be made or written: it exists already, or the disk is full."""


class DriverError(StrokeEitError):
    """A front end cannot be used. The subclass says whether trying again can help."""


class LinkError(DriverError):
    """The port is missing, forbidden, unplugged, silent or garbled. Opening it again may succeed."""


class SetupError(DriverError):
    """The profile or the firmware must change first, so trying again is useless."""


class CurrentLimitError(SetupError):
    """The front end would pass more current than a patient may carry."""


def install_command(extra: str) -> str:
    """How to add an extra. pip reads its list from the installed copy, be that a wheel or a clone."""
    return f"{shlex.quote(sys.executable)} -m pip install 'stroke-eit[{extra}]'"
