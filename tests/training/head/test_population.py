from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from stroke_eit.edge.features.transfers import potentials
from stroke_eit.edge.scans.reciprocity import design, rms
from stroke_eit.edge.verdicts.verdict import BLEED, ISCHEMIA, NONE
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.cap import cap_layout, cap_pattern
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.head import population
from stroke_eit.training.simulation.head.cases import draw_cases
from stroke_eit.training.simulation.head.device import FrontEndErrors
from stroke_eit.training.simulation.head.ellipsoids import four_layer
from stroke_eit.training.simulation.head.fem.template import UNDER_A_BELT, template
from stroke_eit.training.simulation.head.fitting import fit
from stroke_eit.training.simulation.head.lesions import HARD_BLEEDS, Lesion
from stroke_eit.training.simulation.head.population import (
    Anatomy,
    draw_head,
    field,
    fitted_anatomies,
    plain_head,
)
from stroke_eit.training.simulation.head.spectra import TISSUES, load_spectra
from stroke_eit.training.simulation.head.splits import SPLITS, simulate, transfer
from stroke_eit.training.simulation.head.supplied import load_mesh
from stroke_eit.training.simulation.head.wearing import directions, put_on
from tests.training.head.conftest import heads_for

SHAPE = UNDER_A_BELT, 64, 20
FOLDER = Path(population.__file__).parent


def test_the_shipped_numbers_are_what_the_command_fits(data):
    layers, brain = fit(data / "mri_heads/head05.nii.gz")
    with np.load(FOLDER / "anatomies.npz") as shipped:
        np.testing.assert_allclose(shipped["layers"][2], layers, atol=0.003)
        np.testing.assert_allclose(shipped["percent"][2], 100 * brain, atol=0.51)


@pytest.mark.parametrize(("index", "name"), [(1, "02"), (3, "06"), (6, "14")])
def test_a_fitted_head_agrees_with_its_own_voxels(data, index, name):
    voxels, fitted = np.load(data / f"mri_heads/head{name}_2mm.npz"), fitted_anatomies(template())
    head = plain_head(template(), Anatomy(fitted.layers[index], fitted.brain[index]))
    solved = head.solve(voxels["places_mm"], dict(zip(TISSUES, voxels["conductivity"], strict=True)))
    bleed = solved.change(Lesion("bleed", voxels["lesion_ml"][6], voxels["lesion_centre_mm"][6]))
    for layout in np.s_[:16, :16], np.s_[16:48, 16:48]:
        # The 2 mm cubes make healthy channels 4% too small, and a bleed's signal 20% too large.
        for ours, theirs, most in [
            (solved.resistance, 1.04 * voxels["resistance"], 0.12),
            (bleed, voxels["lesion_change"][6] / 1.2, 0.25),
        ]:
            assert rms(transfer((ours - theirs)[layout])) < most * rms(transfer(theirs[layout]))


def test_the_population_varies_more_than_the_heads_that_it_was_fitted_to():
    shape = template(*SHAPE)
    fitted = [plain_head(shape, Anatomy(*each)) for each in zip(*fitted_anatomies(shape), strict=True)]
    drawn = [draw_head(seed, shape) for seed in range(30)]
    upper = fitted[0].mesh.centroids[:, 2] > 0
    few, many = (
        np.log([each.shares @ (each.mesh.volumes * upper) for each in heads]) for heads in (fitted, drawn)
    )
    np.testing.assert_allclose(many.mean(axis=0), few.mean(axis=0), atol=0.2)
    assert np.all(many.std(axis=0) > few.std(axis=0))


def test_edited_spectra_are_used_and_wrong_ones_are_refused(tmp_path, monkeypatch):
    text, head = (FOLDER / "spectra.toml").read_text(), draw_head(0, template(*SHAPE))
    (tmp_path / "own.toml").write_text(text.replace("csf = [1.7,", "csf = [0.85,"))
    monkeypatch.setenv("STROKE_EIT_SPECTRA", str(tmp_path / "own.toml"))
    assert load_spectra().at(5)["csf"] == pytest.approx(0.85)
    assert head.conductivity(5)["csf"] == pytest.approx(head.conductivity(2000)["csf"] / 2)
    for name, (old, new, cause) in enumerate(
        [
            ("csf = [1.7, ", "csf = [", "7 values"),
            ("csf = [1.7", "csf = [-1", "> 0"),
            ("grey =", "gray =", "must be"),
        ]
    ):
        (tmp_path / f"{name}.toml").write_text(text.replace(old, new))
        with pytest.raises(InputError, match=cause):
            load_spectra(tmp_path / f"{name}.toml")


