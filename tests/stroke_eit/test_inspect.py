import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from stroke_eit import Frame, Pattern, Profile, read, write
from stroke_eit.cli import main
from stroke_eit.inspection import survey
from stroke_eit.inspection.orders import suggest_profile
from tests.firmware_interface.subjects import by_channel, disc

RANDOM = np.random.default_rng


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def inspect(*arguments):
    return CliRunner().invoke(main, ["inspect", *map(str, arguments)], catch_exceptions=False)


def noisy(frame, count, noise=1e-6):
    steps = RANDOM(0).normal(size=(count, frame.pattern.channels)) * noise
    return [replace(frame, volts=frame.volts + step, seconds=n / 10) for n, step in enumerate(steps)]


@pytest.mark.parametrize("vectors", ["plain", "pyeit"])
@pytest.mark.parametrize(
    "keys",
    [{}, {"order": "rotating"}, {"skip": 2}, {"skip": 3, "order": "rotating", "driven_channels": True}],
)
def test_the_order_and_sign_of_a_measured_tank_are_found(data, vectors, keys):
    """KIT4 senses adjacent pairs, so these are its own values in another order."""
    measured = by_channel(next(read(data / "kit4/datamat_4_1.mat", Profile(clockwise=False))))
    profile = Profile(vectors=vectors, electrodes=16, sense_skip=0, **keys)
    values = np.array([measured[channel] for channel in by_channel(disc(profile.pattern()))])
    assert Profile(**suggest_profile(values if vectors == "plain" else -values).profile) == profile


def test_parts_and_frames_are_counted():
    parts = (disc().volts * [[1], [-0.3]]).T
    for values, frames in (parts, 1), (parts.ravel(), 1), (np.tile(parts, 3), 3):
        found = suggest_profile(values)
        assert (found.profile["values"], found.profile["vectors"], found.frames) == (
            "real-imag",
            "plain",
            frames,
        )


def test_values_in_no_usual_order_get_no_profile():
    for values in RANDOM(0).permutation(disc().volts), RANDOM(0).normal(32768, 300, 208), np.zeros(208):
        assert suggest_profile(values) is None


def test_the_printed_profile_opens_the_file_and_is_not_applied_unasked():
    frame = disc(Pattern.skip(12, 2, rotating=True))
    np.savetxt("v.txt", -frame.volts)
    Path("p.toml").write_text(inspect("v.txt").stdout.partition("\n")[2])
    assert by_channel(next(read("v.txt", "p.toml"))) == by_channel(frame)
    assert json.loads(inspect("v.txt", "--json").stdout)["profile"]["vectors"] == "pyeit"
    assert "not stated; the ohms assume" in inspect("v.txt", "--profile", "p.toml").stdout
    assert (inspect("v.txt", "--plot", "v.png").exit_code, Path("v.png").exists()) == (2, False)


def test_several_arrays_are_listed():
    np.savez("a.npz", before=np.ones(208), after=np.ones((3, 208)))
    assert json.loads(inspect("a.npz", "--json").stdout)["contents"] == {"before": "208", "after": "3 x 208"}


def test_a_long_recording_is_followed_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(survey, "MAX_STRETCHES", 16)
    course = survey.follow(iter([*noisy(disc(), 1001), disc(Pattern.skip(8))]))
    assert (course.frames, course.seconds, len(course.ohms)) == (1001, pytest.approx(100), 8)
    assert course.noise == pytest.approx(np.full(208, 0.01), rel=0.15)
    assert course.mean == pytest.approx(disc().ohms, abs=0.002)


def touching(pattern, position):
    return (pattern.currents[:, position] != 0) | (pattern.sensing[:, position] != 0)


def test_each_kind_of_bad_electrode_is_named_on_a_cap(data):
    (mean,) = read(data / "ucl_stroke/Average_Healthy.mat")
    pattern = mean.pattern.select(at_100_hz := mean.pattern.hz == 100)
    sound = Frame(pattern, mean.volts[at_100_hz], mean.amperes)
    volts = np.where(touching(pattern, 9), np.nan, np.where(pattern.plus == 13, 0, sound.volts))
    spoiled = noisy(replace(sound, volts=volts), 9, np.where(pattern.plus == 19, 1e-4, 1e-6))
    for frames, faults in ([sound], {}), (spoiled, {9: "not measured", 13: "dead", 19: "noisy"}):
        course = survey.follow(iter(frames))
        assert survey.electrode_health(course, survey.reciprocal_fits(course)).faults == faults


RING = Pattern.skip(16, hz=[25, 2000])
UNSOUND = {
    "dead": noisy(replace(disc(RING), volts=disc(RING).volts * ~touching(RING, 4)), 3, 1e-9),
    "not measured": [replace(disc(), volts=np.full(208, np.nan))] * 2,
    "cannot show it": [Frame(Pattern.from_quadruples(4, [0], [1], [0], [1]), np.zeros(1), 1e-3)],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("words", UNSOUND)
def test_unsound_data_are_drawn(words):
    write("$a^$.seit", UNSOUND[words])
    assert inspect("$a^$.seit", "--plot", "a.svg").exit_code == 0
    drawing = Path("a.svg").read_text()
    assert all(
        each in drawing for each in [words, "Against time", "Against frequency", "Noise", "Reciprocity"]
    )
    assert "exists already" in inspect("$a^$.seit", "--plot", "a.svg").stderr
