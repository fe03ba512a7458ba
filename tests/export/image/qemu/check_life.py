"""One card from its first boot, through a power cut and updates. The tests run in order and share it."""

import json
import re
import time
from dataclasses import replace

import pytest

from stroke_eit.edge.monitoring.events import FINDINGS
from stroke_eit.edge.system import signing
from stroke_eit.edge.system.device import Settings
from stroke_eit.edge.system.programs import run
from stroke_eit.edge.verdicts.bundle import DEFAULT_MODEL, load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.export.image import disk, update
from stroke_eit.export.image.__main__ import IMAGE, KERNEL_SLOT, OUT, ROOT_SLOT, TREE
from stroke_eit.export.image.rootfs import SITE
from stroke_eit.firmware_interface.emulators import Emulator
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.settings import load_settings
from tests.edge.daemon.rig import sudden_bleed
from tests.export.image.qemu.machine import PATIENCE, Machine

MODEL = load_settings(OUT / "boot/device.toml", Settings).model or DEFAULT_MODEL
BUNDLE = load_bundle(TREE / SITE / f"stroke_eit/edge/models/{MODEL}.bundle")
RECORDINGS = [sample.frames for sample in BUNDLE.samples if not sample.reference][:3]
HOME = "/var/lib/stroke-eit"
NO_WIFI = "No Wi-Fi chip was found."  # QEMU has none


@pytest.fixture(scope="module")
def front_end():
    with Emulator(RECORDINGS[0], rate=2) as emulator:
        yield emulator


@pytest.fixture(scope="module")
def pi(tmp_path_factory, front_end):
    machine = Machine(IMAGE, tmp_path_factory.mktemp("pi"), front_end.port)
    machine.put(disk.FILES / "boot/profile.toml")  # in case the image was built with another
    machine.reported = []
    yield machine
    machine.cut_power()
    machine.card.unlink()


@pytest.fixture(scope="module")
def keys(pi):
    signing.make_keys(pi.folder / "keys")
    return pi.folder / "keys"


def http(pi, method, path, host="127.0.0.1", through=""):
    """The image has no HTTP client but bash."""
    request = (
        f"{method} /api/{path} HTTP/1.0\\r\\nHost: {host}:8080\\r\\nAuthorization: Bearer %s\\r\\n\\r\\n"
    )
    ask = f"exec 3<>/dev/tcp/{host}/8080; printf '{request}' $(cat {HOME}/secret) >&3; cat <&3"
    return pi.shell(f"{through} bash -e <<'BASH'\n{ask}\nBASH").split("\r\n\r\n", 1)


def api(pi, *request, **route):
    head, body = http(pi, *request, **route)
    assert " 200 " in head, head + body
    return json.loads(body)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(2)
    return result


def measure(pi, command, done):
    """On so slow a machine the link may time out, which interrupts a scan or a baseline."""

    def finished():
        status = api(pi, "GET", "status")
        assert not any("baseline was not taken" in problem for problem in status["problems"]), status
        if status["interrupted"]:
            api(pi, "POST", command)
        return done(status) and status

    api(pi, "POST", command)
    return until(finished)


def finding(status):
    return status["alarm"] is not None and status["alarm"]["cause"] in FINDINGS


def assert_light(pi):
    """Since this boot, the daemon has compiled nothing and stayed under 256 MB."""
    log = pi.shell("journalctl --boot --output=cat --unit=stroke-eit")
    assert "[cache] data loaded" in log
    assert "IR DUMP" not in log and "[cache] data saved" not in log
    peak = 1024 * int(pi.shell("grep VmHWM /proc/$(systemctl show -P MainPID stroke-eit)/status").split()[1])
    print(f"{peak / 1e6:.0f} MB resident at the peak")
    assert peak < 256e6


def stored(pi):
    """The verdicts of the first exam."""
    return [entry["verdict"] for entry in api(pi, "GET", "exams/1/export.json")["entries"]]


def problems(pi):
    text = pi.shell("cat /boot/firmware/status.txt")
    return [problem for problem in re.findall(r"PROBLEM: (.*?)\r", text) if problem != NO_WIFI]


def assert_well(pi, slot):
    assert f"rauc.slot={slot}" in pi.shell("cat /proc/cmdline")
    assert pi.shell("systemctl --failed --no-legend") == ""
    assert stored(pi)[: len(pi.reported)] == pi.reported


