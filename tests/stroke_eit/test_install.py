"""The plain install, as a user gets it: away from the checkout, and without torch."""

import json
import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


PIP = [sys.executable, "-m", "pip", "--quiet"]


def wheel_from(source, folder):
    subprocess.run(
        [*PIP, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, source], check=True
    )
    return next(folder.glob("*.whl"))


def names(wheel):
    return {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """By way of the sdist, as pip builds it from an index."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder], cwd=ROOT, check=True
    )
    return wheel_from(next(folder.glob("*.tar.gz")), folder)


@pytest.fixture(scope="module")
def installed(tmp_path_factory, wheel):
    """It runs in a folder where the user has modules named like our folders."""
    folder = tmp_path_factory.mktemp("plain")
    venv.create(folder / "venv")
    install = ["install", "--no-compile", "--constraint", ROOT / "constraints.txt", wheel]
    subprocess.run([*PIP, "--python", folder / "venv/bin/python", *install], check=True)
    for name in "edge", "training", "export", "companions", "firmware_interface":
        (folder / f"{name}.py").write_text("raise RuntimeError('this one is the user\\'s')")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return lambda *arguments: subprocess.run(
        [folder / "venv/bin/python", "-m", "stroke_eit", *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )


def test_the_wheel_holds_one_name_and_the_same_files_from_any_source(wheel, tmp_path):
    assert {name.split("/")[0] for name in names(wheel)} == {"stroke_eit"}
    assert "stroke_eit/edge/models/head.bundle" in names(wheel)
    assert names(wheel_from(ROOT, tmp_path)) == names(wheel)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a clone")
def test_a_git_url_gives_the_linked_folders(tmp_path):
    assert "stroke_eit/edge/models/head.bundle" in names(wheel_from(f"git+{ROOT.as_uri()}", tmp_path))


def test_the_demo_runs_from_a_wheel(installed):
    result = installed("demo", "--json")
    assert result.returncode == 0, result.stderr
    assert {"none", "ischemia", "bleed"} <= {
        json.loads(line).get("verdict") for line in result.stdout.splitlines()
    }


@pytest.mark.parametrize("command", ["train", "export", "finetune", "reproduce"])
def test_training_commands_say_how_to_install_their_extra(installed, command):
    result = installed(command)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "pip install 'stroke-eit[train]'" in result.stderr


def test_companions_say_how_to_install_their_extra(installed):
    result = installed("companion", "evaluate", "eeg", ".")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "pip install 'stroke-eit[companions]'" in result.stderr
