import re

import numpy as np
import pytest

from stroke_eit.edge.features.raw import SKIP_2
from stroke_eit.edge.scans.channels import usable
from stroke_eit.edge.scans.reciprocity import rms
from stroke_eit.firmware_interface.files import read
from stroke_eit.training.simulation.head.ellipsoids import SEMI_AXES_MM, TWO_LAYER_BRAIN_MM, two_layer
from stroke_eit.training.simulation.head.fem.template import UNDER_A_BELT, template
from stroke_eit.training.studies.mcdermott import heads
from stroke_eit.training.studies.mcdermott.channel import largest_difference
from stroke_eit.training.studies.mcdermott.classifiers import adjusted, mirror_images
from stroke_eit.training.studies.mcdermott.frames import Frames, Simulated, draw
from stroke_eit.training.studies.mcdermott.paper import McDermott
from stroke_eit.training.studies.mcdermott.studies import SIZES, measured, numerical
from stroke_eit.training.studies.mcdermott.study import ADJUSTED, DEFAULT, RAW, SORTED, cascade
from stroke_eit.training.studies.mcdermott.tanks import DATA, kit4

STUDIES = {study.name: study for study in [*numerical(SIZES["small"]), *measured()]}


def rows_of(name, snr_db, load):
    return {(row.test_set, row.model, row.input): row for row in STUDIES[name].run(snr_db, load)}


def test_a_bleed_under_a_second_belt_is_what_that_belt_alone_gives():
    head = two_layer(template(UNDER_A_BELT), SEMI_AXES_MM, TWO_LAYER_BRAIN_MM)
    both, alone = (heads.examine(head, 13, shifts, [30])["bleeds"] for shifts in ((0, 7), (7,)))
    assert rms(both[1] - alone[0]).max() < 1e-4 * rms(alone).min() < rms(both[0] - alone[0]).min() / 10


def test_frames_are_spread_evenly_and_have_the_stated_noise(load):
    healthy, bleeds = Simulated(0, heads=(0, None), shifts=heads.SHIFTS).clean(load)
    clean, noisy = (draw(healthy, bleeds, 384, db, np.random.default_rng(0)) for db in (np.inf, 40))
    for rows, models in (~clean.bleed, 4 * 3), (clean.bleed, 4 * 3 * 8):
        assert np.unique(clean.ohms[rows], axis=0, return_counts=True)[1].tolist() == [192 // models] * models
    assert np.mean(rms(noisy.ohms - clean.ohms) / rms(clean.ohms)) == pytest.approx(0.01, rel=0.02)
    assert np.bincount(noisy.subject).tolist() == [96] * 4


def test_mirror_images_move_a_bleed_to_the_other_side(load):
    base = load("paper")
    changes = base["bleeds"][0, 0, 1] - base["healthy"][0, 0]
    standard = usable(SKIP_2).take(changes)
    nearest = [rms(view[:, None] - standard).argmin(axis=1).tolist() for view in mirror_images(changes)]
    assert nearest == [[0, 1, 2, 3], [0, 1, 3, 2], [1, 0, 2, 3], [1, 0, 3, 2]]


@pytest.mark.parametrize(
    ("scores", "called"), [([0, 3, 2, 5], [2, 2.5, 3, 5]), ([0, 1, 4, 5], [1.5, 2, 2.5, 3, 5])]
)
def test_the_adjusted_point_misses_no_bleed_and_takes_the_gap(scores, called):
    threshold = adjusted(np.array(scores, float), np.array([False, False, True, True]))
    assert [each for each in (0, 1, 1.5, 2, 2.5, 3, 5) if each > threshold] == called


def test_the_cascade_finds_what_neither_line_can():
    ohms = np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    bleed = (ohms > 0).all(axis=1)
    both = cascade(lambda ohms: ohms[:, 0], 0, Frames(ohms, bleed, np.arange(2000)))
    assert np.mean((both(ohms) > 0) == bleed) > 0.98


def test_sorting_rescues_unseen_places_at_the_adjusted_point(load):
    rows = rows_of("2. Location", 60, load)
    raw, rescued = rows["other places", DEFAULT, RAW], rows["other places", ADJUSTED, SORTED]
    assert raw.sensitivity < 0.1
    assert rescued.accuracy > 0.97
    assert (raw.published_sensitivity, raw.published, rescued.published) == (0, None, 1)
    assert {row.cases for row in rows.values()} == {240}
    assert rows["other places", "ours, adjusted", "belt features"].accuracy > 0.97


def test_every_published_figure_belongs_to_a_row():
    for study in STUDIES.values():
        assert all(test in study.tests and snr_db in study.snr_db for test, snr_db, *_ in study.published)


def test_the_channel_of_largest_difference_lies_beside_the_bleed(load):
    note, _ = largest_difference(load)
    electrodes = {int(each) for pair in re.findall(r"(\d+)-(\d+)", note) for each in pair}
    assert len(electrodes) >= 4
    assert electrodes <= {13, 14, 15, 16, 1, 2, 3, 4, 5}, "the front half of the belt"


def test_without_measured_data_the_phantom_protocol_is_skipped_and_says_why(monkeypatch):
    monkeypatch.setenv(DATA, "somewhere")
    with_data = McDermott("small")
    monkeypatch.delenv(DATA)
    without = McDermott("small")
    skipped = with_data.jobs().keys() - without.jobs().keys()
    assert [name.startswith("measured-tanks") for name in skipped] == [True] * 5
    assert DATA in without.about
    assert DATA not in with_data.about


def test_a_measured_tank_is_converted_to_its_own_skip_2_readings(data):
    (frame,) = read(data / "kit4/datamat_1_2.mat")
    steps = frame.pattern.sensing[:16]
    potentials = frame.ohms.reshape(-1, 16) @ np.linalg.pinv(steps).T
    agreement = SKIP_2.currents @ frame.pattern.currents[::16].T / 2
    injection = np.abs(agreement).argmax(axis=1)
    direct = np.vecdot(potentials[injection], SKIP_2.sensing) * agreement[np.arange(208), injection]
    assert rms(kit4("1_2")[0].ohms()[0] - direct) < 0.03 * rms(direct)


def test_sorting_rescues_unseen_places_in_a_measured_tank(data):
    rows = rows_of("Measured tanks 2. Location", 50, None)
    assert rows["other places", DEFAULT, RAW].sensitivity < 0.5
    assert rows["other places", ADJUSTED, SORTED].accuracy > 0.97
