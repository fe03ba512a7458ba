from contextlib import closing
from dataclasses import replace
from itertools import cycle
from threading import Event
from time import sleep

import pytest

from stroke_eit.edge.daemon import acquisition, intake
from stroke_eit.edge.daemon.demo import RecordedTime
from stroke_eit.edge.daemon.intake import WINDOW
from stroke_eit.edge.home import home
from stroke_eit.edge.store import recorder
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.emulators import Emulator, WireFirmware
from stroke_eit.firmware_interface.pattern import Pattern
from tests.edge.daemon.rig import case, heads, idle_daemon, kinds, rig, running, stored
from tests.firmware_interface.waiting import until
from tests.tanks import METAL, dead, tank


def test_a_scan_gives_one_verdict_and_current_flows_only_when_asked(monkeypatch):
    with rig(case("bleed")) as made:
        until(lambda: made.daemon.status().connected)
        sleep(0.3)
        assert made.emulator.sent == 0
        assert made.next_result("scan").verdict.verdict == "bleed"
        until(lambda: made.daemon.counters.frames > 4 * WINDOW)
        assert (made.daemon.activity, len(made.results)) == ("contacts", 1)
        monkeypatch.setattr(acquisition, "TIME_LIMIT_SECONDS", 0)
        until(lambda: not made.emulator.driving and made.daemon.activity == "idle")
        assert made.daemon.status().verdict is None


def test_no_frame_of_the_last_subject_reaches_the_next_scan():
    with rig(case("none"), rate=1000) as made:
        for expected in ["bleed", "none", "ischemia"] * 3:
            result = made.scan(case(expected))
            assert result.verdict.verdict == expected
            assert all(
                frame.ohms == pytest.approx(case(expected)[0].ohms, abs=1e-3 * frame.ohms.std())
                for frame in result.frames
            )


def test_a_verdict_expires_when_frames_stop_and_does_not_come_back():
    muted = Event()
    options = {"tamper": lambda data: b"" if muted.is_set() else data, "fresh_seconds": 0.5}
    with rig(case("none"), **options) as made:
        until(lambda: made.next_result("scan") and made.daemon.status().verdict)
        muted.set()
        until(lambda: made.daemon.status().verdict is None)
        assert made.daemon.status().connected
        assert made.daemon.status().electrodes == []
        muted.clear()
        until(lambda: made.daemon.status().flowing)
        assert made.daemon.status().verdict is None


def test_a_stuck_daemon_shows_no_verdict_drops_the_oldest_frames_and_stops_the_current(monkeypatch):
    monkeypatch.setattr(intake, "QUEUE_FRAMES", 16)
    with rig(case("none"), fresh_seconds=0.3) as made, closing(Gate()) as gate:
        made.daemon.report = gate
        made.daemon.begin("monitor")
        until(lambda: made.daemon.counters.dropped_frames > 20 and made.daemon.status().verdict is None)
        monkeypatch.setattr(intake, "UNATTENDED_SECONDS", 0.3)
        until(lambda: not made.emulator.driving)
        gate.close()
        until(lambda: made.emulator.driving and made.daemon.status().verdict)


def test_a_stall_of_the_daemons_own_is_no_loss_of_signal():
    with rig(case("none"), fresh_seconds=2) as made, closing(Gate()) as gate:
        made.daemon.report = gate
        made.daemon.begin("monitor")
        until(lambda: made.daemon.counters.verdicts and not made.daemon.status().flowing)
        assert made.daemon.status().problems == []
        gate.close()
        until(lambda: made.daemon.status().verdict)
        assert made.daemon.status().alarm is None


class Gate(Event):
    """Holds up whoever reports to it, as a full pipe does."""

    def __call__(self, result):
        self.wait()

    close = Event.set


def test_an_unplug_raises_the_alarm_and_monitoring_recovers():
    with rig(case("none")) as made:
        made.next_result("monitor")
        made.emulator.unplug()
        until(lambda: made.daemon.status().alarm and made.daemon.status().problems)
        status = made.daemon.status()
        assert (status.verdict, status.alarm.cause) == (None, "no_frames")
        assert "cable" in status.problems[0]
        made.emulator.plug()
        until(lambda: made.daemon.status().verdict and not made.daemon.status().problems)
        assert made.daemon.status().alarm == status.alarm


def test_a_port_that_appears_late_is_found():
    with running(idle_daemon(home() / "late")) as daemon:
        daemon.begin("monitor")
        until(lambda: daemon.status().problems)
        assert "does not exist" in daemon.status().problems[0]
        with Emulator(case("bleed"), link=home() / "late"):
            until(lambda: daemon.counters.verdicts)


def test_a_frozen_stream_is_bad_signal():
    with rig(case("none"), snr_db=None) as made:
        verdict = made.next_result("monitor").verdict
    assert verdict.verdict == "bad_signal"
    assert "frozen" in verdict.reason


def test_a_slow_front_end_gives_the_same_verdict():
    with rig(case("ischemia"), rate=5, fresh_seconds=0.05) as made:
        assert made.next_result("scan").verdict.verdict == "ischemia"


