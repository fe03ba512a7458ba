"""Pairing on a real listener beyond loopback, inside a network namespace that has no way out."""

import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from stroke_eit.edge.home import home
from stroke_eit.edge.system.pairing import Address, device_secret, pairing_url
from stroke_eit.edge.web.app import serving
from tests.edge.daemon.rig import case, rig, stored_exams
from tests.edge.web.browser import chromium, press, says, visit

HOST = "192.0.2.1"  # kept for documentation, and given here to the namespace's own interface
PRIVATE_NETWORK = ["unshare", "--map-root-user", "--net"]


def test_only_a_paired_phone_can_use_the_page():
    if missing := [name for name in ("unshare", "ip", "chromium") if not shutil.which(name)]:
        pytest.skip(f"{missing[0]} is not on PATH")
    if subprocess.run([*PRIVATE_NETWORK, "true"], check=False).returncode:
        pytest.skip("this machine lets no user make a network namespace")
    script = f'ip link set lo up && ip address add {HOST}/32 dev lo && exec "$0" -m {__name__}'
    subprocess.run([*PRIVATE_NETWORK, "sh", "-c", script, sys.executable], check=True, timeout=300)
    assert [exam.scans for exam in stored_exams()] == [{"bleed": 1}]


def pair():
    with (
        rig(case("bleed")) as made,
        chromium() as browser,
        serving(made.daemon, Address(HOST, 0)) as address,
        visit(browser, address.url) as page,
    ):
        says(page, "Not paired")
        assert page.request.post(f"{address.url}/api/scan").status == 401
        page.goto(pairing_url(*address, "guess"))
        says(page, "Not paired")
        page.goto(pairing_url(*address, device_secret(home())))
        assert "secret" not in page.url
        press(page, "Scan")
        says(page, "Bleed")
        page.context.clear_cookies()
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        says(page, "Not paired")
        expect(page.locator(".meaning")).to_contain_text("pairing code")


if __name__ == "__main__":
    pair()
