"""The application is called in this process, so no traffic leaves for the addresses named here."""

import pytest
from starlette.testclient import TestClient

from stroke_eit.edge.home import home
from stroke_eit.edge.system.pairing import Address, device_secret, pairing_url
from stroke_eit.edge.web.app import application
from tests.edge.daemon.rig import idle_daemon

FOREIGN = [
    {"origin": "http://elsewhere.example"},
    {"origin": "http://127.0.0.1:9999"},
    {"origin": "null"},
    {"sec-fetch-site": "cross-site", "sec-fetch-dest": "image"},
    {"sec-fetch-site": "same-site"},
    {"host": "rebound.example:8080"},
    {"host": "127.0.0.1.rebound.example:8080", "origin": "http://127.0.0.1.rebound.example:8080"},
    {"host": ""},
]


@pytest.fixture
def daemon():
    return idle_daemon(home() / "port")


def client(daemon, listening, called):
    return TestClient(application(daemon, Address(listening, 8080)), f"http://{called}:8080")


def every_request(browser, **options):
    paths = browser.get("/api/openapi.json", **options).json()["paths"]
    found = [
        (method, path.format(exam=1, number=1, format="csv")) for path in paths for method in paths[path]
    ]
    return [*found, ("get", "/"), ("get", "/page.js"), ("get", "/api/openapi.json"), ("get", "/pair")]


@pytest.mark.parametrize("listening", ["127.0.0.1", "0.0.0.0"])
def test_other_sites_can_neither_drive_nor_read_it(daemon, listening):
    browser = client(daemon, listening, "127.0.0.1")
    browser.headers["authorization"] = f"Bearer {device_secret(home())}"
    for method, path in every_request(browser):
        assert {browser.request(method, path, headers=headers).status_code for headers in FOREIGN} == {403}
    assert daemon.activity == "idle"
    own = {"origin": "http://127.0.0.1:8080", "sec-fetch-site": "same-origin"}
    assert browser.post("/api/scan", headers=own).json()["activity"] == "scan"


def test_a_link_from_elsewhere_opens_the_page_but_no_frame_may_hold_it(daemon):
    browser, link = (
        client(daemon, "127.0.0.1", "localhost"),
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"},
    )
    assert (
        "frame-ancestors 'none'"
        in browser.get("/", headers=link).raise_for_status().headers["content-security-policy"]
    )
    assert browser.get("/api/exams", headers=link).status_code == 403


@pytest.mark.parametrize(("listening", "called"), [("0.0.0.0", "127.0.0.1"), ("192.0.2.1", "192.0.2.1")])
def test_beyond_loopback_every_request_needs_the_secret(daemon, listening, called):
    browser, secret = client(daemon, listening, called), device_secret(home())
    wrong = [{}, {"authorization": f"Bearer {secret[:-1]}"}, {"cookie": b"stroke_eit_secret=\xe9"}]
    for method, path in every_request(browser, headers={"authorization": f"Bearer {secret}"}):
        assert {browser.request(method, path, headers=headers).status_code for headers in wrong} == {401}
    assert browser.get("/pair?secret=guess").status_code == 401
    assert daemon.activity == "idle"

    page = browser.get(pairing_url(called, 8080, secret))
    assert (page.url.path, page.status_code) == ("/", 200)
    assert "HttpOnly" in page.history[0].headers["set-cookie"]
    assert browser.get("/api/status").is_success


@pytest.mark.parametrize(
    ("text", "loopback"),
    [
        ("8080", True),
        (":80", True),
        ("LOCALHOST:1", True),
        ("[::1]:80", True),
        ("0.0.0.0:80", False),
        ("[::]:80", False),
        ("pi.local:80", False),
    ],
)
def test_only_a_named_address_is_beyond_loopback(text, loopback):
    assert Address.parse(text).loopback == loopback
