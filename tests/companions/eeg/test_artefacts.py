import numpy as np
import pytest
from click.testing import CliRunner

from stroke_eit.cli import main
from stroke_eit.companions.eeg.reading import read_recording
from stroke_eit.companions.eeg.report import report
from tests.companions.eeg.signals import background, recording, sine, slow_wave, spike

NAMES = "Fp1", "Fp2", "F3", "F4", "C3", "C4", "O1", "O2"
FROM_THE_EYES = np.repeat([1, 0.4, 0.15, 0.02], 2)[:, None]
LEFT = np.array([1, 0] * 4)[:, None]
TIMES = np.arange(60 * 256) / 256
CLEAN = background(np.random.default_rng(0), 60, channels=8)
AT = np.arange(4, 60, 5)


def measured(added):
    return report(recording(CLEAN + added, NAMES))


@pytest.fixture(scope="module")
def clean():
    return measured(0)


def test_background_has_no_artefacts(clean):
    assert clean["artefacts"] == [] and clean["bands"][0]["clean_seconds"] == 60


@pytest.mark.parametrize(("microvolts", "seconds"), [(150, 0.3), (400, 0.2), (-600, 0.4)])
def test_blinks_are_marked_and_leave_the_ratios_as_they_were(clean, microvolts, seconds):
    found = measured(microvolts * FROM_THE_EYES * sum(slow_wave(TIMES, at, seconds) ** 2 for at in AT))
    assert found["artefact_counts"] == {"eye": len(AT)}
    for at, each in zip(AT, found["artefacts"], strict=True):
        assert at - 1 < each["seconds"] <= at and seconds < each["duration"] < 2.5
    assert "O1" not in found["artefacts"][0]["channels"]
    for name in "delta", "alpha", "delta_alpha_ratio":
        assert found[name] == pytest.approx(clean[name], rel=0.1)
        assert found["bands"][0][name] == pytest.approx(clean["bands"][0][name], rel=0.2)


def test_muscle_gives_no_spikes():
    rng = np.random.default_rng(1)
    twitches = np.diff(rng.laplace(size=(8, len(TIMES) + 1))) * 90 * LEFT * (np.abs(TIMES - 30) < 1)
    found = measured(twitches)
    (artefact,) = found["artefacts"]
    assert (artefact["kind"], artefact["seconds"]) == ("muscle", pytest.approx(28.7, abs=0.3))
    assert not [event for event in found["events"] if 29 < event["seconds"] < 31]


def test_a_moved_or_lost_electrode_does_not_pass_for_a_stroke(clean):
    added = 900 * LEFT * slow_wave(TIMES, 10, 2)
    added[5, 7680:12800] = -CLEAN[5, 7680:12800]
    found = measured(added)
    assert found["artefact_counts"] == {"movement": 1, "flat": 1}
    assert found["symmetry_index"] == pytest.approx(clean["symmetry_index"], abs=0.03)
    assert found["bands"][5]["alpha"] == pytest.approx(clean["bands"][5]["alpha"], rel=0.2)


@pytest.mark.parametrize("field", [LEFT, LEFT * FROM_THE_EYES, np.ones((8, 1))])
def test_slow_waves_of_the_brain_are_kept(clean, field):
    found = measured(field * sine(1.5, 150, 60) * (np.abs(TIMES - 30) < 10))
    assert found["artefact_share"] < 0.01 and found["delta"] > 3 * clean["delta"]


@pytest.mark.parametrize("field", [FROM_THE_EYES, np.ones((8, 1))])
def test_spike_and_wave_is_kept_and_counted_once_over_the_channels(field):
    found = measured(
        -250 * field * sum(spike(TIMES, at, 0.05) + 0.8 * slow_wave(TIMES, at + 0.04, 0.28) for at in AT)
    )
    times = [event["seconds"] for event in found["events"] if event["channel"] == "Fp1"]
    assert all(np.abs(times - at).min() < 0.02 for at in AT)
    assert len(AT) <= found["discharges"] <= len(found["events"]) - len(AT)


def test_a_recording_with_no_clean_time_has_no_ratios():
    wave = CLEAN[0, :1024] * (TIMES[:1024] < 1.5)
    assert report(recording(wave))["delta_alpha_ratio"] is None


def test_two_measured_minutes_of_blinks_are_summarised(data):
    file = data / "eeg_formats" / "test_edf_overlapping_annotations.edf"
    found = report(read_recording(file))
    assert (
        found["artefact_counts"]["eye"] > 60
        and len(found["events"]) < 250
        and found["delta_alpha_ratio"] < 12
    )
    assert len(CliRunner().invoke(main, ["companion", "measure", "eeg", str(file)]).stdout.splitlines()) < 30
