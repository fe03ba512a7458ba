"""Where this device keeps its own files."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """The folder for exams, installed models and the pairing secret."""
    # No shell expands the ~ in a quoted value or in a unit file.
    return Path(os.environ.get("STROKE_EIT_HOME") or user_data_path("stroke-eit")).expanduser()
