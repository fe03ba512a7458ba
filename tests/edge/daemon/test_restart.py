"""Restarts. STROKE_EIT_SOAK=1 makes thirty of them in one night."""

import random
import signal
import socket
from contextlib import contextmanager
from subprocess import DEVNULL
from time import sleep

import httpx
import pytest

from stroke_eit.edge.daemon.demo import RecordedTime
from stroke_eit.edge.home import home
from stroke_eit.edge.monitoring.events import FINDINGS
from stroke_eit.edge.monitoring.monitor import Monitor
from stroke_eit.edge.monitoring.state import State
from stroke_eit.edge.store.folder import Folder
from stroke_eit.edge.store.replay import entry_frames
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.firmware_interface.emulators import Emulator
from stroke_eit.training.simulation.nights import demo_night
from tests.edge.daemon.rig import SOAK, case, idle_daemon, kinds, page_url, rig, serve, stored, stored_exams
from tests.firmware_interface.waiting import until

RESTARTS = 30 if SOAK else 2


def tear(path):
    """As a power cut leaves a file that was being appended to."""
    path.write_bytes(path.read_bytes() + b'{"event":"al\0\0\0')


def test_the_alarm_and_the_baseline_outlast_restarts_and_one_command_goes_on():
    with rig(case("none")) as made:
        alarm = made.raise_bleed()
        made.restart()
        made.restart(meanwhile=lambda: tear(stored().events.path))
        status = made.daemon.status()
        assert (status.alarm, status.baseline, status.exam, status.activity) == (alarm, True, 1, "idle")
        assert status.monitor.finding.cause == "bleed"
        until(lambda: not made.emulator.driving)
        before = made.results[-1].number
        result = made.next_result("monitor")
        assert (result.exam, result.number, result.verdict.mode) == (1, before + 1, "change")
        made.daemon.acknowledge(alarm.number)
        made.restart()
        assert made.daemon.status().alarm.cause == "restart"
    times = [entry.seconds for entry in stored().entries]
    assert times == sorted(times)
    assert (kinds().count("alarm bleed"), kinds().count("acknowledged bleed")) == (1, 1)


def test_a_damaged_state_starts_again_from_the_baseline_and_finds_the_bleed_again():
    with rig(case("none")) as made:
        made.daemon.acknowledge(made.raise_bleed().number)
        made.restart(meanwhile=lambda: stored().monitor_file.write_bytes(b"damage"))
        made.daemon.begin("monitor")
        assert made.alarm("bleed").exam == 1


def test_with_another_model_the_alarm_still_sounds_and_is_acknowledged_in_its_own_exam():
    with rig(case("none")) as made:
        alarm = made.raise_bleed()
    daemon = idle_daemon(home() / "port", "head")
    assert not daemon.take_over("always")
    assert (daemon.status().alarm, daemon.status().exam) == (alarm, None)
    daemon.acknowledge(alarm.number)
    assert (kinds()[-1], stored().unfinished.exists()) == ("acknowledged bleed", False)


def test_an_exam_that_was_ended_or_only_scanned_is_not_opened_again():
    with rig(case("none")) as made:
        made.take_baseline(case("none"))
        made.daemon.new_exam()
        made.restart()
        assert made.scan(case("none")).exam == 2
        made.restart()
        assert (made.daemon.status().alarm, made.scan(case("none")).exam) == (None, 3)


def test_the_operators_clock_dates_the_exam_and_tells_how_long_the_device_was_off():
    with rig(case("none")) as made:
        made.take_baseline(case("none"))
        made.daemon.set_clock(4e9, 330)
        made.restart()  # with the device's own clock, which is decades behind
        made.daemon.set_clock(4e9 + 7200, 330)
        made.next_result("monitor")
    (exam,) = stored_exams()
    assert (exam.started, exam.utc_offset_minutes) == (pytest.approx(4e9, abs=60), 330)
    assert exam.seconds == pytest.approx(7200, abs=120)


def night_time(entry):
    return entry_frames(stored(), entry)[-1].seconds


