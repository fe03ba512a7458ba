import copy
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier, self_test
from stroke_eit.errors import InputError
from stroke_eit.export.bundling import check_exported, make_bundle
from stroke_eit.export.parity import ExportError
from stroke_eit.training.learning.pipeline import train
from stroke_eit.training.learning.trained import Trained
from tests.tanks import tank
from tests.training.tiny import TinyTanks


def recipe():
    tiny = TinyTanks()
    del tiny.modes["change"]
    return tiny


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    train(recipe(), folder)
    return folder


@pytest.fixture(scope="module")
def trained(folder):
    return Trained.load(folder)


@pytest.fixture(scope="module")
def bundle(trained):
    return make_bundle(trained)


def test_training_learns_and_writes_a_card(folder, trained):
    assert trained.manifest.modes["single"].metrics["tests"]["all electrodes"]["auc"]["value"] > 0.75
    assert "without VHED" in (folder / "tank.md").read_text()
    assert (folder / "tank-single.png").read_bytes().startswith(b"\x89PNG")


def test_sixty_tanks_are_too_few_to_exclude(trained):
    assert not any(band.can_exclude for band in trained.manifest.modes["single"].calibration.bands)


def test_the_same_seed_gives_the_same_model(folder, trained):
    again = train(recipe(), folder)
    torch.testing.assert_close(
        again.networks["single"].state_dict(), trained.networks["single"].state_dict(), atol=0, rtol=0
    )


def test_the_bundle_opens_and_names_no_folder_of_this_machine(bundle, tmp_path):
    bundle.save(tmp_path / "tiny.bundle")
    self_test(opened := load_bundle(tmp_path / "tiny.bundle"), "litert")
    assert Classifier(opened).classify(tank()).explained
    for model in bundle.files.values():
        assert sys.prefix.encode() not in model
        assert bytes(Path(__file__).parents[2]) not in model


def test_export_fails_when_a_runtime_strays_from_torch(bundle, trained):
    networks = copy.deepcopy(trained.networks)
    networks["single"].body[-1].bias.data[2] += 0.005
    with pytest.raises(ExportError, match="differs from the original"):
        check_exported(bundle, replace(trained, networks=networks))


def test_int8_is_smaller_and_must_keep_the_verdicts(bundle, trained):
    small = make_bundle(trained, int8=True)
    assert all(len(small.files[name]) < 0.6 * len(model) for name, model in bundle.files.items())
    networks = copy.deepcopy(trained.networks)
    networks["single"].body[-1].bias.data[2] += 1
    with pytest.raises(ExportError, match="of verdicts"):
        check_exported(small, replace(trained, networks=networks))


def test_export_before_training_says_so(tmp_path):
    with pytest.raises(InputError, match="train it first"):
        Trained.load(tmp_path)
