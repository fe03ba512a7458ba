import nibabel
import numpy as np
import pytest
from click.testing import CliRunner

import stroke_eit
from stroke_eit.cli import main
from stroke_eit.firmware_interface.cap import cap_pattern
from stroke_eit.training.simulation.devices import readings
from stroke_eit.training.simulation.head.spectra import load_spectra
from tests.training.anatomy.spheres import SIGMA, volume

BLEED = "30@-25,10,5"


def run(*arguments):
    return CliRunner().invoke(main, ["simulate", *map(str, arguments)])


def ohms(frames):
    return np.array([frame.ohms for frame in frames])


def still(**choices):
    return ohms(stroke_eit.simulate(frames=1, snr_db=200, **choices))[0]


def test_the_file_holds_the_layout_the_times_and_the_noise_asked_for(tmp_path):
    result = run(tmp_path / "cap.seit", "--model", "cap", "--frames", 20, "--snr-db", 40, "--head", 4)
    assert "20 simulated frames of 930 channels at 2000 Hz" in result.output
    frames = list(stroke_eit.read(tmp_path / "cap.seit"))
    assert frames[0].pattern == cap_pattern([2000])
    assert frames[0].emulated
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(20) / 10)
    noise = ohms(frames) - still(model="cap", head=4)
    assert noise.std() == pytest.approx(0.01 * np.sqrt(np.mean(ohms(frames) ** 2)), rel=0.03)


def test_the_head_fixes_the_person_and_the_seed_only_the_noise():
    np.testing.assert_allclose(still(head=1, seed=1), still(head="1", seed=2), atol=1e-6)
    assert np.std(still(head=1) - still(head=2)) > 0.05 * np.std(still(head=1))
    simulation = stroke_eit.simulate(seed=5)
    np.testing.assert_array_equal(ohms(simulation), ohms(simulation))


def test_a_bleed_lowers_the_resistance_on_its_own_side_and_ischemia_raises_it():
    healthy, pattern = still(), stroke_eit.simulate().pattern
    bleed, ischemia = still(bleed="20@-45,0,13") - healthy, still(ischemia=(20, (-45, 0, 13))) - healthy
    left = (pattern.currents[:, 8:] == 0).all(axis=1) & (pattern.plus < 8) & (pattern.minus < 8)
    right = (pattern.currents[:, :9] == 0).all(axis=1) & (pattern.plus > 8) & (pattern.minus > 8)
    assert np.linalg.norm(bleed[left]) > 3 * np.linalg.norm(bleed[right])
    assert bleed @ healthy < 0 < ischemia @ healthy


def test_a_profile_gives_the_pattern_the_frequencies_and_the_current(tmp_path):
    profile = tmp_path / "device.toml"
    profile.write_text(
        'positions = ["Fpz", "T7", "Oz", "T8", "Cz", "Pz"]\ninjections = [["Fpz", "Oz"], ["T7", "T8"]]\n'
        "hz = [25, 10000]\namperes_rms = 8e-5\n"
    )
    frame = next(iter(stroke_eit.simulate(profile=profile)))
    assert frame.pattern == stroke_eit.load_profile(profile).pattern()
    assert frame.amperes == 8e-5
    low, high = frame.ohms.reshape(2, -1)
    assert 1.05 < np.linalg.norm(low) / np.linalg.norm(high) < 2


def test_anyones_head_in_its_own_numbering(tmp_path):
    labels, affine = volume((2, 2, 2))
    nibabel.save(
        nibabel.Nifti1Image(np.where(labels, 6 - labels, 0).astype(np.uint8), affine), tmp_path / "h.nii"
    )
    numbering = "white=1,grey=2,CSF=3,skull=4,scalp=5"
    run(
        tmp_path / "out.csv",
        "--head",
        tmp_path / "h.nii",
        "--labels",
        numbering,
        "--snr-db",
        200,
        "--frames",
        1,
    )
    (frame,), head = stroke_eit.read(tmp_path / "out.csv"), stroke_eit.Head.from_labels(labels, affine)
    tissues = {name: load_spectra().at(2000)[name] for name in SIGMA}
    expected = readings(frame.pattern, {2000: head.resistance(head.belt(), tissues)})
    assert np.std(frame.ohms - expected) < 0.02 * np.std(expected)


def test_a_nights_lesion_grows_from_its_onset():
    night = {"hours": 0.5, "rate": 0.1, "snr_db": 200, "onset_hours": 0.2, "growth_hours": 0.1}
    growing = stroke_eit.simulate(bleed=BLEED, **night)
    added, seconds = (
        ohms(growing) - ohms(stroke_eit.simulate(**night)),
        np.array([f.seconds for f in growing]),
    )
    full = still(bleed=BLEED) - still()
    assert (len(growing), seconds[-1]) == (180, 1790)
    np.testing.assert_allclose(
        added @ full / (full @ full), np.interp(seconds, [720, 1080], [0, 1]), atol=0.1
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--bleed", "30@120,0,0"], "outside the brain"),
        (["--bleed", "30"], "ML@X,Y,Z"),
        (["--bleed", "30@1,2"], "ML@X,Y,Z"),
        (["--bleed", "30@nan,2,3"], "ML@X,Y,Z"),
        (["--ischemia", "-3@1,2,3"], "over 0"),
        (["--head", "missing.nii"], "no such file"),
        (["--head", "-1"], "whole number from 0"),
        (["--model", "tank"], "head or cap"),
        (["--frames", "2", "--hours", "1"], "either frames or hours"),
        (["--frames", "1000000000"], "readings"),
        (["--hours", "nan"], "over 0"),
        (["--hours", "1", "--onset-hours", "2"], "within the night"),
        (["--snr-db", "nan"], "signal-to-noise"),
    ],
)
def test_bad_input_gets_its_cause_and_no_file(tmp_path, arguments, cause):
    result = run(tmp_path / "out.seit", *arguments)
    assert result.exit_code == 2
    assert cause in result.output
    assert not list(tmp_path.iterdir())
