"""How long each screen takes to open, with 10,000 exams stored and one of 24 hours among them."""

import os
import shutil
from contextlib import suppress
from tempfile import TemporaryDirectory
from unittest.mock import patch

import psutil

from stroke_eit.edge.home import home
from stroke_eit.edge.store.index import Store
from tests.benchmarks.timing import Result
from tests.edge.daemon.rig import page_url, serve
from tests.edge.store.exams import copies, long_exam, stored_exam
from tests.edge.web.browser import PHONE, chromium

EXAMS, VERDICTS = 10_000, 24 * 3600 * 20 // 8


def run():
    if not shutil.which("chromium"):
        return
    with chromium() as browser:
        small, large = timed(browser, 60, 150, hours=1), timed(browser, EXAMS, VERDICTS, hours=24)
    for name, seconds in large.items():
        job = f"page: {name}, with 10,000 exams and one of 24 h (daemon and browser)"
        yield Result(job, seconds, "with 60 exams and one of an hour", small[name])


def processor_seconds():
    """Of the daemon, the browser and its driver."""
    total = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


def timed(browser, exams, verdicts, hours):
    """Each screen is opened once, so nothing is cached. The index is as a running daemon keeps it."""
    with TemporaryDirectory() as folder, patch.dict(os.environ, STROKE_EIT_HOME=folder):
        stored_exam()
        copies(exams - 2)
        long_exam(verdicts, hours)
        with Store(home()) as store:
            store.listing.catch_up()
        with (
            serve(home() / "no port", "--http", 0, "--idle") as child,
            browser.new_page(viewport=PHONE) as page,
        ):
            url, times = page_url(child), {}

            def screen(name, action, *shown):
                before = processor_seconds()
                action()
                for each in shown:
                    page.wait_for_selector(each, state="attached", timeout=120_000)
                times[name] = processor_seconds() - before

            def follow(link):
                return lambda: page.evaluate("link => location.assign(link)", link)

            page.goto(f"{url}/api/health")  # the browser's own start is not the page's
            screen("first screen", lambda: page.goto(url), "#exam-name")
            screen("list", follow("#exams"), "#exams li")
            screen("search", lambda: page.fill("#search", "in no exam"), "#no-exams")
            screen("long exam", follow(f"#exams/{exams}"), "#history", "#past")
            screen("report", lambda: page.goto(f"{url}/api/exams/{exams}/export.html"), ".trend")
            return times
