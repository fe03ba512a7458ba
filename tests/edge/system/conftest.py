import pytest

from stroke_eit.edge.system import signing
from stroke_eit.edge.system.device import Folders


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    signing.make_keys(folder)
    return folder


@pytest.fixture
def new_device(tmp_path_factory):
    def make():
        device = Folders(*(tmp_path_factory.mktemp(name) for name in ("boot", "applied", "private")))
        (device.boot / "profile.toml").write_text('port = "/dev/ttyAMA0"\n')
        return device

    return make


@pytest.fixture
def device(new_device):
    return new_device()
