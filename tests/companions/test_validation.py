from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stroke_eit.companions.cases import labelled_cases
from stroke_eit.companions.dataset import LabelledSet
from stroke_eit.companions.declaration import PublicSet, TrainingSet, overall
from stroke_eit.companions.validation import Folds, evaluate
from stroke_eit.errors import InputError
from tests.companions import toy
from tests.companions.toy import TOY, two_classes, write


def dataset(folder, models=(), companion=TOY, **options):
    return LabelledSet(companion, labelled_cases(companion, folder), models, **options)


def test_the_best_model_is_chosen_and_every_model_is_reported(tmp_path):
    reports = {report["model"]: report for report in evaluate(dataset(two_classes(tmp_path)), seeds=2)}
    best = reports["best"]
    assert list(reports) == ["guess", "linear", "nearest", "best"]
    assert (best["accuracy"], best["auc"], best["chosen"], best["positive"]) == (1, 1, {"linear": 10}, "ill")
    assert best["accuracy_interval"][0] == pytest.approx(24 / (24 + 1.96**2), abs=1e-3)
    assert best["confusion"] == [[12, 0], [0, 12]]
    assert reports["guess"]["accuracy"] <= 0.5 and reports["nearest"]["paper"]


def test_knowing_the_subject_earns_nothing(tmp_path):
    rng = np.random.default_rng(0)
    for subject, place in enumerate(rng.normal(size=(40, 2))):
        for visit in range(3):
            write(tmp_path / f"{'ab'[subject % 2]}/{subject}/{visit}.dat", [place + 1e-4 * visit])
    (report,) = evaluate(dataset(tmp_path, ["nearest"]))
    assert report["groups"] == 40 and report["accuracy"] < 0.7


def test_copies_and_files_of_one_exam_stay_together(tmp_path):
    two_classes(tmp_path)
    (tmp_path / "ill/copy.dat").write_bytes((tmp_path / "ill/0.dat").read_bytes())
    companion = replace(TOY, exam=lambda path: "one" * (path.stem in ("5", "6")))
    assert len(set(dataset(tmp_path).groups)) == 24
    assert len(set(dataset(tmp_path, companion=companion).groups)) == 21


def test_a_fold_has_no_part_in_the_choice_of_its_model(tmp_path, monkeypatch):
    data, seen = dataset(two_classes(tmp_path)), set()
    monkeypatch.setattr(
        toy, "linear", lambda training_set: seen.update(training_set.groups) or toy.nearest(training_set)
    )
    split = Folds(data, 5, 0)
    assert split.choice(2) == "linear"
    assert seen == set(data.groups[split.fold != 2])


def test_the_adjusted_threshold_holds_its_sensitivity_or_excludes_nothing(tmp_path):
    data = dataset(two_classes(tmp_path, count=100, gap=1), ["linear"])
    (report,) = evaluate(data, seeds=1, sensitivity=0.9)
    assert report["adjusted_sensitivity"] >= 0.9 and report["adjusted_specificity"] > 0.3
    assert report["adjusted_sensitivity"] > report["sensitivity"]
    (report,) = evaluate(data, seeds=1, sensitivity=0.99)
    assert report["adjusted_specificity"] == 0


def test_labels_are_joined_or_left_out(tmp_path):
    for index in range(12):
        write(tmp_path / f"{'ABCD'[index % 4]}/{index}.dat", [[index, 0]])
    data = dataset(tmp_path, merged={"x": ["a", "B"], "y": ["C"]}, positive="Y")
    assert (data.classes, np.bincount(data.labels).tolist(), data.positive) == (("x", "y"), [6, 3], 1)
    known = replace(TOY, public_sets=[PublicSet("a set", dict(zip("abcd", "xxyz", strict=True)))])
    (report,) = evaluate(dataset(tmp_path, ["linear"], known), seeds=1)
    assert (report["classes"], report["positive"], report["folds"]) == (("x", "y", "z"), None, 3)
    with pytest.raises(InputError, match="no case has the label 'e'"):
        dataset(tmp_path, merged={"x": ["e"]})


def test_unsuitable_data_names_the_cause(tmp_path):
    with pytest.raises(InputError, match="needs 3 subjects or groups, and 'ill' has 2"):
        dataset(two_classes(tmp_path, count=2))
    write(two_classes(tmp_path) / "normal/wide.dat", [[1, 2, 3]])
    with pytest.raises(InputError, match=r"0\.dat is 2 wide, but .*wide\.dat is 3 wide"):
        dataset(tmp_path)


@given(st.integers(0, 999), st.integers(1, 50))
def test_one_positive_part_is_never_averaged_away(seed, parts):
    probabilities = np.random.default_rng(seed).dirichlet([0.3] * 3, parts)
    result = overall(probabilities, 1)
    assert result[1] == probabilities[:, 1].max() and result.sum() == pytest.approx(1)


def test_thinning_keeps_every_case():
    training_set = TrainingSet(
        [np.zeros((1000, 2)), np.ones((3, 2))], np.arange(2), np.arange(2), ("a", "b"), None, 0
    )
    assert np.bincount(training_set.stacked(100)[1]).tolist() == [50, 3]
