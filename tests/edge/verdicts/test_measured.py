"""The shipped `tank` model on tanks that other people measured. It was trained on simulation alone."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from stroke_eit.firmware_interface.files import read
from stroke_eit.firmware_interface.frame import Frame
from stroke_eit.firmware_interface.pattern import Pattern
from tests.tanks import dead, loose, selected, swapped

RIGHT = {"conductive": "bleed", "resistive": "ischemia"}
FOAM_RING, KTC_PLASTIC = "8_3", "data4.mat"  # the resistive cases that lie near the threshold


@pytest.fixture(scope="module")
def cases(data):
    """Each case's name, its label, its frames and those of its empty tank."""
    found = []
    for row in csv.DictReader((data / "kit4/labels.csv").read_text().splitlines()):
        kind = "mixed" if row["class"] == "other" and int(row["n_metal"]) else row["class"]
        files = (
            data / f"kit4/datamat_{name}.mat" for name in (row["case"], row["reference_case"] or row["case"])
        )
        found.append((row["case"], kind, *(list(read(file)) for file in files)))
    for row in csv.DictReader((data / "ktc2023/labels.csv").read_text().splitlines()):
        found.append(
            (row["file"], row["class"], *(list(read(data / "ktc2023" / f)) for f in (row["file"], "ref.mat")))
        )
    return found


def test_all_but_one_case_of_one_kind_are_right_with_a_baseline(tank_classifier, cases):
    chosen = [case for case in cases if case[1] in RIGHT]
    verdicts = {
        name: tank_classifier.classify(frames, tank_classifier.baseline(empty)).verdict
        for name, _, frames, empty in chosen
    }
    assert len(verdicts) == 14
    assert verdicts == {name: RIGHT[kind] for name, kind, *_ in chosen} | {FOAM_RING: "inconclusive"}


def test_all_but_one_case_of_one_kind_are_right_without_a_baseline(tank_classifier, cases):
    chosen = [case for case in cases if case[1] in RIGHT]
    verdicts = {name: tank_classifier.classify(frames).verdict for name, _, frames, _ in chosen}
    assert verdicts == {name: RIGHT[kind] for name, kind, *_ in chosen} | {KTC_PLASTIC: "inconclusive"}


def test_an_empty_tank_against_itself_is_none(tank_classifier, cases):
    assert {
        tank_classifier.classify(empty, tank_classifier.baseline(empty)).verdict for *_, empty in cases
    } == {"none"}


def test_no_conductive_object_is_ever_cleared(tank_classifier, cases):
    for name, kind, frames, empty in cases:
        for baseline in (None, tank_classifier.baseline(empty)) if kind in ("conductive", "mixed") else ():
            assert tank_classifier.classify(frames, baseline).verdict not in ("none", "ischemia"), name


def renumbered(order):
    def change(frame):
        numbers = frame.pattern.numbers
        return replace(frame, pattern=replace(frame.pattern.placed(order(numbers)), numbers=numbers))

    return change


def reversed_drive(frame):
    return replace(frame, pattern=replace(frame.pattern, drives=-frame.pattern.drives), volts=-frame.volts)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: selected(frame, np.random.default_rng(0).permutation(frame.pattern.channels)),
        *(renumbered(lambda numbers, by=by: numbers[by:] + numbers[:by]) for by in (1, 4, 11)),
        renumbered(lambda numbers: numbers[::-1]),
        lambda frame: replace(frame, volts=frame.volts / 7, amperes=frame.amperes / 7),
        reversed_drive,
    ],
    ids=["shuffled", "turned 1", "turned 4", "turned 11", "mirrored", "less current", "reversed drive"],
)
def test_how_a_case_is_written_down_does_not_change_its_verdict(tank_classifier, cases, change):
    for name, kind, (frame,), (empty,) in cases:
        if kind in RIGHT:
            verdict = tank_classifier.classify([change(frame)], tank_classifier.baseline([change(empty)]))
            assert verdict.verdict == ("inconclusive" if name == FOAM_RING else RIGHT[kind]), name


@pytest.mark.parametrize("change", [np.negative, np.abs, np.zeros_like])
def test_values_without_their_signs_get_no_class(tank_classifier, cases, change):
    verdicts = {
        tank_classifier.classify([replace(frame, volts=change(frame.volts))]).verdict
        for _, _, (frame,), _ in cases
    }
    assert verdicts == {"bad_signal"}


@pytest.mark.parametrize("file", ["kit4/datamat_1_3.mat", "ktc2023/data3.mat"])
@pytest.mark.parametrize("damage", [dead, loose, lambda frame, number: swapped(frame, number, 12)])
def test_a_faulty_electrode_is_named_in_measured_data(tank_classifier, data, file, damage):
    frame = damage(next(read(data / file)), 5)
    assert {each.number for each in tank_classifier.contacts([frame]) if each.state != "good"} - {12} == {5}
    assert not tank_classifier.classify([frame]).bleed_excluded


def test_kit4s_adjacent_channels_pass_but_not_in_the_wrong_order(tank_classifier, data):
    frame = next(read(data / "kit4/datamat_1_2.mat"))
    table = frame.ohms[:256].reshape(16, 16)
    fixed = Pattern.skip(16, driven=True)
    assert tank_classifier.classify([Frame(fixed, table.ravel(), 1.0)]).verdict == "bleed"
    rotating = np.concatenate([np.roll(row, -i) for i, row in enumerate(table)])
    assert "channel order" in tank_classifier.classify([Frame(fixed, rotating, 1.0)]).reason


def test_the_sciospec_tank_is_empty_and_then_holds_a_cup(tank_classifier, data):
    frames = list(read(data / "sciospec_tank/setup.h5"))
    reference = tank_classifier.baseline(frames[:1])
    assert {tank_classifier.classify([frame], reference).verdict for frame in frames[1:20]} == {"none"}
    assert tank_classifier.classify(frames[1:20], reference).verdict == "none"
    assert {tank_classifier.classify([frame], reference).verdict for frame in frames[90:210]} == {"ischemia"}


@pytest.mark.parametrize("name", ["burst1.bin", "burst2.bin", "burst10.bin"])
def test_a_half_unplugged_sciospec_is_refused(tank_classifier, data, name):
    verdict = tank_classifier.classify(read(data / "sciospec_wire" / name))
    assert verdict.verdict == "bad_signal"
    assert "23, 24, 25" in verdict.reason


def test_the_act3_phantoms_heart_is_not_excluded(tank_classifier, data):
    reference = tank_classifier.baseline(read(data / "act3_rpi/ACT2006r.txt"))
    verdict = tank_classifier.classify(read(data / "act3_rpi/ACT2000r.txt"), reference)
    assert verdict.verdict in ("bleed", "inconclusive")
