import json
import signal

import httpx

from stroke_eit.edge.home import home
from stroke_eit.edge.verdicts.bundle import load_bundle
from tests.edge.daemon.rig import page_url, process
from tests.firmware_interface.waiting import until


def test_it_shows_every_sample_of_the_default_model_and_keeps_nothing():
    with process("demo", "--json") as child:
        printed, logged = child.communicate(timeout=120)
    assert child.returncode == 0, logged
    verdicts = [json.loads(line)["verdict"] for line in printed.splitlines()]
    assert verdicts == [sample.expected for sample in load_bundle().samples]
    assert {"none", "ischemia", "bleed"} <= set(verdicts)
    assert not list(home().iterdir())


def test_keep_leaves_the_page_running_with_a_choice_of_case():
    with process("demo", "--model", "head", "--keep", "--http", "0") as child:
        with httpx.Client(base_url=f"{page_url(child)}/api", timeout=60) as api:

            def status():
                return api.get("status").json()

            for sample in load_bundle("head").samples[2:4]:
                api.put("demo", json={"case": sample.name})
                api.post("scan")
                until(lambda: status()["verdict"])
                assert status()["verdict"]["verdict"] == sample.expected
                assert status()["baseline"] == bool(sample.reference)
            assert api.put("demo", json={"case": "nonsense"}).status_code == 409
            api.put("demo", json={"case": "cable unplugged"})
            until(lambda: not status()["connected"])
            api.put("demo", json={"case": "loose electrode"})
            until(
                lambda: [each["number"] for each in status()["electrodes"] if each["state"] != "good"] == [5]
            )
        child.send_signal(signal.SIGINT)
        printed, logged = child.communicate(timeout=60)
    assert child.returncode == 0
    assert "BLEED" in printed
    assert "Traceback" not in logged
