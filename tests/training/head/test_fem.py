from dataclasses import replace

import numpy as np
import pytest
from scipy.special import eval_legendre

from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.training.simulation.head.cases import BLEED_CORRECTION
from stroke_eit.training.simulation.head.fem.cem import Electrodes, footprint, resistance, transfer
from stroke_eit.training.simulation.head.fem.mesh import BRAIN, HeadMesh
from stroke_eit.training.simulation.head.population.anatomy import Anatomy, four_layer, two_layer, wider
from stroke_eit.training.simulation.head.population.belt import Belt
from stroke_eit.training.simulation.head.population.lesions import KINDS, Brain
from stroke_eit.training.simulation.head.population.supplied import load_mesh, on_mesh
from stroke_eit.training.simulation.head.population.template import BELT_LATITUDE, template
from stroke_eit.training.simulation.head.sampler import sample

RADIUS, THICKNESS, SIGMA = 0.09, np.array([0.0065, 0.0065, 0.003]), np.array([0.4, 0.015, 1.7, 0.22])
LAYERS = list(zip(RADIUS - np.r_[0, THICKNESS.cumsum()], SIGMA, strict=True))


def layered_sphere(layers, electrodes):
    """The Legendre series for concentric (radius, sigma) layers, outermost first, without shunting."""
    degree = np.arange(1, 150)
    inner, sigma = layers[-1]
    admittance = sigma * degree
    for outer, sigma in layers[-2::-1]:
        q = (
            (degree - admittance / sigma)
            / (degree + 1 + admittance / sigma)
            * (inner / outer) ** (2 * degree + 1)
        )
        admittance, inner = sigma * (degree - (degree + 1) * q) / (1 + q), outer
    angles = (np.arange(200) + 0.5) / 200 * electrodes.radius / RADIUS
    weights = footprint((RADIUS * angles) ** 2, electrodes.radius) * np.sin(angles)
    spread = eval_legendre(degree[:, None], np.cos(angles)) @ weights / weights.sum()
    unit = electrodes.centres / np.linalg.norm(electrodes.centres, axis=1, keepdims=True)
    terms = (2 * degree + 1) * spread**2 / (4 * np.pi * RADIUS * admittance)
    return transfer(eval_legendre(degree, (unit @ unit.T).clip(-1, 1)[..., None]) @ terms)


def sphere(around, sheets=1):
    shape = template(around, 20, sheets)
    points = shape.directions[shape.ray] * ((RADIUS - shape.depth @ THICKNESS) * shape.radius)[:, None]
    mesh = HeadMesh(points, shape.tets, shape.tissue, shape.skin)
    belt = Belt(RADIUS * np.sin(BELT_LATITUDE), np.eye(3))
    (electrodes,) = belt.fit(mesh, 16, 1, np.random.default_rng(0))
    return Anatomy(mesh, np.tile(SIGMA[mesh.tissue], (2, 1)), belt), replace(
        electrodes, ohms=np.full(16, 1e5)
    )


def error(got, expected):
    return rms(got - expected) / rms(expected)


def test_converges_to_the_layered_sphere_at_second_order():
    errors = []
    for around, sheets in (32, 1), (64, 2):
        anatomy, electrodes = sphere(around, sheets)
        solved = transfer(resistance(anatomy.mesh, anatomy.sigma[0], electrodes))
        errors.append(error(solved, layered_sphere(LAYERS, electrodes)))
    assert errors[1] < 0.005
    assert np.log2(errors[0] / errors[1]) > 1.6


@pytest.mark.parametrize("millilitres", [10, 60])
def test_cheap_head_and_central_bleed_match_the_layered_sphere(millilitres):
    anatomy, electrodes = sphere(64)
    bleed = Brain(anatomy).sphere(np.zeros(3), millilitres, 0.7)
    got = sample(anatomy, [electrodes], [bleed], np.random.default_rng(0))
    healthy = layered_sphere(LAYERS, electrodes)
    core = (3e-6 * millilitres / (4 * np.pi)) ** (1 / 3), 0.7
    assert error(got["healthy"][0, 0], healthy) < 0.006
    assert (
        error(BLEED_CORRECTION * got["lesion"][0, 0], layered_sphere([*LAYERS, core], electrodes) - healthy)
        < 0.08
    )


def test_any_layout_is_reciprocal_and_scales_with_conductivity():
    anatomy, _ = sphere(32)
    mesh, sigma, rng = anatomy.mesh, anatomy.sigma[0], np.random.default_rng(1)
    centres = mesh.points[mesh.skin[rng.choice(len(mesh.skin), 7, replace=False)]].mean(axis=1)
    electrodes = Electrodes(centres, rng.uniform(10, 1000, 7), radius=0.012)
    solved = resistance(mesh, sigma, electrodes)
    np.testing.assert_allclose(solved, solved.T, rtol=1e-8)
    doubled = resistance(mesh, 2 * sigma, replace(electrodes, ohms=electrodes.ohms / 2))
    np.testing.assert_allclose(2 * doubled, solved, rtol=1e-8)
    cheap = sample(anatomy, [electrodes], [Brain(anatomy).draw("bleed", rng)], rng)["healthy"][0, 0]
    assert error(cheap, transfer(solved)) < 1e-4


def check_against_full_solves(anatomy, kinds, rng):
    belts, brain = anatomy.belt.fit(anatomy.mesh, 16, 2, rng), Brain(anatomy)
    lesions = [brain.draw(kind, rng) for kind in kinds]
    got = sample(anatomy, belts, lesions, rng)

    def solved(sigma, belt=belts[0]):
        return transfer(resistance(anatomy.mesh, sigma, belt))

    healthy = [solved(sigma) for sigma in anatomy.sigma]
    assert error(got["healthy"][0, 0], healthy[0]) < 1e-4
    assert error(got["healthy"][1, 1], solved(anatomy.sigma[1], belts[1])) < 1e-4
    for index, lesion in enumerate(lesions):
        band = index % 2
        sigma = anatomy.sigma[band].copy()
        sigma[lesion.elements] += lesion.extra[band]
        assert error(got["lesion"][index, band], solved(sigma) - healthy[band]) < 0.01
    drifted = solved(anatomy.sigma[0] * np.where(anatomy.mesh.tissue == BRAIN, 1.01, 1))
    assert error(0.01 * got["tissue_drift"][BRAIN], drifted - healthy[0]) < 0.02
    assert error(-got["tissue_drift"].sum(axis=0), healthy[0]) < 0.01


@pytest.mark.parametrize(
    ("population", "kinds"), [(four_layer, KINDS), (wider, KINDS[:2]), (two_layer, ["bleed"])]
)
def test_cheap_samples_match_full_solves(population, kinds):
    rng = np.random.default_rng(3)
    check_against_full_solves(population(template(64, 20, 1), rng), kinds, rng)


def test_cheap_samples_match_full_solves_on_a_supplied_mesh(data):
    rng = np.random.default_rng(4)
    check_against_full_solves(on_mesh(load_mesh(data / "head_mesh_tizzard/SAH031.mat"), rng), ["bleed"], rng)
