"""The shipped model, on frames that go through the quality check."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from stroke_eit.edge.features.published import PublishedFeatures
from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier
from stroke_eit.edge.verdicts.verdict import CLASSES
from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.recipes.disc.recipe import DiscRecipe
from stroke_eit.training.simulation.disc.belt import belt_energy, draw_electrodes, impedance
from stroke_eit.training.simulation.disc.population import SHAPES, draw_head
from stroke_eit.training.simulation.disc.solver import SCALP_MODES, dn_matrix
from stroke_eit.training.simulation.disc.splits import simulate
from tests.edge.daemon.rig import process
from tests.tanks import METAL, dead, frame_of, noisy, tank

SKIP_2 = Pattern.skip(32, 2)


@pytest.fixture(scope="module")
def disc():
    return Classifier(load_bundle("disc"))


def frames(bleed, count=20, pattern=SKIP_2, **changes):
    rng = np.random.default_rng(int(bleed))
    belt = belt_energy(draw_electrodes(rng, 32, 0.001))
    heads = (replace(draw_head(rng, SHAPES[each % 4], bleed), **changes) for each in range(count))
    return [frame_of(impedance(dn_matrix(head, SCALP_MODES), belt), pattern) for head in heads]


def verdicts(classifier, cases, snr_db=75):
    return Counter(classifier.classify(noisy(frame, snr_db=snr_db)).verdict for frame in cases)


@pytest.mark.parametrize("tilt", [0, np.pi], ids=["right", "left"])
def test_one_scan_tells_a_bleed_from_ischemia_on_either_side(disc, tilt):
    bleeds, others = (verdicts(disc, frames(bleed, tilt=tilt)) for bleed in (True, False))
    assert set(bleeds) <= {"bleed", "inconclusive"}
    assert bleeds["bleed"] >= 18
    assert others["ischemia"] >= 15


@pytest.mark.parametrize(
    "change", [{"brain_level": 0.6}, {"skull_sigma": 0.02}, {"tilt": np.pi / 2}], ids=str
)
def test_it_clears_no_bleed_in_a_head_unlike_its_own(disc, change):
    assert set(verdicts(disc, frames(True, **change))) <= {"bleed", "inconclusive"}


def test_it_refuses_noise_a_lost_electrode_and_too_few_electrodes(disc):
    (frame,) = frames(False, 1)
    for unsound in (noisy(frame, snr_db=35), noisy(dead(frame, 5)), tank(METAL)):
        assert disc.classify(unsound).verdict == "bad_signal"


def test_it_clears_no_measured_tank(disc, data):
    tanks = sorted((data / "ktc2023").rglob("data*.mat"))
    assert tanks
    assert not any(disc.classify(read(path)).bleed_excluded for path in tanks)


def test_it_never_excludes_a_bleed_in_a_person():
    bundle = load_bundle("disc")
    (ischemia,) = (sample for sample in bundle.samples if sample.expected == "ischemia")
    assert Classifier(bundle, subject="person").classify_sample(ischemia).verdict == "inconclusive"


def test_features_are_the_same_on_any_whole_pattern_and_missing_on_others():
    def features(pattern):
        (frame,) = frames(True, 1, pattern)
        return PublishedFeatures().extractor(pattern, frozenset(), "single")(frame.ohms[None], None)

    standard = features(SKIP_2)
    assert features(Pattern.skip(32, 4)).values == pytest.approx(standard.values, abs=1e-5)
    assert np.isnan(features(Pattern.skip(32, 1)).values).all()
    assert np.isnan(standard.snr_db), "exact reciprocity hides the noise"


def test_the_daemon_flags_both_from_a_serial_port():
    with process("demo", "--model", "disc", "--json") as child:
        printed, logged = child.communicate(timeout=120)
    assert child.returncode == 0, logged
    assert [json.loads(line)["verdict"] for line in printed.splitlines()] == ["ischemia", "bleed"]


def test_the_recipe_observes_each_head_once_and_refuses_another_belt():
    recipe, rng = DiscRecipe("small", Profile(electrodes=32, skip=2)), np.random.default_rng(0)
    shard = simulate(6, "train", rng)
    seen = recipe.observe(shard, recipe.features(iter([])), "single", "train", rng)
    assert [CLASSES[label] for label in seen.label[np.argsort(seen.subject)]] == ["ischemia", "bleed"] * 3
    assert recipe.network(PublishedFeatures(), "single").outputs(seen.values).shape == (6, 4)
    with pytest.raises(InputError, match="32 electrodes, not 16"):
        DiscRecipe("small", Profile(electrodes=16))
