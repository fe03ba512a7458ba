import meshio
import nibabel
import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from scipy.spatial.transform import Rotation

from stroke_eit import Head, InputError
from stroke_eit.training.simulation.anatomy.frame import BRAIN_AXES
from stroke_eit.training.simulation.head.lesions import Lesion
from tests.training.anatomy.spheres import PLACES_MM, SIGMA, exact, mesh, miss, volume

LABELS, AFFINE = volume()


@pytest.fixture(scope="module")
def head():
    return Head.from_labels(LABELS, AFFINE)


@pytest.fixture(scope="module")
def fields(head):
    return head.solve(PLACES_MM, SIGMA)


def saved(folder, labels=LABELS, affine=AFFINE):
    nibabel.save(nibabel.Nifti1Image(labels, affine), folder / "head.nii")
    return folder / "head.nii"


def test_voxels_agree_with_the_series_for_a_sphere(fields):
    # Steps of 1 mm are coarse for so small a head, and add to the resistance of each thin shell.
    assert miss(fields.resistance, exact()) < 0.08


def test_a_mesh_converges_to_the_series_for_a_sphere():
    coarse, fine = (
        Head.from_mesh(*mesh(*size)).resistance(PLACES_MM, SIGMA) for size in [(300, 1), (1200, 2)]
    )
    assert miss(fine, exact()) < min(0.02, miss(coarse, exact()) / 2.5)


def test_a_real_head_and_its_bleed_agree_with_a_solve_on_every_voxel(data):
    folder = data / "mri_heads"
    given, truth = np.load(folder / "head03_2mm.npz"), np.load(folder / "head03_1mm.npz")
    conductivity = dict(zip(SIGMA, given["conductivity"], strict=True)) | {"blood": 0.7}
    used = np.unique([*truth["injections"].ravel(), *range(1, 49, 5)])  # one pass of the solver
    healthy, ill = (
        Head.load(folder / name).resistance(given["places_mm"][used], conductivity)
        for name in ("head03.nii.gz", "head03_bleed.nii.gz")
    )
    for name, found, bound in [("healthy", healthy, 0.05), ("change", ill - healthy, 0.1)]:
        for pair, expected in zip(truth["injections"], truth[name], strict=True):
            (a, b), undriven = np.searchsorted(used, pair), ~np.isin(used, pair)
            expected = expected[used][undriven]
            assert np.std((found[a] - found[b])[undriven] - expected) < bound * np.std(expected)


def test_the_order_of_the_axes_and_the_numbering_do_not_matter(fields, tmp_path):
    turned = nibabel.Nifti1Image(np.array([0, 50, 40, 3, 2, 1], np.float32)[LABELS], AFFINE)
    turned = turned.as_reoriented(np.array([[2, -1], [0, 1], [1, -1]]))
    numbering = {"scalp": 50, "skull": [40, 41], "csf": 3, "grey": 2, "white": 1}
    head = Head.load(saved(tmp_path, turned.get_fdata()[..., None], turned.affine), numbering)
    assert miss(head.resistance(PLACES_MM, SIGMA), fields.resistance) < 1e-4


@pytest.mark.parametrize("voxel_mm", [(0.7, 0.7, 1.3), (2, 2, 2)])
def test_any_voxel_size_and_any_pose(fields, voxel_mm):
    labels, affine = volume(voxel_mm)
    pose = from_matvec(Rotation.from_rotvec([0.3, -0.2, 0.5]).as_matrix(), [100, -40, 7])
    found = Head.from_labels(labels, pose @ affine).resistance(apply_affine(pose, PLACES_MM), SIGMA)
    assert miss(found, fields.resistance) < 0.07 * max(voxel_mm)


def test_a_speck_beside_the_head_is_left_out(fields):
    labels = LABELS.copy()
    labels[4:7, 4:7, 4:7] = 1
    assert miss(Head.from_labels(labels, AFFINE).resistance(PLACES_MM, SIGMA), fields.resistance) < 1e-4


@pytest.mark.parametrize(("name", "tag"), [("head.vtu", "material"), ("head.mesh", "medit:ref")])
def test_a_mesh_file_opens(tmp_path, name, tag):
    points, tetrahedra, labels = mesh(300)
    meshio.write(tmp_path / name, meshio.Mesh(points, [("tetra", tetrahedra)], cell_data={tag: [labels]}))
    expected = Head.from_mesh(points, tetrahedra, labels).resistance(PLACES_MM, SIGMA)
    assert miss(Head.load(tmp_path / name).resistance(PLACES_MM, SIGMA), expected) < 1e-4


def test_the_head_frame_undoes_a_scanners_pose():
    labels, affine = volume((2, 2, 2), stretch=(1, 1.2, 0.85))
    pose = from_matvec(Rotation.from_rotvec([0.3, -0.2, 0.1]).as_matrix(), [10, -40, 70])
    head = Head.from_labels(labels, pose @ affine)
    np.testing.assert_allclose(head.frame() @ pose, from_matvec(BRAIN_AXES), atol=0.01)
    np.testing.assert_allclose(head.in_head_frame().frame(), np.eye(4), atol=0.01)


