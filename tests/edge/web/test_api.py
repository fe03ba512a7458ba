import json
import socket
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import httpx
import msgspec
import pytest
from prometheus_client.parser import text_string_to_metric_families

from stroke_eit.edge.daemon.status import Status
from stroke_eit.edge.home import home
from stroke_eit.edge.system.pairing import Address
from stroke_eit.edge.web import app
from stroke_eit.edge.web.app import serving
from stroke_eit.errors import InputError
from tests.edge.daemon.rig import case, rig
from tests.edge.store.exams import copies, stored_exam
from tests.firmware_interface.waiting import until


@pytest.fixture
def made():
    with rig(case("bleed"), web=True) as made, httpx.Client(base_url=made.url, timeout=60) as made.http:
        yield made


def test_a_scan_over_http_arrives_as_events_with_its_drawings_and_metrics(made):
    assert made.http.get("/api/status").json()["verdict"] is None
    assert made.http.get("/api/picture.svg").status_code == 404
    made.http.post("/api/monitor")
    with made.http.stream("GET", "/api/events") as stream:
        events = (
            msgspec.json.decode(line[5:], type=Status) for line in stream.iter_lines() if line[:5] == "data:"
        )
        status = next(status for status in events if status.verdict)
    assert (status.verdict.verdict, status.latest.wording.headline, status.emulated) == (
        "bleed",
        "Bleed",
        True,
    )
    for name in "picture", "profiles", "trend":
        until(
            lambda name=name: ElementTree.fromstring(made.http.get(f"/api/{name}.svg").text).tag.endswith(
                "svg"
            )
        )
    made.alarm("bleed")
    families = text_string_to_metric_families(made.http.get("/metrics").text)
    metrics = {sample.name: sample.value for family in families for sample in family.samples}
    assert metrics["stroke_eit_frames_total"] >= 8 * metrics["stroke_eit_verdicts_total"] > 0
    assert metrics["stroke_eit_alarm"] == 1


def test_health_names_the_problem(made):
    assert made.http.get("/api/health").json() == {"ok": True, "problems": []}
    made.emulator.unplug()
    until(lambda: made.http.get("/api/health").status_code == 503)
    assert "cable" in made.http.get("/api/health").json()["problems"][0]


def test_clients_that_never_read_or_never_finish_hold_up_nobody(made):
    address = Address.parse(made.url)
    requests = [b"GET /api/events HTTP/1.1\r\nHost: localhost\r\n\r\n", b"GET /api/sta"]
    requests.append(b"POST /api/exams HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
    stuck = [socket.create_connection(address) for _ in range(150)]
    for index, connection in enumerate(stuck):
        connection.sendall(requests[index % 3])
    made.http.post("/api/monitor")
    until(lambda: made.http.get("/api/status").json()["counters"]["verdicts"] > 5)
    for connection in stuck:
        connection.close()


def test_exams_are_listed_noted_replayed_exported_and_deleted(made):
    http = made.http
    for note in "first", "second":
        http.post("/api/exams", json={"note": note}).raise_for_status()
        made.next_result("scan")
    assert [exam["note"] for exam in http.get("/api/exams").json()] == ["second", "first"]
    assert [exam["id"] for exam in http.get("/api/exams?before=2&limit=1").json()] == [1]
    assert http.patch("/api/exams/1", json={"note": "=1+1"}).json()["note"] == "=1+1"
    assert http.get("/api/exams/1/export.csv").text.rstrip().endswith(",'=1+1")
    assert http.post("/api/exams/1/replay").json().items() >= {"verdicts": 1, "agreeing": 1}.items()
    assert http.delete("/api/exams/2").status_code == 409
    assert http.delete("/api/exams/1").is_success
    assert http.get("/api/exams/1").status_code == 404


def test_exams_are_indexed_before_anyone_asks(monkeypatch):
    stored_exam()
    copies(4)
    monkeypatch.setattr(app, "INDEX_SECONDS", 0.05)
    with closing(sqlite3.connect(home() / "exams/index.sqlite")) as index, rig(case("none"), web=True):
        until(lambda: index.execute("SELECT count(*) FROM summaries").fetchall() == [(5,)])


def test_the_status_keeps_every_field_of_the_first_release(made):
    made.http.post("/api/monitor")
    made.alarm("bleed")
    until(lambda: made.daemon.status().latest)
    status = made.http.get("/api/status").json()
    for part, fields in [
        (status, "verdict activity progress window connected flowing problems model emulated exam"),
        (status, "weak_side baseline"),
        (status["alarm"], "cause message number"),
        (status["latest"], "number kind wording age_seconds latency_seconds"),
        (status["electrodes"][0], "number position state"),
        (status["counters"], "frames damaged_frames lost_frames dropped_frames leftover_frames"),
        (status["counters"], "connections verdicts unstored_verdicts"),
    ]:
        assert set(fields.split()) <= part.keys()
    assert made.http.post(f"/api/alarms/{status['alarm']['number']}/acknowledge").json()["alarm"] is None
    assert made.http.post("/api/stop").json()["activity"] == "idle"


def test_bad_requests_get_a_reason(made):
    for method, path, body, status in [
        ("POST", "/api/exams", b"{", 400),
        ("POST", "/api/exams", b'{"note": "\xff"}', 400),
        ("POST", "/api/exams", b'{"note": "\\ud800"}', 400),
        ("POST", "/api/exams", b'{"weak_side": "up"}', 400),
        ("POST", "/api/exams", json.dumps({"note": "x" * 2001}), 400),
        ("POST", "/api/exams", b" " * 100_000, 413),
        ("GET", f"/api/exams/{10**30}", None, 400),
        ("GET", "/api/exams?limit=many", None, 400),
        ("GET", "/api/exams/1/export.exe", None, 400),
        ("GET", "/api/exams/1/export.csv", None, 404),
        ("GET", "/api/exams/1/moment?seconds=nan", None, 400),
        ("GET", "/api/trend.svg?width=1", None, 400),
        ("GET", "/api/slices.svg", None, 404),
        ("PUT", "/api/clock", b'{"unix_seconds": 1e30, "utc_offset_minutes": 0}', 400),
        ("POST", "/api/scan?exam_key=another", None, 409),
        ("PUT", "/api/demo", b'{"case": "bleed"}', 409),
    ]:
        response = made.http.request(method, path, content=body)
        assert (response.status_code, list(response.json())) == (status, ["error"]), path


def test_the_openapi_document_is_whole_and_the_manual_lists_all_of_it(made):
    response, manual = (
        made.http.get("/api/openapi.json"),
        (Path(__file__).parents[3] / "docs/api.md").read_text(),
    )
    document = response.json()
    referred = {part.split('"')[0] for part in response.text.split("#/components/schemas/")[1:]}
    assert referred == document["components"]["schemas"].keys() >= {"Status", "Verdict"}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            assert operation["description"]
            assert f"`{method.upper()} {path}`" in manual


def test_a_port_in_use_is_named(made):
    with pytest.raises(InputError, match="already in use"), serving(made.daemon, Address.parse(made.url)):
        pass
