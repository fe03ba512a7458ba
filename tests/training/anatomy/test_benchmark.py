import nibabel
import numpy as np

from stroke_eit import Head
from stroke_eit.training.simulation.anatomy import benchmark
from tests.training.anatomy.spheres import miss, volume


def test_a_head_is_solved_once_and_then_read_back(tmp_path, monkeypatch):
    nibabel.save(nibabel.Nifti1Image(*volume((2, 2, 2))), tmp_path / "head01.nii.gz")
    monkeypatch.setattr(benchmark, "LOBAR_MM", [(18, 0, 8)])
    monkeypatch.setattr(benchmark, "DEEP_MM", (10, 0, 0))
    monkeypatch.setattr(benchmark, "LESIONS", [("bleed", 2), ("ischemia", 4)])
    solved = next(benchmark.solved_heads(tmp_path, tmp_path / "cache", "building"))
    assert solved.lesion_deep.tolist() == [True, True, False, False]
    assert np.sign(solved.lesion_change.trace(axis1=1, axis2=2)).tolist() == [-1, 1, -1, 1]
    assert miss(solved.blocks("csf").slopes.sum(axis=0), solved.tissue_slopes[2]) < 1e-4

    gaps = np.linalg.norm(
        solved.places_mm[benchmark.BELT] - Head.load(tmp_path / "head01.nii.gz").belt(), axis=1
    )
    assert 1.5 < gaps.mean() < 5

    (tmp_path / "head01.nii.gz").unlink()
    again = next(benchmark.solved_heads(tmp_path, tmp_path / "cache", "building"))
    np.testing.assert_array_equal(again.resistance, solved.resistance)
