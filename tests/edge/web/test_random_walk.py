"""A hurried operator, who taps anything, and moves the belt without always saying so."""

import random
from contextlib import suppress

import numpy as np
from playwright.sync_api import TimeoutError, expect

from stroke_eit.edge.drawing.svg import percent
from stroke_eit.edge.store.replay import entry_frames
from tests.edge.daemon.rig import SOAK, heads, rig, stored, stored_exams
from tests.edge.web.browser import visit

STEPS = ["tap"] * 20 + ["move"] * 4 + ["new exam"] * 3 + ["cable", "reload", "restart"] * 2
ROUNDS = 12 if SOAK else 1
# The screen as it is drawn, whenever it shows a scan's verdict.
SPY = """new MutationObserver(() => {
  const text = (part) => document.querySelector(part)?.textContent ?? "";
  if (text("#live .origin").includes("s ago")) report(text("#exam-name"), text("#live .odds b"));
}).observe(document, { subtree: true, childList: true, characterData: true });"""
TAPS = "#actions button:not(.off, #mark), .alarm button, nav a:not([aria-current], [href='#exams'])"


def test_no_verdict_is_stored_or_shown_under_the_wrong_exam(browser):
    chance, subjects, shown = (
        random.Random(1),
        dict(zip("ABC", (pair[0] for pair in heads()), strict=False)),
        set(),
    )
    with rig(subjects["A"], web=True, model="head") as made, visit(browser, made.url) as page:
        page.expose_function("report", lambda name, bleed: shown.add((name, bleed)))
        page.add_init_script(SPY)
        page.reload()
        wearer, plugged = "A", True

        def tap(selector):
            """Any of those that are on offer. It may be withdrawn before the finger lands."""
            offered = page.locator(selector).locator("visible=true")
            if count := offered.count():
                with suppress(TimeoutError):
                    offered.nth(chance.randrange(count)).click(timeout=2000)

        def pull_or_plug():
            made.emulator.unplug() if plugged else made.emulator.plug()
            return not plugged

        def new_exam():
            page.keyboard.press("Escape")
            page.locator("#new-exam").click()
            page.locator("[name=code]").fill(wearer)
            while page.locator("dialog").is_visible():
                tap("dialog .alarm button" if page.locator("dialog .alarm").count() else "dialog .primary")
            while not made.daemon.exam.recorder.exam:  # the exam meets its subject
                tap("#scan:not(.off)")
                page.wait_for_timeout(300)

        new_exam()
        for step in chance.sample(STEPS * ROUNDS, len(STEPS) * ROUNDS):
            if step == "tap":
                tap("dialog .primary" if page.locator("dialog").is_visible() else TAPS)
            elif step == "move":
                made.emulator.play(subjects[wearer := chance.choice("ABC")])
                tap("#actions .primary:not(.off)")
            elif step == "new exam":
                if not plugged:
                    plugged = pull_or_plug()
                new_exam()
            elif step == "cable":
                plugged = pull_or_plug()
            elif step == "reload":
                page.reload()
            else:
                made.restart()
                expect(page.locator("h1")).not_to_have_text("No connection")
            page.wait_for_timeout(chance.choice([0, 50, 250]))

    def who(frames):
        ohms = np.median([frame.ohms for frame in frames], axis=0)
        return min(subjects, key=lambda name: np.abs(subjects[name][0].ohms - ohms).sum())

    named = [exam for exam in stored_exams() if exam.code]
    for exam in named:
        sound = [entry for entry in stored(exam.id).entries if entry.verdict.verdict != "bad_signal"]
        assert {who(entry_frames(stored(exam.id), entry)) for entry in sound} == {exam.code}
    scans = {
        (f"{exam.code or 'No code'} · Exam {exam.id}", percent(entry.verdict.probabilities["bleed"]))
        for exam in stored_exams()
        for entry in stored(exam.id).entries
        if entry.kind == "scan" and entry.verdict.probabilities
    }
    print(f"{len(named)} exams, {len(made.results)} verdicts, {len(shown)} seen")
    assert len({exam.code for exam in named}) > 1 and len(made.results) > len(named)
    assert shown and {each for each in shown if each[1]} <= scans
