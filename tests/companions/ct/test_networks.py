import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import floats

from stroke_eit.cli import main
from stroke_eit.companions.ct import COMPANION, cell_network, patch_network
from stroke_eit.companions.ct.cells import cells
from stroke_eit.companions.ct.patches import patches
from stroke_eit.companions.ct.plot import heat_map
from stroke_eit.companions.ct.regions import top_cells, top_patches, vote
from stroke_eit.companions.declaration import TrainingSet
from stroke_eit.companions.model import load_model
from stroke_eit.errors import InputError
from stroke_eit.training.learning.loop import predict
from tests.companions.ct.phantoms import chest, head, on_grid, read, write_nifti, write_pictures

TEXTURES = {
    "haze": [[-600]],
    "solid": [[100]],
    "rows": [[100], [-900]],
    "columns": [[100, -900]],
    "seeds": [[100, -900], [-900, 100]],
}


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(cell_network, "MEMBERS", 1)
    monkeypatch.setattr(cell_network, "FEWEST_BAGS", 300)
    monkeypatch.setattr(patch_network, "PER_CLASS", 200)
    monkeypatch.setattr(patch_network, "SCHEDULE", replace(patch_network.SCHEDULE, batch=32))
    torch.manual_seed(0)


def scan_of(folder, phantom, **options):
    return read(write_nifti(folder / "scan.nii", phantom), **options)


def training_set(examples, labels, classes):
    return TrainingSet(examples, np.array(labels), np.arange(len(labels)), tuple(classes), None, 0)


def test_patches_are_exactly_those_four_fifths_inside_the_mask(tmp_path):
    scan = scan_of(tmp_path, head(slices=3))
    found = patches(scan)
    corners = [(z, y, x) for z in range(3) for y in range(0, 296, 15) for x in range(0, 296, 15)]
    inside = [(z, y, x) for z, y, x in corners if scan.mask[z, y : y + 30, x : x + 30].sum() >= 720]
    assert list(map(tuple, found.corners)) == inside
    assert np.array_equal(
        found.rows, [(scan.grey * scan.mask)[None, z, y : y + 30, x : x + 30] for z, y, x in inside]
    )


def test_cells_ignore_the_scalp_and_the_order_of_the_slices(tmp_path):
    scan = scan_of(tmp_path, head(70))
    swollen = np.where(~scan.mask & (scan.grey < 245), 170, scan.grey).astype(np.uint8)
    assert np.array_equal(cells(replace(scan, grey=swollen)).rows, cells(scan).rows)
    backwards = cells(replace(scan, grey=scan.grey[::-1], mask=scan.mask[::-1])).rows
    assert np.sort(backwards, axis=0) == pytest.approx(np.sort(cells(scan).rows, axis=0), abs=1e-2)


@pytest.mark.parametrize("density", [70, 12])
def test_a_lesion_does_not_show_in_the_other_hemisphere(tmp_path, density):
    """Else a network may learn to mark the wrong side."""
    phantom = head(density)
    healthy, ill = cells(scan_of(tmp_path, head())), cells(scan := scan_of(tmp_path, phantom))
    lesion = on_grid(phantom.lesion, scan)
    own, mirrored = (side[tuple(ill.corners.T)] for side in (lesion, lesion[:, :, ::-1]))
    change = np.abs(ill.rows - healthy.rows)
    assert change[mirrored].mean(axis=0).max() < change[own].mean(axis=0).max() / 5


def test_common_patches_abstain_and_a_few_strong_patches_outweigh_the_vote():
    scores = np.float32([[1, 0, 0]] * 14 + [[0, 9, 0]] * 4 + [[0, 0, 1]] * 50)
    assert vote(scores, 2) == pytest.approx([0.75, 0.25])
    assert top_patches(scores, 2).argmax() == 1


@given(arrays(np.float32, (40, 4), elements=floats(-50, 50, width=32)))
def test_pooling_gives_probabilities_whatever_the_order(scores):
    for pool in (vote, top_patches, top_cells):
        assert pool(scores, 3).sum() == pytest.approx(1)
        assert pool(scores[::-1], 3) == pytest.approx(pool(scores, 3))


