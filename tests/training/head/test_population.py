import numpy as np
import pytest
from scipy.io import savemat

from stroke_eit.edge.features.belt import potentials
from stroke_eit.edge.scans.reciprocity import design, rms
from stroke_eit.edge.verdicts.verdict import BLEED, ISCHEMIA, NONE
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.head.cases import draw_cases
from stroke_eit.training.simulation.head.device import FrontEndErrors
from stroke_eit.training.simulation.head.fem.mesh import BRAIN, CSF, SCALP, SKULL
from stroke_eit.training.simulation.head.population.anatomy import (
    TEXTURE_LENGTH,
    field,
    four_layer,
    two_layer,
)
from stroke_eit.training.simulation.head.population.lesions import Brain, compass_bleeds
from stroke_eit.training.simulation.head.population.supplied import load_mesh
from stroke_eit.training.simulation.head.population.template import template
from stroke_eit.training.simulation.head.sampler import sample
from stroke_eit.training.simulation.head.splits import SPLITS, simulate

SHAPE = 64, 20, 1


def test_four_layer_heads_have_the_benchmarks_sizes_and_conductivities():
    rng, shape = np.random.default_rng(0), template(*SHAPE)
    anatomies = [four_layer(shape, rng) for _ in range(40)]
    widths = np.array([np.ptp(each.mesh.points, axis=0) / 2 for each in anatomies])
    np.testing.assert_allclose(widths.mean(axis=0), [0.078, 0.097, 0.085], rtol=0.02)
    table = {
        SCALP: (0.4, 1.075, 6.5),
        SKULL: (0.0165, 1.1, 6.5),
        CSF: (1.7, 1, 2.75),
        BRAIN: (0.225, 1.4, None),
    }
    for tissue, (sigma, ratio, millimetres) in table.items():
        high, low = np.array([each.sigma[:, shape.tissue == tissue] for each in anatomies]).swapaxes(0, 1)
        assert high.mean() == pytest.approx(sigma, rel=0.12)
        assert (high / low).mean() == pytest.approx(ratio, rel=0.04)
        if millimetres:
            outer, inner = (shape.depth.sum(axis=1) == tissue + step for step in (0, 1))
            gaps = [
                each.mesh.points[outer] - each.mesh.points[inner & (shape.radius == 1)] for each in anatomies
            ]
            assert 1e3 * np.linalg.norm(gaps, axis=-1).mean() == pytest.approx(millimetres, rel=0.12)


def test_texture_has_unit_variance_and_its_stated_reach():
    rng, points = np.random.default_rng(0), np.array([[0, 0, 0], [TEXTURE_LENGTH, 0, 0]])
    covariance = np.cov([field(points, TEXTURE_LENGTH, rng) for _ in range(3000)], rowvar=False)
    np.testing.assert_allclose(covariance[0], [1, 1 / np.e], atol=0.08)


def test_electrodes_start_at_the_nose_run_to_the_left_and_are_off_by_the_stated_errors():
    rng = np.random.default_rng(0)
    exact, usual = two_layer(template(*SHAPE), rng), four_layer(template(*SHAPE), rng)
    centres = exact.belt.fit(exact.mesh, 16, 1, rng)[0].centres
    assert (centres[:, 1].argmax(), centres[:, 0].argmin()) == (0, 4)
    gaps = np.linalg.norm(centres - np.roll(centres, 1, axis=0), axis=1)
    assert np.ptp(gaps) < 0.02 * gaps.mean()
    heights = np.array([belt.centres[:, 2] for belt in usual.belt.fit(usual.mesh, 16, 200, rng)])
    assert heights.std(axis=0).mean() == pytest.approx(0.0018, rel=0.1)


@pytest.mark.parametrize("kind", ["bleed", "deep", "midline", "below the belt", "subdural", "bilateral"])
def test_a_bleed_holds_its_volume_and_lies_where_its_name_says(kind):
    rng = np.random.default_rng(1)
    anatomy = four_layer(template(*SHAPE), rng)
    mesh, brain = anatomy.mesh, Brain(anatomy)
    for _ in range(5):
        lesion = brain.draw(kind, rng)
        sigma, extra = anatomy.sigma[0, lesion.elements], lesion.extra[0]
        dipoles = extra / (extra + 3 * sigma) * mesh.volumes[lesion.elements] * 1e6
        least, most = ((blood - sigma.mean()) / (blood + 2 * sigma.mean()) for blood in (0.58, 0.82))
        assert least < dipoles.sum() / lesion.millilitres < most
        assert np.all(mesh.tissue[lesion.elements] == BRAIN)
        on_right = np.average(mesh.centroids[lesion.elements, 0] > 0, weights=dipoles)
        one_sided = kind not in ("midline", "bilateral")
        assert on_right == pytest.approx(float(lesion.centre[0] > 0) if one_sided else 0.5, abs=0.15)
        assert (lesion.centre[2] < 0) == (kind == "below the belt")


