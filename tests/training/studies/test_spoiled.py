"""A small run of the study. The manual gives its command, and the figures for 300 cases of each fault."""

import numpy as np
import pytest

from stroke_eit.edge.scans.disc import measure
from stroke_eit.edge.verdicts.verdict import BLEED
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.training.simulation.spoils import HELD_OUT, KNOWN, Setup, expansion
from stroke_eit.training.simulation.tank import population
from stroke_eit.training.simulation.tank.device import BenchErrors
from stroke_eit.training.simulation.tank.patterns import bench_patterns
from stroke_eit.training.studies.spoiled import outcomes, unspoiled
from tests.tanks import METAL, tank_impedance


@pytest.mark.parametrize("spoil", [*KNOWN, *HELD_OUT])
def test_each_fault_changes_the_measurement(spoil):
    setup = Setup(Pattern.skip(16, 2), tank_impedance(), tank_impedance(METAL), np.zeros(208))
    assert not np.allclose(
        spoil(setup, np.random.default_rng(0)), measure(setup.pattern, setup.impedance), 1e-5
    )


@pytest.mark.parametrize("model", ["tank", "head", "disc"])
def test_faults_clear_at_most_one_more_bleed_in_a_hundred(model):
    """Every fault gets the same few bleeds, so one that sound data miss would be counted twenty times."""
    seen = dict(outcomes(model, (unspoiled, *KNOWN, *HELD_OUT), 16, seed=1))
    assert seen["unspoiled"]["bleed"] >= 8
    sound, *spoiled = (each["none"] + each["ischemia"] for each in seen.values())
    assert sound <= 1 and sum(max(each - sound, 0) for each in spoiled) <= 0.01 * 16 * len(spoiled)


@pytest.mark.parametrize(("with_baseline", "share"), [(False, 0.6), (True, 0.7)])
def test_most_simulated_tanks_without_a_bleed_are_cleared(tank_classifier, with_baseline, share):
    rng, cleared = np.random.default_rng(5), []
    for pattern in bench_patterns(16)[::3]:
        shard = population.simulate(rng, 16, 40)
        after, before = np.vstack(list(shard["cases"][:, :BLEED])), shard["baseline"].repeat(BLEED, axis=0)
        device, snr_db = BenchErrors.draw(rng, pattern, len(after)), rng.uniform(45, 85, len(after))
        scans, baselines = (
            device.read(rng, pattern, after, snr_db),
            device.drifted(rng, pattern).read(rng, pattern, before, snr_db),
        )
        for scan, baseline in zip(scans, baselines, strict=True):
            baseline = (
                tank_classifier.baseline_or_fault([Frame(pattern, baseline, 0.01)]) if with_baseline else None
            )
            cleared.append(
                tank_classifier.classify([Frame(pattern, scan, 0.01)], baseline).verdict
                in ("none", "ischemia")
            )
    print(f"{sum(cleared)} of {len(cleared)} cleared")
    assert np.mean(cleared) >= share


def test_an_amplifier_that_bends_after_the_caps_baseline_clears_no_bleed():
    ((_, seen),) = outcomes("cap", (expansion,), 60, seed=2)
    assert seen["none"] + seen["ischemia"] == 0 < seen["bleed"]