def test_a_fresh_card_boots_into_the_daemon(pi):
    pi.boot()
    assert (pi.shell("systemctl --failed --no-legend"), problems(pi)) == ("", [])
    assert pi.shell("findmnt -no FSTYPE /") == "squashfs"
    assert int(pi.shell("findmnt -bno SIZE /var/lib")) > 0.95 * (
        pi.card.stat().st_size - disk.extent("data").start
    )
    assert pi.shell("stat -c %G /dev/ttyAMA0 /dev/spidev0.0 /dev/gpiochip0").split() == [
        "dialout",
        "spi",
        "gpio",
    ]
    assert pi.shell("systemctl show -P ActiveState ssh.service") == "inactive"
    assert pi.shell("ps -o user:20= -p $(systemctl show -P MainPID stroke-eit)") == "stroke-eit"
    link = f"/pair?secret={pi.shell(f'cat {HOME}/secret')}"
    assert link in pi.console and link in pi.shell("cat /boot/firmware/status.txt")


def test_recordings_on_the_uart_get_the_hosts_verdicts(pi, front_end):
    assert not front_end.driving
    for number, recording in enumerate(RECORDINGS, 1):
        front_end.play(recording)
        measure(pi, "scan", lambda status, number=number: status["counters"]["verdicts"] == number)
        until(lambda: " 200 " in http(pi, "GET", "picture.svg")[0])
        api(pi, "POST", "stop")

    host = Classifier(BUNDLE, subject="person")
    for entry, (sent,) in zip(api(pi, "GET", "exams/1/export.json")["entries"], RECORDINGS, strict=True):
        frames = list(read(pi.fetch(f"{HOME}/exams/1/{entry['recording']}.*")))
        window = frames[entry["first_frame"] :][: entry["frames"]]
        ohms = sent.volts / sent.amperes
        assert window[0].volts / window[0].amperes == pytest.approx(ohms, abs=1e-3 * abs(ohms).max())
        there, here = entry["verdict"], host.classify(window)
        print(there["verdict"], there["probabilities"], here.probabilities)
        assert there["verdict"] == here.verdict != "bad_signal"
        assert there["probabilities"] == pytest.approx(here.probabilities, abs=1e-3)


def test_the_daemon_compiled_nothing_and_is_under_256_mb(pi):
    assert_light(pi)


def test_a_phone_joins_the_access_point_and_reaches_the_page(pi):
    """Both radios are simulated by the guest's kernel; the phone has a network namespace of its own."""
    name, password = re.search(r"Wi-Fi network (\S+), password (\S+)", pi.console).groups()
    pi.shell(f"""
        modprobe mac80211_hwsim radios=2
        /usr/lib/systemd/systemd-networkd-wait-online --interface=wlan0:routable --timeout=300
        ip netns add phone
        iw phy phy1 set netns name phone
        wpa_passphrase {name} {password} > /run/phone.conf
        ip netns exec phone wpa_supplicant -B -i wlan1 -c /run/phone.conf
        ip -n phone address add 192.168.4.200/24 dev wlan1
    """)
    until(lambda: re.search(r"authorized:\s+yes", pi.shell("iw dev wlan0 station dump")))
    assert "RSN" in pi.shell("ip netns exec phone iw dev wlan1 scan dump")
    assert ":67 " in pi.shell("ss -lun")  # the DHCP server
    assert api(pi, "GET", "status", "192.168.4.1", through="ip netns exec phone")["model"] == MODEL


