"""The Scan and Monitor screens, against the real daemon."""

import re
import signal
from dataclasses import replace
from itertools import count

from playwright.sync_api import expect

from stroke_eit.edge.daemon.demo import NIGHT
from stroke_eit.edge.store import recorder
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.firmware_interface.emulators import Emulator
from tests.edge.daemon.rig import case, heads, kinds, page_url, process, rig, serve, stored, stored_exams
from tests.edge.web.browser import (
    PHONE,
    SCREENSHOTS,
    button,
    double_tap,
    go,
    inspect,
    press,
    says,
    start_exam,
    visit,
)
from tests.firmware_interface.waiting import until
from tests.tanks import dead, loose

SUBJECTS = count(1)


def scan(page, made, frames, headline):
    made.daemon.new_exam(code=(code := f"S{next(SUBJECTS)}"))
    made.emulator.play(frames)
    expect(page.locator("#exam-name")).to_contain_text(f"{code} ·")  # or the tap is for the last exam
    says(page, "Ready")
    press(page, "Scan")
    says(page, headline)
    expect(page.locator(".advice")).not_to_be_empty()


def test_contacts_and_a_scan_for_each_verdict(browser):
    with rig([loose(case("none")[0], 1, 4)], web=True) as made, visit(browser, made.url) as page:
        press(page, "Check contacts")
        says(page, "Fix the belt")
        expect(page.locator(".meaning")).to_have_text("Loose: electrodes 1, 4.")
        assert page.locator("#electrodes .faulty").last.bounding_box()["x"] < PHONE["width"] / 4, "4 is left"
        made.emulator.play(case("none"))
        says(page, "Belt is good")
        expect(page.locator("#electrodes .good")).to_have_count(16)
        for expected, headline in {"none": "Nothing found", "ischemia": "Ischemia", "bleed": "Bleed"}.items():
            scan(page, made, case(expected), headline)
            expect(page.locator(".origin")).to_contain_text(re.compile(r"threshold <?[\d.]+%"))
        inspect(page, "scan", "#headline", ".advice", "#picture", "#profiles", "#scan")
        scan(page, made, [dead(case("none")[0], 1, 5, 9, 13)], "Bad signal")
        expect(page.locator(".reason")).to_contain_text("1, 5, 9 and 13")
        expect(page.locator(".odds, #picture")).to_have_count(0)

        page.add_style_tag(content="html { font-size: 200% }")
        warning, badge = (page.locator(part).bounding_box() for part in ("#standing b", ".marked"))
        assert badge["y"] >= warning["y"] + warning["height"] or badge["x"] >= warning["x"] + warning["width"]


def test_an_unplug_interrupts_a_scan_which_does_not_run_by_itself(browser):
    with rig(case("none"), web=True, rate=2, window=1000) as made, visit(browser, made.url) as page:
        press(page, "Scan")
        expect(page.locator("#centre")).to_have_text(re.compile(r"\d+ of 1000"))
        made.emulator.unplug()
        says(page, "Interrupted")
        expect(page.locator("#problems")).to_have_text(
            "The front end does not answer. Check its cable and power."
        )
        made.emulator.plug()
        expect(page.locator("#electrodes .good")).to_have_count(16)
        expect(page.locator("#problems")).to_be_empty()
        says(page, "Interrupted")
        assert (made.daemon.activity, stored_exams()) == ("contacts", [])


