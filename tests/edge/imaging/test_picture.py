from dataclasses import replace

import msgspec
import numpy as np
import pytest
from scipy.io import loadmat

from stroke_eit.edge.drawing import CONDUCTIVE, look, svg
from stroke_eit.edge.imaging.picture import AXIS, DIRECTIONS, picture
from stroke_eit.edge.verdicts.verdict import BLEED, Verdict
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.recipes.head.conditions import Conditions, Hardware, measure
from stroke_eit.training.simulation.head.cases import draw_cases
from stroke_eit.training.simulation.head.splits import SPLITS, simulate
from tests.tanks import METAL, PLASTIC, frame_of, tank_impedance

# Each object's sign, its empty tank, and its hour on a clock face in the authors' photos (model-labelled).
KIT4 = {
    "1_1": (-1, "1_0", 12),
    "1_2": (+1, "1_0", 11.5),
    "1_3": (+1, "1_0", 11.5),
    "1_4": (+1, "1_0", 11.5),
    "8_2": (+1, "8_1", 5.5),
    "8_3": (-1, "8_1", 5.5),
}


def pictures(classifier, frames, empty):
    """With a reference, and without."""
    return [picture(classifier.dn_matrix(frames, before)) for before in (classifier.baseline(empty), None)]


@pytest.mark.parametrize(("sigma", "centre"), [(METAL, -0.4 + 0.1j), (PLASTIC, 0.2 - 0.45j)])
def test_a_simulated_object_shows_in_its_place_in_the_image_and_the_profiles(tank_classifier, sigma, centre):
    frames, empty = [frame_of(tank_impedance(sigma, centre))], [frame_of(tank_impedance())]
    for drawn in pictures(tank_classifier, frames, empty):
        place, value = drawn.peak
        assert abs(place - centre) < 0.1
        assert (value > 0) == (sigma > 1)
        across, along = (AXIS[(value * drawn.profiles[j]).argmax()] for j in (0, DIRECTIONS // 2))
        assert abs(complex(across, -along) - centre) < 0.15


def test_a_faint_object_has_the_mass_that_the_theory_gives():
    n, contrast, radius = np.repeat(np.arange(1, 17), 2), 0.05, 0.1
    drawn = picture(np.diag(n * (1 + contrast * radius ** (2 * n)) / (1 - contrast * radius ** (2 * n))))
    mass, blur = np.pi * radius**2 * contrast, (1 - np.exp(-0.35 * 2.5**2)) / (0.35 * np.pi)
    assert drawn.peak[1] == pytest.approx(mass * blur, rel=0.02)


def test_on_simulated_heads_left_is_left(tank_classifier):
    """Bleeds of 30 mL or more against a baseline, with the benchmark's drift and device errors at 60 dB."""
    rng, pattern, sides = np.random.default_rng(0), Pattern.skip(16, 2), []
    cases = draw_cases(simulate(SPLITS["ellipsoids"], 16, 12, rng), 16, "change", 15, rng)
    pattern, scans, baselines = measure(cases, Hardware.of(16, pattern), Conditions(), rng)
    for row in np.flatnonzero((cases.label == BLEED) & (cases.ml >= 30)):
        frames, before = ([Frame(pattern, 1e-4 * ohms[row, 0], 1e-4)] for ohms in (scans, baselines))
        place, value = picture(tank_classifier.dn_matrix(frames, tank_classifier.baseline(before))).peak
        sides.append((cases.centre_mm[row, 0] < 0, place.real < 0, value > 0))
    left, drawn_left, conductive = np.transpose(sides)
    print(f"{np.sum((left == drawn_left) & conductive)} of {len(sides)}")
    assert 3 < left.sum() < len(left) - 3
    assert np.mean((left == drawn_left) & conductive) >= 0.9


def test_a_skull_is_never_drawn_as_a_lesion(tank_classifier):
    bundle, drawn = (
        tank_classifier.bundle,
        picture(tank_classifier.dn_matrix([frame_of(tank_impedance(METAL))])),
    )
    head = replace(bundle, manifest=msgspec.structs.replace(bundle.manifest, purpose="head"))
    single, change = (Verdict(verdict="bleed", mode=mode, model="head") for mode in ("single", "change"))
    assert [look(single, head), look(change, head), look(single, bundle)] == ["anatomy", "finding", "finding"]
    assert CONDUCTIVE not in svg.head(drawn, "anatomy") + svg.profiles(drawn, "anatomy")


@pytest.mark.parametrize("number", [3, 4])
def test_ktc2023_objects_show_where_the_truth_image_has_them(tank_classifier, data, number):
    truth = loadmat(data / f"ktc2023/true{number}.mat")["truth"]
    rows, columns = np.nonzero(truth)
    centre = complex(columns.mean() / 127.5 - 1, 1 - rows.mean() / 127.5)
    frames, empty = (list(read(data / "ktc2023" / name)) for name in (f"data{number}.mat", "ref.mat"))
    for drawn in pictures(tank_classifier, frames, empty):
        print(f"off by {abs(drawn.peak[0] - centre):.3f}")
        assert abs(drawn.peak[0] - centre) < 0.25
        assert (drawn.peak[1] > 0) == (truth.max() == 2)


@pytest.mark.parametrize("name", KIT4)
def test_kit4_objects_show_where_the_photos_have_them(tank_classifier, data, name):
    """The labels give a direction only, so the distance from the centre comes from a dipole fit."""
    sign, reference, hour = KIT4[name]
    frames, empty = (list(read(data / f"kit4/datamat_{each}.mat")) for each in (name, reference))
    centre = best_dipole(frames[0], empty[0], 1j * np.exp(-2j * np.pi * hour / 12) * np.linspace(0, 0.9, 91))
    for drawn in pictures(tank_classifier, frames, empty):
        print(f"at {abs(centre):.2f}, off by {abs(drawn.peak[0] - centre):.3f}")
        assert abs(drawn.peak[0] - centre) < 0.25
        assert np.sign(drawn.peak[1]) == sign


def best_dipole(frame, empty, places):
    """Where a small object, which changes a channel by grad u . grad w, fits best beside a common scale."""
    pattern, kept = frame.pattern, ~frame.pattern.senses_driven
    electrodes = 1j * np.exp(2j * np.pi * np.arange(pattern.electrodes) / pattern.electrodes)

    def misfit(z):
        fields = 1 / (z - electrodes)
        change = ((pattern.currents @ fields) * (pattern.sensing @ fields).conj()).real
        return np.linalg.lstsq(np.c_[empty.ohms, change][kept], frame.ohms[kept])[1].item()

    return min(places, key=misfit)