def test_ellipsoids_have_the_benchmarks_sizes_and_conductivities():
    rng, shape = np.random.default_rng(0), template(*SHAPE)
    heads = [four_layer(shape, rng) for _ in range(30)]
    np.testing.assert_allclose(
        np.mean([np.ptp(each.mesh.points, axis=0) / 2 for each in heads], 0), [78, 97, 85], 0.02
    )
    table = {"scalp": (0.4, 1.075), "skull": (0.0165, 1.1), "csf": (1.7, 1), "grey": (0.225, 1.4)}
    for name, (sigma, ratio) in table.items():
        high, low = np.array([[each.conductivity(hz)[name] for each in heads] for hz in (2000, 25)])
        assert high.mean() == pytest.approx(sigma, rel=0.12)
        assert (high / low).mean() == pytest.approx(ratio, rel=0.04)
    for layer, mm in enumerate([6.5, 6.5, 2.75]):
        outer, inner = (shape.depth.sum(axis=1) == layer + step for step in (0, 1))
        gaps = [each.mesh.points[outer] - each.mesh.points[inner & (shape.radius == 1)] for each in heads]
        assert np.linalg.norm(gaps, axis=-1).mean() == pytest.approx(mm, rel=0.12)


def test_texture_has_unit_variance_and_its_stated_reach():
    rng, points = np.random.default_rng(0), np.array([[0, 0, 0], [30, 0, 0]])
    covariance = np.cov([field(points, 30, rng) for _ in range(3000)], rowvar=False)
    np.testing.assert_allclose(covariance[0], [1, 1 / np.e], atol=0.08)


def test_a_belt_starts_at_the_nose_runs_to_the_left_and_is_off_by_the_stated_errors():
    rng = np.random.default_rng(0)
    head = four_layer(template(*SHAPE), rng)
    places = head.belt()
    assert (places[:, 1].argmax(), places[:, 0].argmin()) == (0, 4)
    gaps = np.linalg.norm(places - np.roll(places, 1, axis=0), axis=1)
    assert np.ptp(gaps) < 0.02 * gaps.mean()
    heights = np.array([put_on(head, 16, rng)[:, 2] for _ in range(100)])
    assert np.diff(heights, 2).std() / 6**0.5 == pytest.approx(1.8, rel=0.1)


@pytest.mark.parametrize("kind", ["bleed", *HARD_BLEEDS])
def test_a_bleed_holds_its_volume_and_lies_where_its_name_says(kind):
    rng, head = np.random.default_rng(1), draw_head(1, template(*SHAPE))
    matter = head.mesh.volumes * head.shares[3:].sum(axis=0) / 1e3
    for _ in range(5):
        lesion = head.brain.draw(kind, rng, clinical=True)
        parts = [part for part in head.brain.inclusions(lesion) if part.blood]
        ml = np.concatenate([part.filled * matter[part.elements] for part in parts])
        x, _, z = np.concatenate([head.mesh.centroids[part.elements] for part in parts]).T
        assert ml.sum() == pytest.approx(lesion.ml, rel=0.01)
        sided = kind not in ("midline", "bilateral")
        assert np.average(x > 0, weights=ml) == pytest.approx(
            float(lesion.centre_mm[0] > 0) if sided else 0.5, abs=0.2
        )
        assert kind != "below the belt" or np.average(z, weights=ml) < 5


def test_a_bleed_that_displaces_csf_lowers_the_resistance_less():
    head = draw_head(2, template(*SHAPE))
    solved = head.solve(head.belt(), head.conductivity())
    plain, displacing = (
        transfer(solved.change(Lesion(kind, 30, (25, 10, 0)))) @ transfer(solved.resistance)
        for kind in ("bleed", "displacing")
    )
    assert plain < 0
    assert displacing > plain / 2


def test_a_mirrored_lesion_still_shows_on_its_own_side(heads, hardware):
    rng, ways = np.random.default_rng(0), directions(hardware.headgear)
    a, b = np.triu_indices(len(ways), 1)
    for _ in range(6):
        cases = draw_cases(heads, hardware.headgear, "single", 15, rng)
        clear, lesion = (cases.label == ISCHEMIA) & (np.abs(cases.centre_mm[:, 0]) > 30), cases.lesion[:, 0]
        assert np.mean((lesion[clear] ** 2 @ (ways[a, 0] + ways[b, 0]) < 0) == cases.left[clear]) > 0.9
        fall = np.vecdot(lesion, cases.scan[:, 0])
        assert np.median(fall[cases.label == BLEED]) < 0 < fall[cases.label == ISCHEMIA].min()
        assert not lesion[cases.label == NONE].any()


