"""Stored exams on the page, and the report."""

import re
from pathlib import Path
from time import time

import pytest
from playwright.sync_api import expect

from stroke_eit.edge.home import home
from stroke_eit.edge.store.index import Store
from tests.edge.daemon.rig import case, rig, stored, stored_exams
from tests.edge.store.exams import copies, long_exam, stored_exam
from tests.edge.web.browser import (
    SCREENSHOTS,
    button,
    double_tap,
    go,
    inspect,
    press,
    says,
    serious_faults,
    visit,
)


def test_a_night_leads_with_its_finding_opens_at_any_moment_and_prints(browser):
    long_exam(2000, hours=8, note="<img src=x onerror=alert(1)>\nsecond line " + "word " * 120)
    with (
        rig(case("none"), web=True) as made,
        visit(browser, f"{made.url}/#exams/1", timezone_id="Asia/Tokyo") as page,
    ):
        press(page, "Keep")
        expect(page.locator("#record-facts")).to_contain_text("2027-01-15 22:00 UTC+01:00")
        expect(page.locator("#findings")).to_contain_text(
            "Began about 00:45. Largest: 70 mL (49 to 98) on the left."
        )
        expect(page.locator("#moment")).to_contain_text("70 mL")
        inspect(page, "record", "#findings", "#history")
        page.get_by_role("button", name="Alarm: A bleed of 8 mL").click()
        expect(page.locator("#moment .meaning")).to_contain_text("8 mL (6 to 11)")
        page.locator("#history").click(position={"x": 50, "y": 60})
        expect(page.locator("#moment h2")).to_have_text("No change")

        with page.expect_popup() as opened:
            go(page, "Report")
        report = opened.value
        expect(report.locator("main p").first).to_contain_text(
            re.compile(r"2027-01-15 22:00 .* UTC\+01:00", re.S)
        )
        expect(report.locator(".finding")).to_contain_text(
            re.compile(r"Onset.*00:45.*Largest volume70 mL", re.S)
        )
        expect(report.locator(".finding svg")).to_be_visible()
        expect(report.locator("#alarms tr")).to_contain_text(
            ["Raised", "16 Jan 01:01:40", "Not acknowledged"]
        )
        assert report.locator(".note").inner_text().startswith("<img src=x onerror=alert(1)>\nsecond line")
        expect(report.locator(".note")).to_have_css("font-size", re.compile(r"^13\.3"))
        for mark, count in {
            "onset": 1,
            "alarm": 2,
            "baseline": 2,
            "gap": 1,
            "mark": 1,
            "movement": 32,
        }.items():
            expect(report.locator(f".trend .{mark}")).to_have_count(count)
        heights = [
            float(corner.split(",")[1])
            for corner in report.locator(".volume").nth(1).get_attribute("points").split()
        ]
        assert heights[0] - heights[-1] > 50, "8 mL and 70 mL lie far apart"
        assert serious_faults(report) == []
        printed = report.pdf(format="A4", path=SCREENSHOTS and Path(SCREENSHOTS, "report.pdf"))
        assert re.findall(rb"/Count (\d+)", printed) == [b"1"]


def test_a_note_is_never_lost_nor_called_saved_when_it_is_not(browser):
    stored_exam("first")
    stored_exam("second")
    with rig(case("none"), web=True) as made, visit(browser, f"{made.url}/#exams/1") as page:
        note, saved = page.locator("#note"), page.locator("#saved")
        note.fill("first, mine")
        page.locator("#code").fill("S-1")
        press(page, "Save")
        expect(saved).to_have_text("Saved.")
        note.fill("first, mine, more")
        expect(saved).to_have_text("Not saved yet.")
        page.route("**/api/exams/1", lambda route: route.abort(), times=1)
        press(page, "Save")
        expect(saved).to_contain_text("Not saved. The device does not answer")

        slow = []
        page.route("**/api/exams/2?*", lambda route: slow.append(route), times=1)
        go(page, "Back to all exams")
        page.get_by_role("link", name="Exam 2").click()
        says(page, "Exam 2")
        go(page, "Back to all exams")
        page.get_by_role("link", name="Exam 1").click()
        says(page, "S-1 · Exam 1")
        with page.expect_response("**/api/exams/2?*"):
            slow[0].continue_()
        expect(note).to_have_value("first, mine, more")
        page.reload()
        expect(note).to_have_value("first, mine, more")

        with Store(home()) as store:
            store.edit(1, note="theirs")
        press(page, "Save")
        expect(saved).to_contain_text("both texts are here")
        press(page, "Save")
        expect(saved).to_have_text("Saved.")
        assert [(exam.code, exam.note) for exam in stored_exams()] == [
            ("", "second"),
            ("S-1", "theirs\n, more"),
        ]

        press(page, "Replay")
        expect(page.locator("#outcome")).to_contain_text("Replayed, not live: 4 of 4")
        press(page, "Delete", "Delete")
        expect(page.locator("#exams li")).to_have_count(1)
    assert [exam.id for exam in stored_exams()] == [2]


def test_the_list_is_searched_keeps_its_place_and_can_be_rebuilt(browser):
    stored_exam()
    copies(119)
    with rig(case("none"), web=True) as made, visit(browser, f"{made.url}/#exams") as page:
        rows = page.locator("#exams li")
        expect(rows).to_have_count(50)
        inspect(page, "list", "#search")
        button(page, "Older exams").scroll_into_view_if_needed()
        double_tap(page, "Older exams")
        expect(page.locator("#exams, #record")).to_have_count(1)
        go(page, "Exams")
        expect(rows).to_have_count(100)
        page.get_by_role("link", name="Exam 30 ").click()
        says(page, "S-30 · Exam 30")
        go(page, "Back to all exams")
        expect(page.get_by_role("link", name="Exam 30 ")).to_be_in_viewport()
        assert len(set(rows.locator("b").all_inner_texts())) == rows.count() == 100

        (home() / "exams/index.sqlite").write_text("not a database" * 99)
        page.locator("#search").fill("s-117")
        press(page, "Rebuild the list")
        expect(rows).to_have_count(1)


def test_an_exam_is_dated_at_its_first_measurement_by_the_phones_clock(browser):
    with rig(case("none"), web=True) as made, visit(browser, made.url, timezone_id="Asia/Kolkata") as page:
        made.daemon.set_clock(1e9, 0)
        expect(page.locator("#clock")).to_contain_text("2001-09-09")
        press(page, "Use this phone's")
        expect(page.locator("#clock")).to_have_count(0)
        before = time()
        press(page, "Scan")
        says(page, "Nothing found")
    details = stored().details()
    assert (details.utc_offset_minutes, details.clock_set) == (330, True)
    assert details.started == pytest.approx(before, abs=60)
    assert next(iter(stored().entries)).seconds < 30
