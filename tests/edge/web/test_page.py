"""The operator's walk through the page, in headless Chromium."""

import re
import shutil
import signal
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from stroke_eit.firmware_interface.emulators import Emulator
from tests.edge.daemon.rig import case, page_url, rig, serve
from tests.tanks import dead, loose

PHONE, PANEL = {"width": 390, "height": 844}, {"width": 800, "height": 480}
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH: install Debian's package of that name")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@contextmanager
def visit(browser, url, size=PHONE):
    with browser.new_context(viewport=size, reduced_motion="reduce") as context:
        errors, requests = [], []
        context.on("weberror", lambda event: errors.append(event.error))
        context.on("request", lambda request: requests.append(request.url))
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.goto(url)
        yield page
        assert errors == []
        assert [each for each in requests if not each.startswith((url, "data:"))] == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def says(page, headline):
    expect(page.get_by_role("heading", level=1)).to_have_text(headline)


def scan(page, made, frames, headline):
    made.daemon.begin("idle")
    made.emulator.play(frames)
    says(page, "Ready")
    press(page, "Scan")
    says(page, headline)
    for always in "Research use only", "Model tank", "Emulated":
        expect(page.locator("header").get_by_text(always)).to_be_in_viewport(ratio=1)
    for part in "#headline", "#meaning", "[data-command=scan]":
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_a_loose_electrode_is_shown_and_fixed(browser):
    with rig([loose(case("none")[0], 5)], web=True) as made, visit(browser, made.url) as page:
        press(page, "Check contacts")
        says(page, "Fix the belt")
        expect(page.locator("#meaning")).to_have_text("Loose: electrode 5.")
        expect(page.locator("#electrodes .faulty")).to_have_text("5")
        assert page.locator("#electrodes .faulty").bounding_box()["x"] < PHONE["width"] / 4, (
            "5 is on the left"
        )
        made.emulator.play(case("none"))
        says(page, "Belt is good")
        expect(page.locator("#electrodes .good")).to_have_count(16)


@pytest.mark.parametrize("size", [PHONE, PANEL], ids=["phone", "panel"])
def test_a_scan_for_each_verdict(browser, size):
    with rig(case("none"), web=True) as made, visit(browser, made.url, size) as page:
        for expected, headline in {"none": "Nothing found", "ischemia": "Ischemia", "bleed": "Bleed"}.items():
            scan(page, made, case(expected), headline)
            expect(page.locator("#picture")).to_be_visible()
            expect(page.locator("#profiles")).to_be_visible()
            expect(page.locator("#origin")).to_contain_text(re.compile(r"threshold <?[\d.]+%"))
        scan(page, made, [dead(case("none")[0], 1, 5, 9, 13)], "Bad signal")
        expect(page.locator("#reason")).to_contain_text("electrodes 1, 5, 9 and 13")
        expect(page.locator("#odds")).to_be_hidden()
        expect(page.locator("#picture")).to_be_hidden()


def test_an_inconclusive_scan_shows_its_progress_and_says_what_to_do(browser):
    with (
        rig(case("none"), web=True, rate=4, profile={"subject": "person"}) as made,
        visit(browser, made.url) as page,
    ):
        seen = []
        page.expose_function("seen", seen.append)
        page.evaluate(
            "new MutationObserver(() => seen(centre.textContent)).observe(centre, {childList: true})"
        )
        scan(page, made, case("none"), "Inconclusive")
        expect(page.locator("#meaning")).to_have_text("A bleed is not excluded.")
        expect(page.locator("#advice")).to_contain_text("Treat a bleed as possible")
        assert any(re.fullmatch(r"\d of 8", text) for text in seen)


def test_an_unplug_takes_the_verdict_away_and_the_page_recovers(browser):
    with rig(case("none"), web=True) as made, visit(browser, made.url) as page:
        scan(page, made, case("none"), "Nothing found")
        made.emulator.unplug()
        says(page, "No front end")
        for part in "#odds", "#picture", "#profiles":
            expect(page.locator(part)).to_be_hidden()
        made.emulator.plug()
        says(page, "Belt is good")
        press(page, "Scan")
        says(page, "Nothing found")


def test_a_daemon_that_falls_silent_takes_its_verdict_with_it(browser):
    with (
        Emulator(case("none")) as emulator,
        serve(emulator.port, "--http", "0") as child,
        visit(browser, page_url(child)) as page,
    ):
        says(page, "Nothing found")
        child.send_signal(signal.SIGSTOP)
        says(page, "No connection")
        expect(page.locator("#problems")).to_contain_text("lost the device")
        child.send_signal(signal.SIGCONT)
        says(page, "Nothing found")


def test_a_baseline_an_alarm_and_a_clean_new_exam(browser):
    with rig(case("none"), web=True) as made, visit(browser, made.url, PANEL) as page:
        go(page, "Monitor")
        press(page, "Take baseline")
        says(page, "No change")
        expect(page.locator("#verdict")).not_to_have_attribute("data-tone", "clear")
        expect(page.locator("#trend")).to_be_in_viewport(ratio=0.99)
        made.emulator.play(case("bleed"))
        says(page, "Change like a bleed")
        made.emulator.play(case("none"))
        says(page, "No change")
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("Change like a bleed")
        press(page, "Acknowledge")
        expect(page.get_by_role("alert")).to_be_hidden()

        press(page, "New exam")
        page.get_by_text("Left", exact=True).click()
        press(page, "Start")
        says(page, "Belt is good")
        expect(page.locator("#exam-name")).to_have_text("New exam · weak left")


def test_an_exam_is_noted_replayed_reported_on_one_page_and_deleted(browser):
    note = "<img src=x onerror=alert(1)> " + "W" * 1900 + " line\n" * 11
    with rig(case("none"), web=True) as made, visit(browser, made.url) as page:
        made.scan(case("bleed"))
        page.wait_for_timeout(300)  # far enough apart for the report to draw a trend
        made.scan(case("ischemia"))
        made.daemon.new_exam()
        go(page, "Exams")
        page.get_by_role("link", name="Exam 1").click()
        page.locator("#note").fill(note)
        press(page, "Save note")
        expect(page.locator("#outcome")).to_have_text("The note is saved.")
        press(page, "Replay")
        expect(page.locator("#outcome")).to_contain_text("Replayed, not live: 2 of 2")
        with page.expect_popup() as opened:
            go(page, "Report")
        report = opened.value
        expect(report.locator(".headline")).to_have_text(["Ischemia", "Bleed"])
        expect(report.locator(".note")).to_contain_text("<img src=x")
        assert re.findall(rb"/Count (\d+)", report.pdf(format="Letter")) == [b"1"]
        report.close()

        go(page, "Back to all exams")
        expect(page.locator("#exams")).to_contain_text("<img src=x")
        page.get_by_role("link", name="Exam 1").click()
        press(page, "Delete")
        page.locator("#question").get_by_role("button", name="Delete").click()
        expect(page.locator("#no-exams")).to_be_visible()
