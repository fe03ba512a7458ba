"""The tutorial's commands print what it shows, but for the numbers."""

import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from stroke_eit.cli import main

TEXT = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()


def words(line):
    return re.sub(r"[-+]?\d+(\.\d+)?", "0", line.strip())


def test_the_tutorial_can_be_followed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    steps = re.findall(r"^\$ stroke-eit (.+)\n((?:[^$`].*\n)*)", TEXT, re.MULTILINE)
    assert len(steps) > 5
    for command, shown in steps:
        result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        assert set(map(words, shown.splitlines())) - {"..."} <= set(map(words, result.output.splitlines()))

    exec(re.search(r"```python\n(.+?)```", TEXT, re.DOTALL)[1], {})
    assert f"This prints `{capsys.readouterr().out.strip()}`" in TEXT
