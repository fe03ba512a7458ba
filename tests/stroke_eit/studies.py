"""Labelled studies of simulated tanks."""

from dataclasses import replace

import numpy as np
from click.testing import CliRunner

import stroke_eit
from stroke_eit.cli import main
from tests.tanks import METAL, PLASTIC, frame_of, noisy, tank_impedance

OBJECTS = {"none": None, "ischemia": PLASTIC, "bleed": METAL}
PLACES = 15


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def write_study(folder, labels, snr_db=(55,), emulated=False):
    """A folder of classes, with a list of the same recordings in it."""
    rows = ["file,label,subject"]
    for subject, label in enumerate(labels):
        centre = 0.5 * np.exp(1j * (subject // 3 % PLACES)) if OBJECTS[label] else 0
        frame = replace(frame_of(tank_impedance(OBJECTS[label], centre)), emulated=emulated)
        (folder / label).mkdir(parents=True, exist_ok=True)
        name = f"{label}/{subject}.seit"
        stroke_eit.write(folder / name, noisy(frame, snr_db=snr_db[subject % len(snr_db)], seed=subject))
        rows.append(f"{name},{label},{subject}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"


def in_turn(count):
    return [list(OBJECTS)[subject % 3] for subject in range(count)]