def test_a_verdict_and_the_baseline_go_when_the_belt_moves_to_another_subject(browser):
    (first, _), (second, _), *_ = heads()
    with rig(first, web=True, model="head") as made, visit(browser, made.url) as page:
        start_exam(page, "A")
        made.take_baseline(first)
        made.daemon.begin("scan")
        expect(page.locator(".origin")).to_contain_text("s ago")
        expect(page.locator("#whose")).to_have_text("A · Exam 1Has a baseline")
        made.emulator.play([replace(first[0], volts=0 * first[0].volts + 1e-9)])
        says(page, "Same subject?")
        made.emulator.play(first)
        expect(page.locator("#electrodes .good")).to_have_count(16)
        expect(button(page, "Scan")).to_be_disabled()
        inspect(page, "same-subject", ".answer")
        press(page, "Same subject")
        go(page, "Monitor")
        press(page, "Go on")
        until(lambda: made.results[-1].kind == "monitor")

        made.emulator.play(second)  # with no time off at all
        expect(page.get_by_role("alert")).to_contain_text("on hold")
        says(page, "Same subject?")
        count, held = len(made.results), made.daemon.counters.leftover_frames
        until(lambda: made.daemon.counters.leftover_frames > held + 16)
        made.restart()
        assert made.daemon.status().unconfirmed
    assert len(list(stored().entries)) == len(made.results) == count
    assert [kind for kind in kinds() if kind in ("moved", "confirmed")] == ["moved", "confirmed", "moved"]


def test_new_exam_keeps_its_form_through_an_alarm_and_asks_before_it_ends_monitoring(browser):
    with rig(case("none"), web=True) as made, visit(browser, f"{made.url}/#monitor") as page:
        press(page, "Take baseline")
        says(page, "No change")
        expect(page.locator(".answer")).not_to_have_attribute("data-tone", "clear")
        made.emulator.play(case("bleed"))
        says(page, "Change like a bleed")
        inspect(page, "tank-alarm", "#headline", ".advice", "#trend", "#stop")
        press(page, "New exam")
        page.locator("[name=code]").fill("B")
        page.locator("[name=note]").fill("bed 4")
        page.get_by_label("Left").check()
        press(page, "Start")
        expect(page.locator("dialog h2")).to_have_text("End monitoring?")
        press(page, "End monitoring")
        expect(page.locator("#form-state")).to_contain_text("Acknowledge the alarm")
        expect(page.locator("[name=note]")).to_have_value("bed 4")
        inspect(page, "new-exam", "dialog .primary")
        assert made.daemon.watching
        press(page, "Acknowledge")
        expect(page.locator("#whose")).to_have_text("B · New examNo baseline · weak left")
        says(page, "Belt is good")
        press(page, "Scan")
        until(lambda: made.results[-1].exam == 2)
    assert [(exam.code, exam.note) for exam in stored_exams()] == [("B", "bed 4"), ("", "")]
    assert [entry.baseline for entry in stored(2).entries] == [None]


def test_a_double_tap_neither_ends_monitoring_nor_switches_the_current_on_and_enter_keeps_the_focus(browser):
    with rig(case("none"), web=True) as made, visit(browser, made.url) as page:
        double_tap(page, "Check contacts")
        says(page, "Belt is good")
        double_tap(page, "Stop")
        says(page, "Ready")
        expect(button(page, "Scan")).to_be_enabled()
        assert made.daemon.activity == "idle"
        button(page, "Scan").press("Enter")
        says(page, "Nothing found")
        expect(button(page, "Scan")).to_be_focused()

        go(page, "Monitor")
        double_tap(page, "Take baseline")
        says(page, "No change")
        double_tap(page, "Stop")
        expect(page.locator("dialog h2")).to_have_text("End monitoring?")
        press(page, "Cancel", "Mark")
        page.locator("[name=text]").fill("Turned over")
        press(page, "Mark")
        expect(page.locator("dialog")).to_be_hidden()
        assert made.daemon.watching
        press(page, "Stop", "End monitoring")
        says(page, "Monitoring is off")
        double_tap(page, "Go on")
        says(page, "No change")
    assert kinds() == ["verdict", "baseline", "monitoring", "mark", "stopped", "monitoring", "shutdown"]


