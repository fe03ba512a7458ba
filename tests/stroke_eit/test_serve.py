import fcntl
import os
import resource
import signal
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import httpx
import psutil
import pytest
from click.testing import CliRunner

import stroke_eit
from stroke_eit.cli import main
from stroke_eit.edge.home import home
from stroke_eit.edge.store.index import Store
from stroke_eit.edge.store.replay import Replay
from stroke_eit.firmware_interface.emulators import Emulator, WireFirmware
from stroke_eit.firmware_interface.files import read, write
from tests.edge.daemon.rig import case, kinds, next_line, page_url, serve, stored, stored_exams
from tests.edge.store.exams import long_exam
from tests.firmware_interface.waiting import until


def test_as_a_service_it_notifies_serves_stays_small_and_stops_cleanly(tmp_path):
    stroke_eit.classify(case("bleed"), "tank")  # fills Numba's cache, for a warm start
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, Emulator(case("bleed")) as emulator:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(60)
        environment = os.environ | {"NOTIFY_SOCKET": str(tmp_path / "notify")}
        with serve(emulator.port, "--http", "0", env=environment) as child:
            assert systemd.recv(999) == b"READY=1"
            assert systemd.recv(999).startswith(b"WATCHDOG=1\nSTATUS=monitor")
            assert next_line(child).items() >= {"verdict": "bleed", "exam": 1, "emulated": True}.items()
            url = page_url(child)
            until(lambda: (httpx.get(f"{url}/api/status").json()["verdict"] or {}).get("verdict") == "bleed")
            until(lambda: httpx.get(f"{url}/api/picture.svg").is_success)
            assert psutil.Process(child.pid).memory_info().rss < 256e6
            with httpx.stream("GET", f"{url}/api/events"):
                child.send_signal(signal.SIGTERM)
                assert child.wait(60) == 0
            assert "Traceback" not in child.stderr.read()
        until(lambda: not emulator.driving)
    assert kinds()[-1] == "shutdown"
    assert {path.stat().st_mode & 0o077 for path in home().rglob("*")} == {0}


def test_a_daemon_that_died_while_monitoring_raises_an_alarm_when_it_returns():
    with Emulator(case("none")) as emulator:
        with serve(emulator.port) as child:
            next_line(child)
        with serve(emulator.port, "--http", "0", "--idle") as child:
            status = httpx.get(f"{page_url(child)}/api/status", timeout=60).json()
    assert (status["activity"], status["alarm"]["cause"]) == ("idle", "restart")


def test_writes_that_fail_are_loud_and_leave_a_store_that_replays(tmp_path):
    write(tmp_path / "empty.csv", case("none"))
    with (
        Emulator(case("bleed"), rate=100) as emulator,
        serve(emulator.port, "--reference", tmp_path / "empty.csv") as child,
    ):
        lines = [next_line(child)]
        for size, exam in (20_000, None), (resource.RLIM_INFINITY, 1):
            resource.prlimit(child.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
            until(
                lambda exam=exam: (
                    lines.append(next_line(child)) or [line["exam"] for line in lines[-5:]] == [exam] * 5
                )
            )
        child.terminate()
        assert "NOT RECORDING" in child.communicate()[1]
    assert {(line["verdict"], line["mode"]) for line in lines} == {("bleed", "change")}
    with Store(home()) as store:
        same = {
            entry.number for entry, again in Replay(store, store.exam(1)).verdicts() if again == entry.verdict
        }
    assert same >= {line["number"] for line in lines if line["exam"]}


def test_a_home_that_cannot_be_made_does_not_stop_verdicts(tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {"STROKE_EIT_HOME": str(tmp_path / "file" / "home")}
    with Emulator(case("bleed")) as emulator, serve(emulator.port, env=environment) as child:
        assert next_line(child).items() >= {"verdict": "bleed", "exam": None}.items()
        assert "NOT RECORDING" in child.stderr.readline()


def test_a_measured_tank_gets_the_verdict_that_classify_gives(data):
    path = data / "kit4/datamat_1_2.mat"
    with Emulator(read(path)) as emulator, serve(emulator.port) as child:
        line, direct = next_line(child), stroke_eit.classify(path, "tank")
    assert line["verdict"] == direct.verdict
    assert line["probabilities"] == pytest.approx(direct.probabilities, abs=0.02)


def test_too_much_current_ends_it_before_any_flows():
    frames = [replace(frame, amperes=0.02) for frame in case("none")]
    with Emulator(frames, firmware=WireFirmware(lawful=False)) as emulator, serve(emulator.port) as child:
        printed, logged = child.communicate(timeout=60)
    assert (child.returncode, printed, emulator.sent) == (2, "", 0)
    assert logged.count("\n") == 1
    assert "limit" in logged


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--idle"], "needs --http"),
        (["--http", "everywhere"], "HOST:PORT"),
        (["--idle", "--http", "0", "--resume"], "cannot go with --idle"),
        (["--window", "1"], "range"),
        (["--model", "nothing"], "no model"),
        (["--model", "tank", "--reference", "missing.csv"], "missing.csv"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    result = CliRunner().invoke(main, ["serve", *arguments])
    assert result.exit_code == 2
    assert message in result.stderr


def test_output_that_nobody_reads_or_that_is_full_and_a_locked_index_delay_no_verdict():
    unread, pipe = os.pipe()
    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
    with Store(home()) as store:
        store.exams()
    with (
        Emulator(case("none"), rate=400) as emulator,
        closing(sqlite3.connect(home() / "exams/index.sqlite", isolation_level=None)) as lock,
    ):
        lock.execute("BEGIN EXCLUSIVE")
        with serve(emulator.port, stdout=pipe, stderr=pipe) as child:
            until(
                lambda: stored_exams() and sum(stored_exams()[0].outcomes.values()) > 60
            )  # 15 fill the pipe
            emulator.play(case("bleed"))
            until(lambda: "alarm bleed" in kinds())
            child.terminate()
            assert child.wait(60) == 0
        with Path("/dev/full").open("w") as full, serve(emulator.port, stdout=full) as child:
            logged = next(line for line in child.stderr if "standard output" in line)
            until(lambda: len(stored(2).entries.latest(9)) == 9)
            child.terminate()
            assert (child.wait(60), "No space" in logged) == (0, True)
            assert "Traceback" not in child.stderr.read()
    os.close(unread)
    os.close(pipe)


def test_sigterm_during_a_replay_and_an_export_ends_both_quietly():
    long_exam(100_000)
    with serve(home() / "no port", "--http", "0", "--idle") as child, ThreadPoolExecutor(1) as thread:
        url = f"{page_url(child)}/api/exams/1"
        replay = thread.submit(httpx.post, f"{url}/replay", timeout=60)
        with httpx.stream("GET", f"{url}/export.csv", timeout=60) as export:
            until(lambda: any(each.path.endswith(".seit") for each in psutil.Process(child.pid).open_files()))
            child.terminate()
            with pytest.raises(httpx.TransportError):
                export.read()
        assert (replay.result().status_code, child.wait(60)) == (503, 0)
        assert "Traceback" not in child.stderr.read()
