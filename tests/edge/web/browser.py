"""An operator, in headless Chromium. STROKE_EIT_SCREENSHOTS names a folder for pictures of each screen."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

PHONE, PANEL = {"width": 390, "height": 844}, {"width": 800, "height": 480}
SCREENSHOTS = os.environ.get("STROKE_EIT_SCREENSHOTS")
expect.set_options(timeout=60_000)

TOO_SMALL = """() => {
  const shown = [...document.querySelectorAll("body *")].filter((node) => node.checkVisibility());
  const pixels = (node) => parseFloat(getComputedStyle(node).fontSize) * (node.getScreenCTM?.().a ?? 1);
  const texts = shown.filter((node) => [...node.childNodes].some((child) => child.data?.trim()));
  const targets = shown.filter((node) => node.matches("a, button, input, select, textarea"));
  const drawings = shown.filter((node) => node.matches("img")).flatMap((image) => {
    const svg = decodeURIComponent(image.src), box = image.getBoundingClientRect();
    const [width, height] = svg.match(/viewBox="0 0 (\\d+) (\\d+)"/)?.slice(1) ?? [280, 265];
    const least = Math.min(...[...svg.matchAll(/font-size="(\\d+)"/g)].map((match) => match[1]));
    return least * Math.min(box.width / width, box.height / height) < 10.5 ? [image] : [];
  });
  const cramped = targets.filter((node) => {
    const { width, height } = (node.closest("label") ?? node).getBoundingClientRect();
    return Math.min(width, height) < 43.5;
  });
  const tiny = texts.filter((node) => pixels(node) < 10.5);
  return [...tiny, ...drawings, ...cramped].map((node) => node.outerHTML.slice(0, 90));
}"""


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("no chromium on PATH: install Debian's package of that name")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@contextmanager
def visit(browser, url, size=PHONE, **options):
    with browser.new_context(viewport=size, reduced_motion="reduce", **options) as context:
        errors, requests = [], []
        context.on("weberror", lambda event: errors.append(event.error))
        context.on("request", lambda request: requests.append(request.url))
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        try:
            yield page
        except Exception as error:
            error.add_note(f"The page showed:\n{page.locator('body').inner_text()}")
            raise
        finally:
            assert errors == []
        assert [each for each in requests if not each.startswith((url.split("#")[0], "data:"))] == []


def button(page, name):
    """That of the dialog, if one is open."""
    within = page.locator("dialog") if page.locator("dialog").is_visible() else page
    return within.get_by_role("button", name=name, exact=True)


def press(page, *names):
    for name in names:
        button(page, name).click()


def double_tap(page, name):
    """Two taps on one spot, whatever is there by the second."""
    expect(button(page, name)).to_be_enabled()
    box = button(page, name).bounding_box()
    page.mouse.dblclick(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=60)


def go(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def says(page, headline):
    expect(page.locator("h1")).to_have_text(headline)


def start_exam(page, code, side=None):
    press(page, "New exam")
    page.locator("dialog [name=code]").fill(code)
    if side:
        page.get_by_label(side).check()
    press(page, "Start")
    expect(page.locator("#exam-name")).to_have_text(f"{code} · New exam")


def inspect(page, name, *in_view):
    """In both sizes, all can be read and hit, and what matters is in view. axe finds nothing serious."""
    for label, size in ("panel", PANEL), ("phone", PHONE):
        page.set_viewport_size(size)
        for part in "#standing b", "#exam-name", *in_view:
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        if SCREENSHOTS:
            page.wait_for_timeout(2200)  # for the trend to be drawn at this size
            page.screenshot(path=Path(SCREENSHOTS, f"{name}-{label}.png"))
        until_drawn(page)
    assert serious_faults(page) == []


def until_drawn(page):
    """A trend takes a moment to be drawn again at a new size."""
    for _ in range(300):
        if not (found := page.evaluate(TOO_SMALL)) or not all("<img" in each for each in found):
            break
        page.wait_for_timeout(100)
    assert found == []


def serious_faults(page):
    found = Axe().run(page).response["violations"]
    return [
        (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
    ]
