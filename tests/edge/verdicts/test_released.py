"""Bundles of format 1, as the first release shipped them."""

from pathlib import Path

import pytest

from stroke_eit.edge.verdicts.bundle import load_bundle
from stroke_eit.edge.verdicts.classifier import Classifier

RELEASED = Path(__file__).parents[2] / "released"


@pytest.mark.parametrize("name", ["tank", "head"])
def test_a_released_bundle_gives_its_old_probabilities_but_excludes_no_bleed(name):
    bundle = load_bundle(RELEASED / f"{name}.bundle")
    classifier = Classifier(bundle)
    assert bundle.manifest.format == 1
    assert {"none", "ischemia", "bleed"} <= {sample.expected for sample in bundle.samples}
    for sample in bundle.samples:
        verdict = classifier.classify_sample(sample)
        assert verdict.probabilities == pytest.approx(sample.probabilities, abs=1e-4)
        assert (verdict.verdict, verdict.bleed_excluded, verdict.explained) == (sample.expected, False, False)