def test_the_beep_and_the_warning_last_as_long_as_their_cause(browser):
    with (
        Emulator(case("bleed"), rate=8) as emulator,
        serve(emulator.port, "--http", "0") as child,
        visit(browser, page_url(child)) as page,
    ):
        # Headless Chromium would allow sound without a touch, as a phone does not.
        page.add_init_script("""
            window.beeps = 0;
            OscillatorNode.prototype.start = () => beeps++;
            OscillatorNode.prototype.stop = () => {};
            window.AudioContext = class extends AudioContext {
                allowed = false;
                get state() { return this.allowed ? "running" : "suspended" }
                resume() { this.allowed = true; this.onstatechange() }
            };""")
        expect(page.get_by_role("alert")).to_contain_text("Bleed")
        page.reload()
        expect(page.locator("#sound")).to_contain_text("Sound is off")
        press(page, "Turn on")
        page.wait_for_function("() => beeps > 0")
        press(page, "Acknowledge")
        expect(page.locator("#sound, .alarm")).to_have_count(0)
        expect(page.locator("h1")).to_be_focused()

        child.send_signal(signal.SIGSTOP)
        says(page, "No connection")
        page.evaluate("document.dispatchEvent(new Event('visibilitychange')); beeps = 0")
        assert "out of sight" in page.locator("#problems").inner_text()
        page.wait_for_function("() => beeps > 0")
        child.send_signal(signal.SIGCONT)
        expect(page.locator("#problems")).to_be_empty()

        page.route("**/api/events", lambda route: route.abort())
        page.reload()
        expect(page.locator("#problems")).to_contain_text("out of sight")


def test_failures_are_in_the_operators_words_and_go_with_their_cause(browser, monkeypatch):
    with rig(case("none"), web=True) as made, visit(browser, made.url) as page:
        page.route("**/api/scan*", lambda route: route.abort(), times=1)
        press(page, "Scan")
        expect(page.locator("#failure")).to_have_text(re.compile("^The device does not answer"))
        with monkeypatch.context() as patch:
            patch.setattr(recorder, "RESERVE_BYTES", 2**70)
            made.daemon.begin("monitor")
            expect(page.locator("#problems")).to_have_text(re.compile("^Nothing is being recorded[^/]*$"))
            expect(page.locator("#failure")).to_have_count(0)
        expect(page.locator("#problems")).to_be_empty()


def test_a_conflict_says_what_was_found_and_the_side_can_be_corrected(browser):
    sample = next(each for each in load_bundle("head").samples if each.expected == "bleed" and each.reference)
    with rig(sample.reference, web=True, model="head") as made, visit(browser, made.url) as page:
        side = made.daemon.exam.classifier.classify_sample(sample).side
        start_exam(page, "A", side.title())
        made.take_baseline(sample.reference)
        made.scan(sample.frames)
        says(page, "Inconclusive")
        expect(page.locator(".answer")).to_contain_text(re.compile(f"bleed.* {side}"))
        inspect(page, "conflict", ".answer button")
        press(page, "Correct the weak side")
        page.get_by_label("Left" if side == "right" else "Right").check()
        press(page, "Correct")
        says(page, "Change like a bleed")
    after, before = stored().entries.latest(2)
    assert (before.weak_side, before.verdict.conflict, after.verdict.verdict) == (side, "bleed", "bleed")


def test_the_demo_keeps_a_cases_baseline_in_a_new_exam_and_plays_a_night(browser):
    sample = load_bundle("head").samples[0]
    with process("demo", "--keep", "--http", "0") as child, visit(browser, url := page_url(child)) as page:
        start_exam(page, "A")
        press(page, "Scan")
        expect(page.locator(".origin")).to_contain_text("against the baseline")
        assert page.request.get(f"{url}/api/status").json()["verdict"]["verdict"] == sample.expected
        page.locator("#case").select_option(NIGHT)
        expect(page.locator(".origin")).to_contain_text(re.compile(r"Smallest bleed that would show: \d+ mL"))
        inspect(page, "calm", ".origin", "#trend", "#slices")
        if SCREENSHOTS:
            expect(page.locator(".meaning")).to_contain_text(re.compile(r"^2\d mL"), timeout=300_000)
            inspect(page, "night", ".advice", "#trend", "#slices")
