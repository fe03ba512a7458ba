import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy.sparse.csgraph import connected_components

from stroke_eit import Profile, load_profile
from stroke_eit.cli import main
from stroke_eit.training.simulation.design.observer import Bleeds, Observer, smallest_ml
from stroke_eit.training.simulation.devices import DEVICES, pattern_of, places_on
from stroke_eit.training.simulation.head.lesions import Lesion
from stroke_eit.training.simulation.head.population import mean_head
from stroke_eit.training.simulation.head.spectra import TISSUES

BELT = pattern_of(DEVICES["head"])


@pytest.fixture(scope="module")
def bleeds():
    return Bleeds.under(BELT)


def test_the_belts_figure_agrees_with_a_direct_simulation(bleeds):
    """A discriminant learnt from simulated pairs of scans finds 90% of bleeds of the stated size."""
    rng, head, count = np.random.default_rng(0), mean_head(), 6000
    places, usual = places_on(head, BELT), head.conductivity()
    fields = head.solve(places, usual)
    steps = [
        head.resistance(places, usual | {name: 1.01 * usual[name]}) - fields.resistance for name in TISSUES
    ]

    def scan(resistance, gains):
        volts = BELT.drives @ resistance
        volts = gains * (volts - volts.mean(axis=-1, where=BELT.drives == 0, keepdims=True))
        ohms = volts[:, BELT.injection, BELT.plus] - volts[:, BELT.injection, BELT.minus]
        return rng.normal(ohms, 1e-3 * np.sqrt(np.mean(ohms**2)))

    def differences(change):
        later = fields.resistance + change + np.tensordot(rng.normal(size=(count, 5)), steps, 1)
        return scan(later, rng.normal(1, 0.002, (count, 1, 16))) - scan(
            fields.resistance, np.ones((count, 1, 1))
        )

    covariance, healthy = np.cov(differences(0).T), differences(0)
    smallest = smallest_ml(Observer(bleeds, BELT, 60).against_baseline())
    for site in [(0, 15), (2, 6)]:
        change = fields.change(Lesion("bleed", smallest[site], bleeds.sites_mm[site]))
        test = np.linalg.solve(covariance, np.einsum("ci,ij,cj->c", BELT.currents, change, BELT.sensing))
        assert np.mean(differences(change) @ test > np.quantile(healthy @ test, 0.98)) == pytest.approx(
            0.9, abs=0.04
        )


def test_ten_times_the_noise_hides_ten_times_the_volume(bleeds):
    quiet, noisy = (smallest_ml(Observer(bleeds, BELT, snr_db).without_drift()) for snr_db in (80, 60))
    assert np.median(noisy / quiet) == pytest.approx(10, rel=0.15)


def test_the_command_compares_draws_and_proposes_a_profile_that_does_as_it_says(tmp_path):
    ring = "electrodes = 8\nnose = 3\nclockwise = true\n"
    (tmp_path / "ring.toml").write_text(ring + "skip = 3\nsense_skip = 0\nhz = [25, 500, 2000]")
    arguments = [
        "design",
        "head",
        tmp_path / "ring.toml",
        "--heads",
        20,
        "--json",
        "--plot",
        tmp_path / "a.png",
    ]
    belt, small = map(json.loads, CliRunner().invoke(main, list(map(str, arguments))).output.splitlines())
    assert Image.open(tmp_path / "a.png").format == "PNG"
    assert list(small["smallest_ml"]) == ["single", "two_frequency", "change", "no_drift"]
    ml = {
        mode: np.nan_to_num(np.array(each, float), nan=np.inf) for mode, each in belt["smallest_ml"].items()
    }
    assert np.all(ml["no_drift"] < ml["change"]) and np.all(ml["change"] < ml["single"])
    assert ml["change"][0] < ml["change"][-1] < small["smallest_ml"]["change"][-1]
    assert 0.5 < belt["auc_30_ml"]["single"] < 0.99 < belt["auc_30_ml"]["change"]

    proposal = small["proposal"]
    assert proposal["better"]
    (tmp_path / "better.toml").write_text(
        f"{ring}injections = {proposal['injections']}\nsense_skip = {proposal['sense_skip']}"
    )
    better = pattern_of(load_profile(tmp_path / "better.toml"))
    again = np.median(smallest_ml(Observer(Bleeds.under(better), better, 60).against_baseline()), axis=1)
    assert np.all(0.99 * again < proposal["smallest_ml"])
    assert np.all(np.less(proposal["smallest_ml"], small["smallest_ml"]["change"]))
    assert len(better.drives) == len(Profile(electrodes=8).pattern().drives)
    assert connected_components(better.drives.T @ better.drives)[0] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.toml"], "missing.toml"),
        (["head", "--plot", "a.doc"], ".png"),
        (["cap", "--snr-db", "-5"], "dB"),
    ],
)
def test_bad_input_gets_its_cause(arguments, cause):
    result = CliRunner().invoke(main, ["design", *arguments])
    assert result.exit_code == 2
    assert cause in result.output
