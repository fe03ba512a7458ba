import os
from dataclasses import replace

import msgspec
import pytest
from click.testing import CliRunner

from stroke_eit.cli import main
from stroke_eit.edge.system import signing
from stroke_eit.edge.verdicts.bundle import load_bundle


def models(*arguments):
    return CliRunner().invoke(main, ["models", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def signed(tmp_path, keys, monkeypatch):
    """Makes signed variants of the shipped tank model, on a device that trusts the signer."""
    monkeypatch.setenv("STROKE_EIT_CERTIFICATE", str(keys / signing.CERTIFICATE))
    tank = load_bundle("tank")

    def make(name, samples=slice(1), keys=keys, **changes):
        path = tmp_path / f"{name}.bundle"
        replace(
            tank, samples=[msgspec.structs.replace(each, **changes) for each in tank.samples[samples]]
        ).save(path)
        assert models("sign", path, "--keys", keys).exit_code == 0
        return path

    return make


def test_installs_roll_back_one_by_one_to_the_shipped_model(signed):
    shipped = load_bundle("tank").digest
    first, second = signed("first"), signed("second", slice(2))
    for bundle in first, second, second:
        assert models("install", bundle).exit_code == 0
        assert load_bundle("tank").digest == load_bundle(bundle).digest
    assert f"installed  {load_bundle(second).digest[:12]}" in models("list").output
    for digest in load_bundle(first).digest, shipped:
        assert models("rollback", "tank").exit_code == 0
        assert load_bundle("tank").digest == digest
    assert "nothing to undo" in models("rollback", "tank").output


def assert_refused(bundle, cause):
    before = load_bundle("tank").digest
    result = models("install", bundle)
    assert (result.exit_code, load_bundle("tank").digest) == (2, before)
    assert cause in result.output


def test_an_unsigned_bundle_is_refused(signed):
    bundle = signed("unsigned")
    signing.signature_of(bundle).unlink()
    assert_refused(bundle, "not signed")


def test_a_bundle_changed_after_signing_is_refused(signed):
    bundle = signed("changed")
    bundle.write_bytes(signed("other", slice(2)).read_bytes())
    assert_refused(bundle, "changed since signing")


def test_a_strangers_bundle_is_refused(signed, tmp_path):
    assert models("keygen", "--keys", tmp_path / "stranger").exit_code == 0
    assert_refused(signed("strangers", keys=tmp_path / "stranger"), "did not sign it")


def test_a_bundle_that_fails_its_self_test_is_refused(signed):
    assert_refused(signed("wrong", expected="bad_signal"), "self-test failed")


def test_a_device_without_a_certificate_trusts_nobody(signed, tmp_path, monkeypatch):
    monkeypatch.setenv("STROKE_EIT_CERTIFICATE", str(tmp_path / "missing.pem"))
    assert_refused(signed("good"), "no signer is trusted")


def test_a_full_disk_leaves_the_old_model(signed, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    assert models("install", signed("first")).exit_code == 0
    second = signed("second", slice(2))
    monkeypatch.setattr(os, "fsync", full)
    assert_refused(second, "No space left")


def test_a_key_is_private_and_never_replaced(keys):
    key = keys / signing.KEY
    before = key.read_bytes()
    assert models("keygen", "--keys", keys).exit_code == 2
    assert (key.read_bytes(), key.stat().st_mode & 0o777) == (before, 0o600)
