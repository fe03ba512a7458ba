from itertools import product
from typing import get_args

from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.verdict import Outcome, Verdict
from stroke_eit.edge.verdicts.wording import wording


def test_only_a_verdict_that_excludes_a_bleed_says_so():
    for outcome, mode in product(get_args(Outcome), get_args(Mode)):
        words = wording(Verdict(verdict=outcome, mode=mode, model="head"))
        assert "is excluded" not in words.meaning
        assert outcome == "bleed" or "not excluded" in words.meaning
        assert (words.headline == "No change") == ((outcome, mode) == ("none", "change"))
        assert words.advice.endswith(".")


def test_an_exclusion_states_the_size_that_it_covers():
    verdict = Verdict(verdict="ischemia", bleed_excluded=True, mode="single", model="head", covers_ml=10)
    assert wording(verdict).meaning == "A bleed of 10 mL or more is excluded."
