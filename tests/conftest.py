import faulthandler
import os
from pathlib import Path

import pytest
from hypothesis import settings

from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
os.register_at_fork(after_in_child=faulthandler.disable)  # some tests crash a decoder's process on purpose


@pytest.fixture(scope="session")
def data():
    """The folder of measured data sets. Once it is named, a missing file is a failure."""
    if not os.environ.get("STROKE_EIT_DATA"):
        pytest.skip("set STROKE_EIT_DATA to the folder of measured data sets (docs/data.md)")
    return Path(os.environ["STROKE_EIT_DATA"]).resolve()


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep stored exams and installed models away from the user's own."""
    monkeypatch.setenv("STROKE_EIT_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def tank_classifier():
    return Classifier(load_bundle("tank"))