def test_the_benchmarks_device_has_its_stated_noise_and_gains():
    pattern, rng, scans = Pattern.skip(16, 2), np.random.default_rng(0), heads_for("head")["healthy"][:, 0]
    device, (plus, minus) = (
        FrontEndErrors.draw(rng, 16, len(scans), 0),
        scans @ potentials(pattern).swapaxes(1, 2),
    )
    np.testing.assert_allclose(plus - minus, scans @ design(pattern).T, atol=1e-9)
    expected = plus * device.sense[:, pattern.plus] - minus * device.sense[:, pattern.minus]
    np.testing.assert_allclose(device.read(rng, pattern, scans, 200), expected, atol=1e-4)
    assert device.sense.std() == pytest.approx(0.002, rel=0.15)
    assert (device.drifted(rng, 0.002).sense - device.sense).std() == pytest.approx(0.002, rel=0.15)
    assert np.mean(rms(device.read(rng, pattern, scans, 60) - expected) / rms(expected)) == pytest.approx(
        1e-3, 0.05
    )


def test_a_seed_fixes_a_shard_and_tests_share_no_mesh_with_training():
    first, again = (simulate(SPLITS["unseen"], 12, 1, np.random.default_rng(5)) for _ in range(2))
    np.testing.assert_equal(first, again)
    assert first["healthy"].shape == (1, 2, 66)
    train, calibration, *tests = (set(split.meshes) for split in SPLITS.values())
    assert not train & calibration
    assert not (train | calibration) & set.union(*tests)


def test_both_tizzard_files_give_the_same_tissues_and_face_forwards(data):
    for name in "SAH031", "SAH077":
        mesh = load_mesh(data / f"head_mesh_tizzard/{name}.mat")
        np.testing.assert_allclose(
            np.bincount(mesh.topology.layer, mesh.volumes / 1e3), [1637, 766, 198, 1089], 0.06
        )
        assert mesh.points[:, 1].max() > 120  # the nose


def test_a_file_that_is_no_head_is_refused_with_its_cause(tmp_path):
    (tmp_path / "text.mat").write_text("not a mesh")
    topology = template(*SHAPE).topology
    materials = {"names": ["scalp", "skull", "CSF  ", "brain"], "ref": topology.layer + 1}
    metres = draw_head(0, template(*SHAPE)).mesh.points / 1e3
    savemat(tmp_path / "metres.mat", {"vtx": metres, "tri": topology.tets + 1, "materials": materials})
    for name, cause in (
        ("text.mat", "not a mesh of"),
        ("missing.mat", "not a mesh of"),
        ("metres.mat", "in mm"),
    ):
        with pytest.raises(InputError, match=cause):
            load_mesh(tmp_path / name)
    with pytest.raises(InputError, match="does not open as a NIfTI"):
        fit(tmp_path / "text.mat")


def test_the_population_spans_the_measured_mean_of_ten_people(data):
    (frame,) = read(data / "ucl_stroke/Average_Healthy.mat")
    injections = frame.ohms.reshape(17, 31, 30)[[16, 2]]  # 2 kHz and 20 Hz
    measured = (injections - injections.mean(axis=2, keepdims=True)).reshape(2, -1)
    rng, shape, layout, scans = np.random.default_rng(0), template(), cap_layout(reference=False), []
    for seed in range(32):
        head = draw_head(seed, shape, 1 + (seed % 4 == 0))
        places = put_on(head, layout, rng, 1)
        scans.append([transfer(head.resistance(places, head.conductivity(hz))) for hz in (2000, 20)])
    scans = scans @ potentials(cap_pattern(), 32)[0].T
    for mean, theirs in zip(scans.mean(axis=0), measured, strict=True):
        assert rms(theirs - mean * (mean @ theirs) / (mean @ mean)) < 0.13 * rms(theirs)
    (high, low), (their_high, their_low) = rms(scans).T, rms(measured)
    assert high.min() < their_high < high.max()
    assert np.min(low / high) < their_low / their_high < np.max(low / high)