def test_a_power_cut_while_recording_loses_no_reported_verdict_and_keeps_the_alarm(pi, keys, front_end):
    healthy, bleeding = sudden_bleed(BUNDLE)
    front_end.play(healthy)
    measure(pi, "baseline", lambda status: status["latest"] and status["latest"]["number"] >= 9)
    front_end.play(bleeding)

    def alarmed():
        now = api(pi, "GET", "status")
        assert not now["unconfirmed"] and (now["alarm"] or {}).get("cause") != "shifted", now
        return finding(now) and now["latest"] and now

    last = until(alarmed)
    print(last["alarm"])
    pi.cut_power()

    # While the card is out, the owner leaves on it what the next tests need.
    folder = pi.folder
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "id")
    replace(BUNDLE, samples=BUNDLE.samples[:1]).save(folder / "new.bundle")
    update.write(KERNEL_SLOT, ROOT_SLOT, keys, folder / "good.later")
    signing.make_keys(folder / "stranger")
    update.write(
        folder / "new.bundle", folder / "new.bundle", folder / "stranger", folder / "strangers.raucb"
    )
    run("mksquashfs", disk.FILES / "manifest.raucm", folder / "unsigned.raucb")
    pi.put(keys / signing.CERTIFICATE, signing.sign(folder / "new.bundle", keys))
    pi.put(
        *(
            folder / name
            for name in ("id", "id.pub", "new.bundle", "good.later", "strangers.raucb", "unsigned.raucb")
        )
    )

    pi.boot()
    assert_well(pi, "A")
    pi.reported = stored(pi)
    assert pi.reported[last["latest"]["number"] - 1] == last["verdict"]
    replayed = api(pi, "POST", "exams/1/replay")
    assert replayed["agreeing"] == replayed["verdicts"] == len(pi.reported)

    status, events = api(pi, "GET", "status"), api(pi, "GET", "exams/1/export.json")["events"]
    assert finding(status) and status["alarm"]["number"] >= last["alarm"]["number"]
    assert last["alarm"]["message"] in [event["message"] for event in events]
    assert (status["exam"], status["baseline"], status["activity"]) == (1, True, "idle")
    assert not front_end.driving
    resumed = measure(pi, "monitor", lambda status: status["latest"])
    assert (resumed["verdict"]["mode"], resumed["latest"]["number"] > len(pi.reported)) == ("change", True)
    api(pi, "POST", "stop")


def test_monitoring_and_its_picture_compile_nothing_and_stay_under_256_mb(pi):
    assert " 200 " in http(pi, "GET", "slices.svg")[0]
    assert_light(pi)


def test_an_unsigned_update_and_a_strangers_are_refused(pi):
    strangers, unsigned = problems(pi)
    print(strangers, unsigned, sep="\n")
    assert "strangers.raucb is refused" in strangers and "signature" in strangers.lower()
    assert "unsigned.raucb is refused" in unsigned and "signature" in unsigned.lower()
    assert pi.shell("fw_printenv --no-header BOOT_B_LEFT") == "0"


def test_a_signed_model_is_installed_and_the_ssh_key_works(pi):
    ssh = (
        "ssh -i /boot/firmware/id -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null root@localhost"
    )
    listing = pi.shell(f"{ssh} stroke-eit models list")
    assert f"installed  {load_bundle(pi.folder / 'new.bundle').digest[:12]}" in listing
    assert "new.bundle" not in pi.shell("ls /boot/firmware")


def test_a_good_update_on_the_boot_partition_switches_slots(pi, keys):
    # Running set-up again spares a boot.
    pi.shell("""
        cd /boot/firmware
        rm *.raucb
        mv good.later good.raucb
        systemctl stop stroke-eit
        systemctl --no-block restart stroke-eit-setup
    """)
    pi.expect("Installing good.raucb")
    pi.until_restart()
    assert "good.raucb" not in pi.files()

    root = pi.folder / "broken.squashfs"
    disk.root_slot(TREE, root, *(f"{SITE}/{lost}*" for lost in ("llvmlite", "onnxruntime", "scipy")), level=1)
    update.write(KERNEL_SLOT, root, keys, pi.folder / "broken.later")
    pi.put(pi.folder / "broken.later")

    pi.boot()
    assert_well(pi, "B")
    assert finding(api(pi, "GET", "status"))
    assert (pi.shell("fw_printenv --no-header BOOT_B_LEFT"), problems(pi)) == ("3", [])


def test_an_update_whose_daemon_cannot_start_rolls_back(pi):
    pi.shell("rauc install /boot/firmware/broken.later; systemctl --no-block reboot")
    pi.until_restart()

    pi.switch_on()
    pi.expect("# ")
    assert "rauc.slot=A stroke_eit.trial" in pi.shell("cat /proc/cmdline")
    pi.until_restart()

    pi.boot()
    assert_well(pi, "B")
    assert problems(pi) == ["The last system update did not come up healthy, and was rolled back."]


def test_a_mistake_in_the_profile_is_reported_on_the_card_and_the_console(pi):
    pi.shell("""
        echo 'electrods = 16' >> /boot/firmware/profile.toml
        sync
        systemctl stop stroke-eit
        rm /run/stroke-eit/*
        systemctl restart stroke-eit-setup stroke-eit stroke-eit-status
    """)
    pi.expect("PROBLEM: profile.toml: unknown key 'electrods'")
    pi.cut_power()
    assert "electrods" in pi.read("status.txt") and "The daemon is not running" in pi.read("status.txt")
