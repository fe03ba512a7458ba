import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.edge.system import signing, status
from stroke_eit.edge.system.device import Settings
from stroke_eit.edge.system.programs import run
from stroke_eit.edge.system.setup import configure
from stroke_eit.edge.system.wifi import supplicant_configuration
from stroke_eit.export.image.rootfs import FILES

SECRET = "s" * 32


def applied(device):
    return {file.name: file.read_text() for file in device.applied.iterdir()}


@pytest.fixture
def ssh_key(tmp_path):
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "id")
    return tmp_path / "id.pub"


def test_a_card_as_flashed_offers_an_access_point_and_nothing_else(device):
    shutil.copytree(FILES / "boot", device.boot, dirs_exist_ok=True)
    assert configure(device) == []
    files = applied(device)
    assert set(files) == {"hostname", "wpa_supplicant.conf", "profile.toml", "daemon.env"}
    assert "mode=2" in files["wpa_supplicant.conf"]
    assert "--idle" in files["daemon.env"]


def test_every_example_in_device_toml_works(device):
    text = re.sub(r"(?m)^# (\w+ = )", r"\1", (FILES / "boot/device.toml").read_text())
    (device.boot / "device.toml").write_text(text)
    assert configure(device) == []
    files = applied(device)
    assert files["daemon.env"] == "OPTIONS=--http=0.0.0.0:8080 --runtime=litert --model=tank\n"
    assert files["hostname"] == "bench-1"
    assert "mode=2" not in files["wpa_supplicant.conf"]


def test_a_device_keeps_its_password_and_shares_it_with_no_other(new_device):
    one, other = new_device(), new_device()
    assert one.settings().wifi_password == one.settings().wifi_password != other.settings().wifi_password


def test_settings_saved_on_windows(device):
    (device.boot / "device.toml").write_bytes(b'\xef\xbb\xbfWiFi = "Off"\r\nName = "Bench"\r\n')
    assert configure(device) == []
    assert applied(device)["hostname"] == "bench"
    assert "wpa_supplicant.conf" not in applied(device)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("device.toml", 'modle = "tank"', "device.toml: unknown key 'modle'"),
        ("device.toml", 'model = "tank --port=x"', "model must be"),
        ("device.toml", 'wifi_password = "short"', "8 to 63"),
        ("device.toml", 'wifi = "join"', "needs wifi_name"),
        ("device.toml", 'wifi_name = "Lab"\nwifi_password = "12345678"', 'wifi = "join"'),
        ("device.toml", "version = 2", "update stroke-eit"),
        ("profile.toml", "port = /dev/ttyAMA0", "profile.toml: not TOML"),
        ("profile.toml.txt", "nose = 5", "rename it to profile.toml"),
    ],
)
def test_a_mistake_is_named_and_keeps_the_daemon_off_but_not_ssh(device, ssh_key, name, text, cause):
    shutil.copy(ssh_key, device.boot)
    (device.boot / name).write_text(text)
    (problem,) = configure(device)
    assert cause in problem
    assert "daemon.env" not in applied(device)
    assert applied(device)["authorized_keys"] == ssh_key.read_text()


def test_an_ssh_key_is_found_as_windows_and_macos_leave_it(device, ssh_key):
    (device.boot / "MY KEY.PUB").write_text("\ufeff" + ssh_key.read_text(), newline="\r\n")
    (device.boot / "._MY KEY.PUB").write_bytes(b"\0\5\x16\7")
    assert configure(device) == []
    assert applied(device)["authorized_keys"] == ssh_key.read_text()
    assert "ED25519" in run("ssh-keygen", "-l", "-f", device.private / "ssh_host_key")


def test_a_private_ssh_key_is_no_public_one(device, ssh_key):
    shutil.copy(ssh_key.with_suffix(""), device.boot / "id.pub")
    assert "id.pub is not an OpenSSH public key" in configure(device)[0]
    assert "authorized_keys" not in applied(device)
    assert "daemon.env" in applied(device)


def test_the_certificate_is_trusted_and_the_secret_key_is_not_wanted(new_device, keys):
    careful, careless = new_device(), new_device()
    shutil.copy(keys / signing.CERTIFICATE, careful.boot)
    shutil.copytree(keys, careless.boot, dirs_exist_ok=True)
    assert configure(careful) == []
    assert applied(careful)[signing.CERTIFICATE] == (keys / signing.CERTIFICATE).read_text()
    assert "is a secret key" in configure(careless)[0]


def test_the_wifi_key_matches_the_test_vector_of_the_standard():
    text = supplicant_configuration(Settings(wifi="join", wifi_name="IEEE", wifi_password="password"))
    assert "psk=f42c6fc52df0ebef9ebb4b90b38a5f902e83fe1b135a70e23aed762e9710a12e\n" in text


@given(st.text(min_size=1, max_size=8), st.from_regex(r"[ -~]{8,63}", fullmatch=True))
def test_any_network_name_and_password_stay_data(name, password):
    text = supplicant_configuration(Settings(wifi="join", wifi_name=name, wifi_password=password))
    assert re.fullmatch(r"(\w+=[\w{-]+\n)+}\n", text)
    assert bytes.fromhex(re.search(r"\nssid=(\w+)", text)[1]).decode() == name


def test_the_status_says_how_to_connect_and_later_withdraws_it(device):
    settings = device.settings()
    screen = status.publish(device, "heading", [], status.steps(settings, SECRET))
    written = (device.boot / "status.txt").read_text()
    for fact in settings.name, settings.wifi_password, f"http://192.168.4.1:8080/pair?secret={SECRET}":
        assert fact in written and fact in screen
    assert "█" in screen
    assert [file.name for file in device.boot_files(".png")] == ["pair.png", "wifi.png"]

    screen = status.publish(device, "heading", ["profile.toml: wrong"], [])
    assert "PROBLEM: profile.toml: wrong" in screen
    assert b"PROBLEM: profile.toml: wrong\r\n" in (device.boot / "status.txt").read_bytes()
    assert not device.boot_files(".png")
