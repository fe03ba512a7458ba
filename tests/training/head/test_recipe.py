import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.reciprocity import design
from stroke_eit.edge.verdicts.manifest import DISTANCE
from stroke_eit.edge.verdicts.verdict import BLEED
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training.learning.loop import Schedule, fit
from stroke_eit.training.learning.objective import Objective, columns
from stroke_eit.training.recipes.head.conditions import TESTS
from stroke_eit.training.recipes.head.recipe import HeadRecipe
from stroke_eit.training.simulation.head.cases import draw_cases
from stroke_eit.training.simulation.head.mirrors import mirrors
from stroke_eit.training.simulation.head.splits import SPLITS, simulate


@pytest.fixture(scope="module")
def recipe():
    return HeadRecipe("small")


@pytest.fixture(scope="module")
def features(recipe, heads):
    return recipe.features(iter([heads]))


def test_every_test_has_its_split_at_every_size():
    for size in "small", "default", "full":
        assert {split for split, _ in TESTS.values()} <= HeadRecipe(size).shards.keys() <= SPLITS.keys()


def test_dead_electrodes_lie_over_the_lesion(recipe, features, heads):
    seen = recipe.observe(heads, features, "change", "two dead over the lesion", np.random.default_rng(0))
    lost = seen.values[:, -16:]
    assert np.all(lost.sum(axis=1) == 2)
    leftness, sided = lost @ np.sin(2 * np.pi * np.arange(16) / 16), np.isfinite(seen.left)
    np.testing.assert_array_equal(leftness[sided] > 0, seen.left[sided] == 1)


@pytest.mark.parametrize("mode", ["single", "change"])
def test_the_network_sees_mirror_images_as_the_device_would(recipe, features, heads, mode):
    pattern, rng = usable(Pattern.skip(16, 2)).pattern, np.random.default_rng(0)
    cases, network = draw_cases(heads, mode, 3, 0, 0, rng), recipe.network(features, mode)

    def seen(mirror):
        scan, partner = (
            None if each is None else each[:, mirror.pairs] @ design(pattern).T
            for each in (cases.scan, cases.partner)
        )
        extract = features.extractor(pattern, frozenset([int(mirror.electrodes[3])]), mode)
        return extract(scan, partner, vhed=False).values

    own = seen(mirrors(16)[0])
    for mirror, sources, signs in zip(
        mirrors(16), network.sources.numpy(), network.signs.numpy(), strict=True
    ):
        np.testing.assert_allclose(own[:, sources] * signs, seen(mirror)[:, network.sources[0]], atol=0.05)


def test_a_belt_of_twelve_learns_to_see_a_new_bleed():
    recipe, rng = HeadRecipe("small", Profile(electrodes=12, skip=0)), np.random.default_rng(0)
    train, test = (simulate(SPLITS["unseen"]._replace(belts=4), 12, count, rng) for count in (12, 6))
    features = recipe.features(iter([train]))
    network = recipe.network(features, "change")
    pools = [recipe.observe(train, features, "change", "train", rng) for _ in range(12)]
    network.prepare(recipe.observe(train, features, "change", "calibration", rng))
    fit([network], map(columns, pools), len(pools), Schedule(epochs=1, batch=128), Objective())

    seen = recipe.observe(test, features, "change", "80 dB", rng)
    outputs = network.outputs(seen.values[seen.covered])
    assert recipe.limits.electrodes == (12,)
    assert roc_auc_score(seen.label[seen.covered] == BLEED, outputs[:, BLEED] - outputs[:, 0]) > 0.9
    assert network.outputs(100 * seen.values)[:, DISTANCE].min() > outputs[:, DISTANCE].max()