def test_a_window_never_spans_two_patterns():
    adjacent, skip = tank(METAL, 11), tank(METAL, 11, Pattern.skip(16, 2))
    with rig(adjacent + skip, rate=300) as made:
        made.daemon.begin("monitor")
        until(lambda: len({result.frames[0].pattern for result in made.results}) == 2)
    assert all(len({frame.pattern for frame in result.frames}) == 1 for result in made.results)
    assert made.daemon.counters.leftover_frames


def test_a_stream_that_never_fills_a_window_is_not_suffered_in_silence():
    with rig(tank(count=2) + tank(count=2, pattern=Pattern.skip(16, 2))) as made:
        made.daemon.begin("monitor")
        until(lambda: made.daemon.status().alarm)
        until(lambda: any("keeps breaking" in problem for problem in made.daemon.status().problems))
        assert not made.results


def test_a_baseline_belongs_to_one_exam():
    with rig(case("none")) as made:
        first = made.take_baseline(case("none"))
        assert (first.kind, first.verdict.mode, first.verdict.verdict) == ("monitor", "change", "none")
        made.emulator.play(case("bleed"))
        until(lambda: (alarm := made.daemon.latch.alarm) and alarm.cause == "bleed")
        made.daemon.begin("idle")
        with pytest.raises(InputError, match="acknowledge"):
            made.daemon.new_exam()
        while alarm := made.daemon.latch.alarm:
            made.daemon.acknowledge(alarm.number)
        made.daemon.new_exam(weak_side="left")
        status = made.daemon.status()
        assert (status.baseline, status.exam, status.verdict, status.weak_side) == (False, None, None, "left")
        assert not made.daemon.exam.recorder.points
        second = made.scan(case("bleed"))
        assert (second.exam, second.number, second.verdict.mode) == (first.exam + 1, 1, "single")


def test_an_unfit_baseline_is_refused_with_its_cause():
    with rig([dead(case("none")[0], 1, 5, 9, 13)]) as made:
        made.daemon.begin("baseline")
        until(lambda: made.daemon.activity == "contacts")
        status = made.daemon.status()
    assert not status.baseline
    assert any("baseline was not taken" in problem and "electrode" in problem for problem in status.problems)


def test_too_much_current_is_refused_and_shown():
    frames = [replace(frame, volts=1e3 * frame.volts, amperes=1e3 * frame.amperes) for frame in case("none")]
    with rig(cycle(frames), loop=False, firmware=WireFirmware(lawful=False)) as made:
        made.daemon.begin("scan")
        until(lambda: any("limit" in problem for problem in made.daemon.status().problems))
        assert made.emulator.sent == 0


def test_a_full_disk_stops_recording_but_not_classifying_and_deletes_nothing(monkeypatch, caplog):
    with rig(case("bleed")) as made:
        before = made.next_result("monitor")
        with monkeypatch.context() as patch:
            patch.setattr(recorder, "RESERVE_BYTES", 2**70)
            until(lambda: made.daemon.counters.unstored_verdicts > 2)
            assert (made.results[-1].exam, made.results[-1].verdict.verdict) == (None, "bleed")
            assert "NOT RECORDING" in made.daemon.status().problems[-1]
        until(lambda: made.results[-1].exam == before.exam)
    assert caplog.text.count("NOT RECORDING") == 1
    assert [entry.number for entry in stored().entries] == [
        result.number for result in made.results if result.exam
    ]


def test_a_refused_baseline_leaves_monitoring_on_the_old_one_and_an_accepted_one_keeps_the_finding():
    with rig(case("none")) as made:
        daemon = made.daemon
        daemon.acknowledge(made.raise_bleed().number)
        old = daemon.exam.baseline
        daemon.begin("idle")
        made.emulator.play([dead(case("none")[0], 1, 5, 9, 13)])
        daemon.begin("monitor")
        daemon.begin("baseline")
        until(lambda: daemon.activity != "baseline")
        assert (daemon.activity, daemon.exam.baseline) == ("monitor", old)
        assert "old one is still in use" in daemon.status().notices[0]
        assert made.take_baseline(case("bleed")).verdict.verdict == "none"
        assert daemon.status().monitor.finding.cause == "bleed"
    assert {"baseline_refused", "acknowledged bleed"} <= set(kinds())
    assert kinds().count("baseline") == 2


def test_metal_that_is_there_when_monitoring_begins_raises_the_alarm():
    with rig(case("bleed")) as made:
        made.daemon.begin("monitor")
        assert "as monitoring began" in made.alarm("bleed").message


def test_a_slow_front_end_gets_a_shorter_window():
    frames = [replace(frame, seconds=6.0 * index) for index, frame in enumerate(tank(count=400))]
    with rig(frames, firmware=RecordedTime()) as made:
        made.daemon.begin("contacts")
        until(lambda: made.daemon.status().window == 2)
        assert len(made.next_result("scan").frames) == 2


def test_a_head_model_holds_a_phantom_to_the_patients_limit():
    frames = [replace(frame, volts=1e3 * frame.volts, amperes=1e3 * frame.amperes) for frame in heads()[0][0]]
    with rig(
        frames, model="head", profile={"subject": "phantom"}, firmware=WireFirmware(lawful=False)
    ) as made:
        made.daemon.begin("scan")
        until(lambda: any("too much current" in notice for notice in made.daemon.status().notices))
        assert made.emulator.sent == 0
