"""Faults that are not our bugs. Each message names the cause and, where there is one, the fix."""


class StrokeEitError(Exception):
    """Something that the user can mend. Commands print it as one line and exit with status 2."""


class InputError(StrokeEitError, ValueError):
    """A file, profile, bundle or argument cannot be used."""
