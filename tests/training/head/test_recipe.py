import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from stroke_eit.edge.verdicts.manifest import BLEED_IF_LEFT, BLEED_IF_RIGHT, DISTANCE, OUTPUTS
from stroke_eit.edge.verdicts.verdict import BLEED, NONE
from stroke_eit.firmware_interface.profile import Profile
from stroke_eit.training import progress
from stroke_eit.training.learning.loop import Schedule, fit
from stroke_eit.training.learning.objective import columns
from stroke_eit.training.recipes.head.conditions import TESTS
from stroke_eit.training.recipes.head.recipe import HeadRecipe
from stroke_eit.training.simulation.head.splits import SPLITS, simulate

NAMES = ("Fp1", "Fp2", "F7", "F8", "Fz", "C3", "C4", "P7", "P8", "Pz", "Oz")
PROFILES = {
    "belt": Profile(electrodes=12, skip=0),
    "layout": Profile(
        positions=("Cz", *NAMES),
        reference_electrode="Cz",
        injections=tuple((NAMES[i], NAMES[(i + 5) % 11]) for i in range(11)),
    ),
}


def test_every_test_has_its_split_at_every_size():
    for size in "small", "default", "full":
        assert {split for split, _ in TESTS.values()} <= HeadRecipe(size).shards.keys() <= SPLITS.keys()


@pytest.mark.parametrize("name", PROFILES)
def test_a_profiles_own_electrodes_learn_to_see_a_new_bleed(name):
    recipe, rng = HeadRecipe("small", PROFILES[name]), np.random.default_rng(0)
    train, test = (simulate(SPLITS["unseen"], recipe.hardware.headgear, count, rng) for count in (14, 5))
    features = recipe.features(iter([train]))
    network = recipe.network(features, "change")
    pools = [recipe.observe(train, features, "change", "train", rng) for _ in range(8)]
    network.prepare(pools[0])
    fit(
        [network],
        map(columns, pools),
        len(pools),
        Schedule(epochs=1, batch=128),
        recipe.modes["change"].objective,
    )

    seen = recipe.observe(test, features, "change", "60 dB", rng)
    seen = seen[~(seen.ml < 20)]
    outputs, sided = network.outputs(seen.values), seen.label != NONE
    odds = np.where(seen.left == 1, outputs[:, BLEED_IF_LEFT], outputs[:, BLEED_IF_RIGHT])
    assert outputs.shape[1] == len(OUTPUTS)
    assert roc_auc_score(seen.label == BLEED, outputs[:, BLEED] - outputs[:, NONE]) > 0.85
    assert roc_auc_score(seen.label[sided] == BLEED, odds[sided]) > 0.85
    assert 0.3 < np.median(outputs[:, DISTANCE]) < 3
    assert (recipe.layout and recipe.layout.names) == {"belt": None, "layout": NAMES}[name]


def test_progress_shows_in_a_log_while_the_work_goes_on(capsys, monkeypatch):
    monkeypatch.setattr(progress, "LOG_SECONDS", 0)
    items = progress.track(iter("abc"), "Simulating", 3)
    assert [next(items), next(items)] == ["a", "b"]
    assert capsys.readouterr().err.startswith("Simulating: 1/3 in 0 s, about")
    assert list(items) == ["c"]
    assert capsys.readouterr().err.splitlines()[-1].startswith("Simulating: 3/3")