def test_the_belt_is_level_even_and_counter_clockwise_from_the_nose(head):
    turn = np.arange(8) * np.pi / 4
    ring = np.c_[np.sqrt(44**2 - 13**2) * np.c_[-np.sin(turn), np.cos(turn)], np.full(8, 13)]
    np.testing.assert_allclose(head.belt(8), ring, atol=0.6)
    np.testing.assert_allclose(head.on_skin(2.2 * PLACES_MM), PLACES_MM, atol=0.6)


def test_slopes_predict_a_small_change(head, fields):
    grown = head.resistance(PLACES_MM, SIGMA | {"skull": 1.02 * SIGMA["skull"]})
    assert miss(0.02 * fields.tissue_slopes()[1], grown - fields.resistance) < 0.03

    slide = np.cross(PLACES_MM[3], [0, 0, 0.005])
    moved = head.resistance(PLACES_MM + np.outer(np.arange(10) == 3, slide), SIGMA)
    predicted = np.outer(np.arange(10) == 3, slide @ fields.place_slopes()[3])
    assert miss(predicted + predicted.T, moved - fields.resistance) < 0.05


def test_blocks_hold_all_the_tissue_and_all_the_power(fields):
    centres_mm, ml, slopes = fields.blocks(list(SIGMA), 12)
    assert ml.sum() == pytest.approx(np.count_nonzero(LABELS) / 1000)
    np.testing.assert_allclose(ml @ centres_mm / ml.sum(), 0, atol=0.1)
    assert miss(-slopes.sum(axis=0), fields.resistance) < 0.005


def test_a_bleeds_change_is_that_of_a_head_with_blood_in_it(fields):
    offsets = apply_affine(AFFINE, np.moveaxis(np.indices(LABELS.shape), 0, -1)) - [14, 3, 2]
    blood = np.linalg.norm(offsets, axis=-1) < 10.2
    ill = Head.from_labels(np.where(blood, 6, LABELS), AFFINE).resistance(PLACES_MM, SIGMA)
    change = fields.change(Lesion("bleed", blood.sum() / 1000, (14, 3, 2)))
    assert miss(change, ill - fields.resistance) < 0.02


def test_ischemia_and_displaced_csf_raise_the_resistance(fields):
    bleed, displacing, ischemia = (
        fields.change(Lesion(kind, 5, (14, 3, 2))).trace() for kind in ("bleed", "displacing", "ischemia")
    )
    assert bleed < 0 < ischemia
    assert bleed < displacing


@pytest.mark.parametrize(
    ("labels", "affine", "cause"),
    [
        (np.where(LABELS == 2, 1, LABELS), AFFINE, "no skull"),
        (LABELS, np.diag([1e-3, 1e-3, 1e-3, 1]), "looks like metres"),
        (np.where(LABELS, 6 - LABELS, 0).astype(np.uint8), AFFINE, "surface is not scalp"),
        (np.where(LABELS == 5, 41, LABELS), AFFINE, "label 41"),
        (LABELS * np.float32(0.37), AFFINE, "not labels"),
        (0 * LABELS, AFFINE, "nothing but air"),
        (LABELS[40], AFFINE, "3D volume"),
    ],
)
def test_a_bad_volume_gets_its_cause(tmp_path, labels, affine, cause):
    with pytest.raises(InputError, match=f"head.nii: .*{cause}"):
        Head.load(saved(tmp_path, labels, affine))


@pytest.mark.parametrize("name", ["head.nii.gz", "head.msh", "head.txt"])
def test_a_damaged_file_gets_one_message(tmp_path, capsys, name):
    (tmp_path / name).write_text("not a head")
    with pytest.raises(InputError, match=name):
        Head.load(tmp_path / name)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("places_mm", "conductivity", "cause"),
    [
        (PLACES_MM / 1000, SIGMA, "look like metres"),
        (PLACES_MM * np.c_[[1] * 9 + [1.5]], SIGMA, "electrode 10 is 22 mm from the skin"),
        (PLACES_MM.T, SIGMA, "electrodes, 3"),
        (PLACES_MM * np.nan, SIGMA, "not a number"),
        (PLACES_MM, {"bone": 0.01}, "no tissue 'bone'"),
        (PLACES_MM, {"csf": 1700}, "S/m"),
    ],
)
def test_bad_arguments_get_their_cause(head, places_mm, conductivity, cause):
    with pytest.raises(InputError, match=cause):
        head.resistance(places_mm, conductivity)


@pytest.mark.parametrize(("ml", "x", "cause"), [(5, 42, "outside the brain"), (80, 10, "its hemisphere")])
def test_a_lesion_must_fit_in_the_brain(fields, ml, x, cause):
    with pytest.raises(InputError, match=cause):
        fields.change(Lesion("bleed", ml, (x, 0, 0)))
