"""`monitor`, `reconstruct` and `anatomy`, on files. The simulated heads are solved in full."""

import json
import math
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from click.testing import CliRunner
from nibabel.affines import apply_affine
from PIL import Image
from scipy import ndimage

import stroke_eit
from stroke_eit.cli import main
from tests.edge.monitoring.nights import HEAD_MODELS, findings, technical
from tests.training.anatomy.spheres import volume

PLACE = -35, 10, 15


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def events_of(*arguments):
    result = run("monitor", *arguments, "--json")
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.output.splitlines()]


def first_alarm(events):
    return next(each for each in events if each["event"] == "alarm")


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """30 mL between minutes 30 and 90, at a frame every five seconds."""
    file = tmp_path_factory.mktemp("night") / "night.seit"
    stroke_eit.simulate(
        file, head=3, hours=1.7, rate=0.2, snr_db=52, bleed=(30, PLACE), onset_hours=0.5, growth_hours=1
    )
    return file


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    stroke_eit.simulate(folder / "before.seit", head=3)
    stroke_eit.simulate(folder / "after.seit", head=3, bleed=(30, PLACE), seed=1)
    return folder / "after.seit", "--reference", folder / "before.seit"


def test_a_simulated_night_says_what_where_since_when_and_how_much(night):
    events = events_of(night)
    alarm, last = first_alarm(events), [each for each in events if "volume_ml" in each][-1]
    assert alarm["cause"] == "bleed" and 30 * 60 < alarm["seconds"] < 55 * 60
    assert math.dist(last["position_mm"], PLACE) < 20 and last["side"] == "left"
    assert last["volume_interval_ml"][0] < 30 < last["volume_interval_ml"][1]
    assert abs(last["since_seconds"] - 30 * 60) < 15 * 60

    text = run("monitor", night).output
    assert "ALARM bleed" in text and "on the left" in text and "technical alarms 0" in text


@pytest.mark.parametrize(
    "clock",
    [lambda t: t % 1000, lambda t: t + 1e9 * (t > 1200), lambda t: None],
    ids=["wraps", "is set", "none"],
)
def test_a_files_bad_clock_does_not_move_the_alarm(night, tmp_path, clock):
    frames = [replace(each, seconds=clock(each.seconds)) for each in stroke_eit.read(night)]
    stroke_eit.write(tmp_path / "odd.seit", frames)
    odd = first_alarm(events_of(tmp_path / "odd.seit", "--rate", 0.2))
    assert odd["seconds"] == pytest.approx(first_alarm(events_of(night))["seconds"], abs=70)


def test_metal_put_in_a_measured_tank_is_a_bleed_within_seconds(data):
    (empty,), (metal,) = (stroke_eit.read(data / f"kit4/datamat_1_{each}.mat") for each in (0, 3))
    rng = np.random.default_rng(0)
    frames = [
        each.with_volts(rng.normal(each.volts, 1e-4 * each.volts.std()), number / 5)
        for number, each in enumerate([empty] * 50 + [metal] * 25)
    ]
    events = stroke_eit.monitor(frames, "tank")
    assert [(each.cause, 10 < each.seconds < 13) for each in findings(events)] == [("bleed", True)]
    assert not technical(events)


def test_a_picture_is_written_in_the_head_frame(scans, tmp_path):
    assert "largest change is +" in run("reconstruct", *scans, "--out", tmp_path / "change.nii.gz").output
    image = nibabel.load(tmp_path / "change.nii.gz")
    change = image.get_fdata()
    peak = apply_affine(image.affine, np.unravel_index(np.abs(change).argmax(), change.shape))
    assert change.max() > -2 * change.min() and math.dist(peak, PLACE) < 25

    assert run("reconstruct", *scans, "--out", tmp_path / "change.png").exit_code == 0
    red, _, blue = np.asarray(Image.open(tmp_path / "change.png").convert("RGB"), int)[:300, :300].T
    across = np.flatnonzero((red - blue > 100).any(axis=1))
    assert across.mean() < 140  # from above, the patient's left is on the left


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--out", "change.jpg"], "must end in"), (["--model", "tank", "--out", "x.png"], "no head to draw in")],
)
def test_a_picture_that_cannot_be_made_is_refused(scans, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    result = run("reconstruct", *scans, *options)
    assert result.exit_code and message in result.output and not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", HEAD_MODELS)
def test_an_unchanged_head_gives_a_pale_picture(model):
    before, after = (stroke_eit.simulate(model=model, head=3, seed=seed) for seed in (0, 1))
    assert np.abs(stroke_eit.reconstruct(after, before, model).change).max() < 0.02


def test_the_measured_head_tank_shows_one_resistive_object_behind_the_centre(data):
    folder = data / "khu_head_tank"
    picture = stroke_eit.reconstruct(folder / "plastic.csv", folder / "saline.csv", "cap")
    strongest, (x, y, _) = picture.change[picture.peak], picture.peak_mm
    assert strongest < 0 and y < -15 and abs(x) < 15
    assert ndimage.label(np.abs(picture.change) > -strongest / 2)[1] == 1


def test_a_patients_anatomy_is_prepared_once_and_only_for_its_own_layout(tmp_path):
    """The head is a small ball, which the template is nothing like."""
    file, own, place = tmp_path / "head.nii", tmp_path / "own.npz", (-14, 10, 10)
    nibabel.save(nibabel.Nifti1Image(*volume((2, 2, 2))), file)
    assert run("anatomy", file, "--out", own).exit_code == 0
    before, after = (
        stroke_eit.simulate(head=file, bleed=bleed, seed=seed)
        for seed, bleed in enumerate([None, (8, place)])
    )
    picture = stroke_eit.reconstruct(after, before, anatomy=own)
    assert picture.change[picture.peak] > 0 and math.dist(picture.peak_mm, place) < 15
    assert picture.brain.sum() * 4**3 < 200e3
    with pytest.raises(stroke_eit.InputError, match="not prepared for the tank"):
        stroke_eit.monitor(after, "tank", anatomy=own)


def test_a_short_scan_of_a_bleed_does_not_read_as_all_clear(scans):
    text = run("monitor", scans[0]).output
    assert "too short" in text and "there at the baseline does not show" in text
    assert "ALARM bleed" in run("monitor", *scans).output


def test_two_lesions_of_opposite_sign_are_both_drawn():
    before, after = (
        stroke_eit.simulate(model="cap", head=3, **lesions)
        for lesions in ({}, {"bleed": (25, (-35, 30, 15)), "ischemia": (70, (35, -35, 20)), "seed": 1})
    )
    picture = stroke_eit.reconstruct(after, before, "cap")
    left, right = np.array_split(picture.change, 2)
    assert left.max() > 0.05 and right.min() < -0.05
    assert left.min() > -0.02 and right.max() < 0.02
