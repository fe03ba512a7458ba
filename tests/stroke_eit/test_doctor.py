import json

import pytest
from click.testing import CliRunner

from stroke_eit.cli import main
from stroke_eit.edge.home import home
from stroke_eit.firmware_interface.emulators import Emulator
from tests.edge.daemon.rig import case
from tests.firmware_interface.waiting import until
from tests.tanks import dead


def doctor(*arguments):
    """The checks that passed, and what each that failed said."""
    result = CliRunner().invoke(main, ["doctor", "--json", "--model", "tank", *map(str, arguments)])
    findings = [json.loads(line) for line in result.stdout.splitlines()]
    failed = {each["check"]: each["detail"] for each in findings if each["state"] == "failed"}
    assert result.exit_code == (2 if failed else 0)
    return {each["check"] for each in findings if each["state"] == "ok"}, failed


def test_a_healthy_device_passes_and_is_left_without_current():
    with Emulator(case("none")) as emulator:
        assert doctor("--port", emulator.port) == (
            {"profile", "model", "cache", "store", "port", "signal"},
            {},
        )
        until(lambda: not emulator.driving)


def test_a_dead_electrode_is_named():
    with Emulator([dead(case("none")[0], 7)]) as emulator:
        assert "electrode 7" in doctor("--port", emulator.port)[1]["signal"]


@pytest.mark.parametrize(
    ("tamper", "advice"), [(lambda data: b"", "silent"), (lambda data: b"?" * 9, "baud")]
)
def test_a_port_that_gives_no_frames_says_what_to_change(tmp_path, tamper, advice):
    (tmp_path / "quick.toml").write_text("timeout_seconds = 0.5")
    with Emulator(case("none"), tamper=tamper) as emulator:
        assert advice in doctor("--port", emulator.port, "--profile", tmp_path / "quick.toml")[1]["port"]


def test_one_fault_does_not_hide_the_others(tmp_path):
    (tmp_path / "typo.toml").write_text("prot = 'x'")
    (tmp_path / "torn.bundle").write_bytes(b"PK")
    (home() / "exams").mkdir()
    (home() / "exams").chmod(0o755)
    _, failed = doctor("--profile", tmp_path / "typo.toml", "--model", tmp_path / "torn.bundle")
    assert failed.keys() == {"profile", "model", "store"}
    assert "chmod 700" in failed["store"]