def reached():
    """The night's own time at the last stored verdict."""
    folder = Folder(home() / "exams", 1)
    return max((night_time(entry) for entry in folder.entries.latest(1)), default=0.0)


@contextmanager
def started(emulator, *options):
    """The daemon, before any tap. It must pass no current."""
    with (
        serve(
            emulator.port, "--model", "head", "--window", 8, "--http", 0, *options, stdout=DEVNULL
        ) as child,
        httpx.Client(base_url=f"{page_url(child)}/api", timeout=60) as api,
    ):
        until(lambda: not emulator.driving)
        assert api.get("status").json()["activity"] == "idle"
        yield child, api


def test_through_kills_and_a_failed_start_no_alarm_is_lost_and_the_night_reads_as_if_unbroken():
    bundle, chance, seen = load_bundle("head"), random.Random(0), {}
    hours, rate = (3, 1) if SOAK else (1.75, 0.1)
    night = list(demo_night(bundle, hours=hours, bleed_at_hours=hours - 1.25, rate=rate))
    stops = [*sorted(chance.sample(range(50, len(night) - 50), RESTARTS - 1)), len(night) - 16]

    def assert_nothing_is_lost(status):
        assert (status["exam"], status["baseline"], bool(status["alarm"])) == (1, True, True)
        assert not seen or (status["alarm"]["cause"] in FINDINGS and status["alarm"]["number"] >= min(seen))

    with Emulator(night, rate=200, loop=False, snr_db=None, firmware=RecordedTime()) as emulator:
        for index, stop in enumerate(stops):
            with started(emulator, *["--idle"] * (index % 2 == 0)) as (child, api):
                if index:
                    assert_nothing_is_lost(api.get("status").json())
                first = min(round(rate * (reached() + 20)), len(night) - 16) if index else 0
                emulator.play(night[first : max(stop, first) + 40])
                due = emulator.sent + stop - first
                api.post("monitor" if index else "baseline")
                until(lambda due=due: emulator.sent >= due)
                until(lambda stop=stop: sleep(0.1) or reached() >= night[stop].seconds)
                if (alarm := api.get("status").json()["alarm"]) and alarm["cause"] in FINDINGS:
                    seen[alarm["number"]] = alarm["message"]
                sleep(chance.uniform(0, 0.05))
                child.send_signal(signal.SIGTERM if index % 3 == 1 else signal.SIGKILL)
                child.wait(60)
        with (
            socket.create_server(("127.0.0.1", 0)) as taken,
            serve(emulator.port, "--http", taken.getsockname()[1]) as child,
        ):
            assert child.wait(60) == 2  # and with another model, too
        with started(emulator) as (_, api):
            assert_nothing_is_lost(api.get("status").json())

    found = [event for event in stored().events if event.cause in FINDINGS]
    assert seen and seen.items() <= {event.alarm: event.message for event in found}.items()
    _, unbroken = Monitor(Classifier(bundle)).step(State(), night)
    expected = [event for event in unbroken if event.cause in FINDINGS]
    ours = [
        (e.cause, night_time(stored().entries.at(e.seconds)), e.volume_ml)
        for e in found
        if e.event == "alarm"
    ]
    theirs = [(e.cause, e.seconds, e.volume_ml) for e in expected if e.event == "alarm"]
    print(f"restarted: {ours}, {found[-1].volume_ml} mL; unbroken: {theirs}, {expected[-1].volume_ml} mL")
    assert ours[-1][0] == theirs[-1][0] == "bleed"
    assert ours[0][1] == pytest.approx(theirs[0][1], abs=600)
    assert found[-1].volume_ml == pytest.approx(expected[-1].volume_ml, rel=0.3)

    slack, gaps = 40 + 16 / rate, [night[stop].seconds for stop in stops]
    ours = [night_time(stored().entries.at(e.seconds)) for e in stored().events if e.event == "movement"]
    theirs = [e.seconds for e in unbroken if e.event == "movement"]
    print(f"movements: {len(ours)} restarted, {len(theirs)} unbroken")
    for one, other in (ours, theirs), (theirs, ours):
        assert all(min(abs(time - each) for each in other + gaps) < slack for time in one)
