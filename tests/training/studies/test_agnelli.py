from dataclasses import replace

import numpy as np
import pytest

from stroke_eit.training.simulation.disc.population import draw_head
from stroke_eit.training.simulation.disc.solver import dn_matrix
from stroke_eit.training.studies.agnelli import figures
from stroke_eit.training.studies.agnelli.noise import NOISES, Noise
from stroke_eit.training.studies.agnelli.paper import Agnelli
from stroke_eit.training.studies.paper import Model
from stroke_eit.training.studies.row import Row


@pytest.fixture(scope="module")
def shard():
    return Agnelli("small").simulate("train", np.random.default_rng(0))


@pytest.mark.parametrize("noise", NOISES[1:], ids=str)
def test_noise_has_its_stated_norm_on_its_own_matrix(shard, noise):
    pair = shard["dn"][:5], noise.added(shard["dn"][:5], np.random.default_rng(0))
    clean, noisy = np.linalg.inv(pair) if noise.matrix == "ND" else pair
    ratio = np.linalg.norm(noisy - clean, 2, axis=(1, 2)) / np.linalg.norm(clean, 2, axis=(1, 2))
    assert ratio == pytest.approx(10.0**noise.power)


def run(name, noise, shard, training, testing):
    """One job of the small size on fewer heads. It tests on those that it did not train on."""
    job = Agnelli("small").jobs()[f"{name}-{noise}".replace(" ", "-")]
    trial = job.args[1]._replace(heads=(training, *[testing] * 4), subsets=[np.arange(training)])
    held_out = {key: values[training:] for key, values in shard.items()}
    return list(job.func(name, trial, noise, lambda split: shard if split == "train" else held_out))


@pytest.mark.parametrize(("name", "published"), [("fcnn-vhed", 0.9824), ("ours", None)])
def test_a_network_learns_and_stands_beside_the_papers_figure(shard, name, published):
    rows = run(name, NOISES[0], shard, 200, 50)
    assert [row.study for row in rows] == [f"Tables {table} and 6" for table in (2, 3, 4, 5)]
    assert rows[-1].published == published
    assert rows[0].accuracy > 0.75


@pytest.mark.parametrize(
    ("name", "shape", "parameters"),
    [("fcnn-dn", (1024,), 30_781), ("cnn-dn", (1, 33, 33), 19_342), ("cnn-vhed", (1, 128, 256), 37_357)],
)
def test_the_papers_networks_are_handed_to_export(shard, name, shape, parameters):
    *rows, model = run(name, Noise(-2, "ND"), shard, 8, 2)
    assert [type(each) for each in (*rows, model)] == [Row] * 4 + [Model]
    assert model.inputs.shape[1:] == shape
    assert sum(each.numel() for each in model.network.parameters()) == parameters


def test_the_figures_first_order_term_is_the_whole_function_for_a_faint_lesion():
    head, tau = draw_head(np.random.default_rng(0), "circular", False), np.linspace(-2, 2, 9)
    uniform = replace(head, skull_sigma=1.0, texture=lambda points: np.ones(len(points)), lesions=())
    faint, solver = replace(uniform, lesions=head.lesions), figures.Solver(tau)
    whole = (solver.coefficients(dn_matrix(faint)) - solver.coefficients(dn_matrix(uniform)))[0, :, 0]
    assert figures.first_order(faint, tau) == pytest.approx(whole, abs=0.05 * np.abs(whole).max())