def test_the_papers_network_has_seven_layers_and_tells_five_types_of_lung_apart(tmp_path):
    def outlined(texture, seed):
        phantom = chest(texture, seed)
        write_nifti(tmp_path / "scan_lesion.nii", phantom, phantom.lesion.astype(np.uint8))
        return patches(scan_of(tmp_path, phantom, organ="lungs"))

    examples = [outlined(texture, 0) for texture in TEXTURES.values()]
    network = patch_network.train(training_set(examples, range(5), TEXTURES))
    assert sum(isinstance(each, torch.nn.Conv2d | torch.nn.Linear) for each in network.modules()) == 7
    for label, texture in enumerate(TEXTURES.values()):
        scores = predict(network, (unseen := outlined(texture, 1)).rows)
        assert vote(scores, 5).argmax() == top_patches(scores, 5).argmax() == label
        assert np.mean(scores[~unseen.marked].argmax(axis=1) == 5) > 0.9


@pytest.mark.parametrize(
    ("densities", "outlined"),
    [({"bleed": 70, "infarct": 12}, False), ({"bleed": 70, "infarct": 12, "normal": None}, True)],
)
def test_cells_learn_dense_lesions_from_whole_scans_and_dark_ones_from_outlines(
    tmp_path, densities, outlined
):
    def example(density, seed):
        scan = scan_of(tmp_path, phantom := head(density, seed, slices=4))
        return cells(replace(scan, marked=on_grid(phantom.lesion, scan)) if outlined and density else scan)

    labels = list(range(len(densities)))
    first, second, unseen = ([example(each, seed) for each in densities.values()] for seed in (1, 3, 2))
    for seed in range(3):
        torch.manual_seed(seed)
        network = cell_network.train(training_set(first + second, labels * 2, densities))
        assert [top_cells(predict(network, each.rows), len(labels)).argmax() for each in unseen] == labels


@pytest.mark.parametrize(("regions", "train"), [(cells, cell_network.train), (patches, patch_network.train)])
def test_a_class_with_nothing_marked_is_refused(tmp_path, regions, train):
    scan = scan_of(tmp_path, head(slices=3))
    example = regions(replace(scan, marked=np.zeros_like(scan.mask)))
    with pytest.raises(InputError, match="for the class 'bleed'"):
        train(training_set([example] * 2, [0, 1], ["bleed", "normal"]))


def test_the_command_trains_predicts_and_draws_and_rules_out_only_what_it_may(tmp_path):
    def run(verb, *arguments):
        result = CliRunner().invoke(main, ["companion", verb, "ct", *map(str, arguments)])
        assert result.exit_code == 0, result.output
        return result.stdout

    def answer(name):
        return json.loads(run("predict", tmp_path / name, "--model", path, "--json"))

    for seed in range(6):
        label, density = ("bleed", 70) if seed % 2 else ("normal", None)
        write_pictures(tmp_path / "data" / label / str(seed), head(density, seed))
    run("train", tmp_path / "data", "--folds", 3, "-o", path := tmp_path / "ct.model")
    write_nifti(tmp_path / "bleed.nii", bleeding := head(70, 7))
    write_nifti(tmp_path / "whole.nii", healthy := head(seed=8))
    write_nifti(tmp_path / "part.nii", healthy, healthy.values[3:])
    assert answer("bleed.nii")["label"] == "bleed"
    assert (answer("whole.nii")["label"], answer("whole.nii")["positive_excluded"]) == ("normal", False)

    model, scan = load_model(COMPANION, path), read(tmp_path / "bleed.nii")
    heat = heat_map(scan, model, 0)
    assert on_grid(bleeding.lesion, scan).flat[heat.argmax()]
    assert np.mean(heat[~on_grid(bleeding.lesion, scan)] > 127) < 0.01
    run("plot", tmp_path / "bleed.nii", "--model", path, "-o", tmp_path / "heat.png")
    assert (tmp_path / "heat.png").read_bytes().startswith(b"\x89PNG")

    replace(model, manifest=msgspec.structs.replace(model.manifest, threshold=0.5)).save(path)
    assert answer("whole.nii")["positive_excluded"]
    write_nifti(tmp_path / "finer.nii", head(seed=9, size=325))
    assert "unlike" in (finer := answer("finer.nii"))["reason"] and not finer["positive_excluded"]
    assert (answer("part.nii")["label"], answer("part.nii")["positive_excluded"]) == ("normal", False)
