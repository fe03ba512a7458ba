"""The fast solver, against the layered sphere, against scikit-fem, and against its own full solves."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import eval_legendre

from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.errors import InputError
from stroke_eit.training.simulation.head.ellipsoids import four_tissues
from stroke_eit.training.simulation.head.fem.mesh import HeadMesh
from stroke_eit.training.simulation.head.fem.skin import PAD_SD_MM
from stroke_eit.training.simulation.head.fem.template import UNDER_A_BELT, template
from stroke_eit.training.simulation.head.layered import LayeredHead
from stroke_eit.training.simulation.head.lesions import Lesion
from stroke_eit.training.simulation.head.population import draw_head, tissue_shares
from stroke_eit.training.simulation.head.spectra import TISSUES
from stroke_eit.training.simulation.head.splits import transfer
from stroke_eit.training.simulation.head.supplied import load_mesh
from tests.training.head import complete_electrodes

RADIUS, THICKNESS, SIGMA = 90, np.array([6.5, 6.5, 3]), [0.4, 0.015, 1.7, 0.22]
LAYERS = list(zip(RADIUS - np.r_[0, THICKNESS.cumsum()], SIGMA, strict=True))


def layered_sphere(layers, places):
    """The Legendre series for concentric (radius, sigma) layers, outermost first, under Gaussian pads."""
    n = np.arange(1, 150)
    inner, sigma = layers[-1]
    admittance = sigma * n
    for outer, sigma in layers[-2::-1]:
        q = (n - admittance / sigma) / (n + 1 + admittance / sigma) * (inner / outer) ** (2 * n + 1)
        admittance, inner = sigma * (n - (n + 1) * q) / (1 + q), outer
    unit = places / np.linalg.norm(places, axis=1, keepdims=True)
    terms = (
        (2 * n + 1) * np.exp(-n * (n + 1) * (PAD_SD_MM / RADIUS) ** 2) / (4e-3 * np.pi * RADIUS * admittance)
    )
    return transfer(eval_legendre(n, (unit @ unit.T).clip(-1, 1)[..., None]) @ terms)


def sphere(around, sheets=1):
    shape = template(UNDER_A_BELT, around, 20, sheets)
    mesh = HeadMesh(shape.topology, shape.topology.points * (RADIUS - shape.depth @ THICKNESS)[:, None])
    levels = dict(zip((*TISSUES, "blood"), (*SIGMA, SIGMA[-1], 0.7), strict=True))
    head = LayeredHead(mesh, tissue_shares(mesh), np.ones(len(mesh.volumes)), levels, {})
    return head.solve(head.belt(), levels), head.belt()


def error(got, expected):
    return rms(transfer(got) - expected) / rms(expected)


@pytest.fixture(scope="module")
def head():
    return draw_head(3, template(UNDER_A_BELT, 64, 20))


@pytest.fixture(scope="module")
def solved(head):
    return head.solve(head.belt(), head.conductivity())


def test_converges_to_the_layered_sphere():
    coarse, fine = (error(s.resistance, layered_sphere(LAYERS, at)) for s, at in (sphere(32), sphere(64, 2)))
    assert fine < 0.008
    assert np.log2(coarse / fine) > 1.5


@pytest.mark.parametrize("ml", [10, 60])
def test_a_central_bleed_matches_the_layered_sphere(ml):
    solved, places = sphere(64)
    core = (3e3 * ml / (4 * np.pi)) ** (1 / 3), 0.7
    expected = layered_sphere([*LAYERS, core], places) - layered_sphere(LAYERS, places)
    assert error(solved.change(Lesion("midline", ml, (0, 0, 0))), expected) < 0.08


def test_agrees_with_the_complete_electrode_model_and_with_what_a_contact_adds(head, solved):
    contacts = np.full(16, 1000.0), np.r_[500.0, np.full(15, 1000.0)]
    usual, tight = (complete_electrodes.resistance(head.mesh, solved.sigma, head.belt(), z) for z in contacts)
    assert error(solved.resistance + solved.shunting(contacts[0]), transfer(usual)) < 0.005
    added = solved.shunting(contacts[1]) - solved.shunting(contacts[0])
    assert error(added[1:, 1:], transfer((tight - usual)[1:, 1:])) < 0.4


def test_solves_a_supplied_mesh_as_scikit_fem_does(data):
    head = four_tissues(load_mesh(data / "head_mesh_tizzard/SAH031.mat"), np.random.default_rng(4))
    solved = head.solve(head.belt(), head.conductivity())
    expected = complete_electrodes.resistance(head.mesh, solved.sigma, head.belt(), np.full(16, 1e6))
    assert error(solved.resistance, transfer(expected)) < 0.01


def test_each_tissues_slope_is_what_a_second_solve_shows(head, solved):
    for name, slope in zip(TISSUES, solved.tissue_slopes(), strict=True):
        up, down = (
            head.resistance(head.belt(), head.conductivity() | {name: head.levels[name] * np.exp(step)})
            for step in (0.1, -0.1)
        )
        assert error(0.2 * slope, transfer(up - down)) < 0.02
    assert error(solved.blocks(["grey"], 20)[2].sum(axis=0), transfer(solved.tissue_slopes()[3])) < 0.01


def test_a_sliding_electrode_changes_what_its_slopes_say(head, solved):
    places, step = head.belt(), np.zeros((16, 3))
    step[[2, 9]] = [[0, 0, 1], [1, 0.3, 0]]
    ahead, behind = (head.on_skin(places + sign * step) for sign in (1, -1))
    moved = np.einsum("ed,edj->ej", ahead - behind, solved.place_slopes())
    expected = head.resistance(ahead, head.conductivity()) - head.resistance(behind, head.conductivity())
    assert error(moved + moved.T, transfer(expected)) < 0.2


def test_ischemia_changes_what_a_second_solve_shows(head, solved):
    (inclusion,) = head.brain.inclusions(Lesion("ischemia", 80, (35, -10, 15)))
    texture = head.texture.copy()
    texture[inclusion.elements] *= 0.8 ** (
        inclusion.filled * solved.parts(["grey", "white"])[inclusion.elements]
    )
    again = replace(head, texture=texture).resistance(head.belt(), head.conductivity())
    assert error(solved.added([inclusion], 0.8), transfer(again - solved.resistance)) < 0.08


def test_bad_input_is_refused_with_its_cause(head, solved):
    with pytest.raises(InputError, match="from the skin: places are in mm"):
        head.resistance(head.belt() / 1000, head.conductivity())
    with pytest.raises(InputError, match="needed for skull"):
        head.resistance(head.belt(), head.conductivity() | {"skull": 0})
    with pytest.raises(InputError, match="outside the brain"):
        solved.change(Lesion("bleed", 30, (0, 0, 120)))
    with pytest.raises(InputError, match="no lesion 'tumour'"):
        Lesion("tumour", 30, (0, 0, 0))