def test_each_bleed_of_a_two_layer_head_shows_most_beside_it():
    rng, pattern = np.random.default_rng(0), Pattern.skip(16, 2)
    anatomy = two_layer(template(*SHAPE), rng)
    changes = sample(anatomy, anatomy.belt.fit(anatomy.mesh, 16, 1, rng), compass_bleeds(anatomy, 30), rng)[
        "lesion"
    ]
    touching = np.abs(pattern.currents) + np.abs(pattern.sensing)
    pull = (changes[:, 0] @ design(pattern).T) ** 2 @ touching @ np.exp(2j * np.pi * np.arange(16) / 16)
    np.testing.assert_allclose(pull / np.abs(pull), [1, -1, -1j, 1j], atol=0.15)


def test_a_mirrored_lesion_still_shows_on_its_own_side(heads):
    pattern, rng = Pattern.skip(16), np.random.default_rng(0)
    leftness = (np.abs(pattern.currents) + np.abs(pattern.sensing)) @ np.sin(2 * np.pi * np.arange(16) / 16)
    for _ in range(8):
        cases = draw_cases(heads, "single", 15, 0, 0, rng)
        clear = (cases.label != NONE) & (np.abs(cases.centre[:, 0]) > 0.03)
        shown = (cases.lesion[clear] @ design(pattern).T) ** 2 @ leftness > 0
        np.testing.assert_array_equal(shown, cases.left[clear] == 1)
        fall = np.sum(cases.lesion * cases.scan, axis=1)
        assert fall[cases.label == BLEED].max() < 0 < fall[cases.label == ISCHEMIA].min()


def test_the_benchmarks_device_has_its_stated_noise_and_gains(heads):
    pattern, rng, scans = Pattern.skip(16, 2), np.random.default_rng(0), heads["healthy"][:, 0, 0]
    device, (plus, minus) = (
        FrontEndErrors.draw(rng, 16, len(scans), wider=0),
        scans @ potentials(pattern).swapaxes(1, 2),
    )
    np.testing.assert_allclose(plus - minus, scans @ design(pattern).T, atol=1e-9)
    assert device.sense.std() == pytest.approx(0.002, rel=0.15)
    assert (device.drifted(rng, 0.002).sense - device.sense).std() == pytest.approx(0.002, rel=0.15)
    noise = device.read(rng, pattern, scans, 60) - device.read(rng, pattern, scans, 200)
    assert np.mean(rms(noise) / rms(plus - minus)) == pytest.approx(1e-3, rel=0.05)


def test_a_seed_fixes_a_shard_and_no_two_splits_share_a_mesh():
    first, again = (simulate(SPLITS["unseen"], 12, 1, np.random.default_rng(5)) for _ in range(2))
    np.testing.assert_equal(first, again)
    assert first["healthy"].shape == (1, 1, 2, 66)
    meshes = [mesh for split in SPLITS.values() for mesh in split.meshes]
    assert len(set(meshes)) == len(meshes)


def test_both_tizzard_files_give_the_same_tissues_and_face_forwards(data):
    for name in "SAH031", "SAH077":
        mesh = load_mesh(data / f"head_mesh_tizzard/{name}.mat")
        np.testing.assert_allclose(
            np.bincount(mesh.tissue, mesh.volumes * 1e6), [1637, 766, 198, 1089], rtol=0.06
        )
        assert mesh.points[:, 1].max() > 0.12  # the nose


def test_a_file_that_is_no_head_is_refused_with_its_cause(tmp_path):
    (tmp_path / "text.mat").write_text("not a mesh")
    shape = template(*SHAPE)
    materials = {"names": ["scalp", "skull", "CSF  ", "brain"], "ref": shape.tissue + 1}
    metres = four_layer(shape, np.random.default_rng(0)).mesh.points
    savemat(tmp_path / "metres.mat", {"vtx": metres, "tri": shape.tets + 1, "materials": materials})
    for name, cause in (
        ("text.mat", "not a mesh of"),
        ("missing.mat", "not a mesh of"),
        ("metres.mat", "in mm"),
    ):
        with pytest.raises(InputError, match=cause):
            load_mesh(tmp_path / name)
