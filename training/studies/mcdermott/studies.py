"""The paper's studies, with its own counts of frames unless the size says otherwise.

Its results are plots, so the published figures are those that its text gives, some of them as "about".
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

from stroke_eit.training.studies.mcdermott.frames import Simulated
from stroke_eit.training.studies.mcdermott.heads import PLACES, SHIFTS
from stroke_eit.training.studies.mcdermott.study import ADJUSTED, DEFAULT, RAW, SORTED, Study
from stroke_eit.training.studies.mcdermott.tanks import Measured, kit4, ktc, sciospec

EVERY_DB, PHANTOM_DB = (80, 60, 40, 20), (50,)
NORTH, INPUTS, POINTS = PLACES[:1], (RAW, SORTED), (DEFAULT, ADJUSTED)

Unseen = partial(Simulated, heads=(0, None))


class Size(NamedTuple):
    overall: int
    """Training frames of the overall study."""
    unseen: int
    """Training frames of the study on unseen heads."""
    shards: tuple[int, int, int]
    """Of random heads: to train, to calibrate and to test."""


SIZES = {
    "small": Size(7_776, 12_000, (3, 1, 2)),
    "default": Size(31_104, 96_000, (8, 3, 6)),
    "full": Size(139_968, 192_000, (24, 6, 12)),
}


def numerical(size: Size) -> Iterator[Study]:
    yield Study(
        "1. Noise",
        EVERY_DB,
        train=Simulated(500, places=NORTH),
        tests={"north": Simulated(200, places=NORTH)},
        published=dict.fromkeys(product(["north"], (80, 60), POINTS, INPUTS), (1, 1))
        | {("north", 40, DEFAULT, SORTED): (0.92, 0.9), ("north", 40, ADJUSTED, SORTED): (1, 0.78)},
    )
    yield Study(
        "2. Location",
        EVERY_DB,
        train=Simulated(500, places=NORTH),
        tests={"other places": Simulated(240, places=PLACES[1:])},
        published={
            ("other places", db, DEFAULT, RAW): (found, None) for db, found in [(80, 0), (60, 0), (20, 0.55)]
        }
        | {("other places", db, ADJUSTED, SORTED): (1, 1) for db in (80, 60)},
    )
    yield Study(
        "3. Size, trained on 60 mL",
        (60,),
        train=Simulated(600, ml=(60,)),
        tests={f"{ml} mL": Simulated(160, ml=(ml,)) for ml in (30, 20, 10, 5)},
        published={(f"{ml} mL", 60, ADJUSTED, input): (1, 1) for ml in (30, 20, 10) for input in INPUTS},
    )
    larger = {f"{ml} mL": Simulated(160, ml=(ml,)) for ml in (60, 30, 20, 10)}
    yield Study(
        "3. Size, trained on 5 mL",
        (60,),
        train=Simulated(600, ml=(5,)),
        tests=larger,
        published=dict.fromkeys(product(larger, [60], POINTS, INPUTS), (1, None)),
    )
    yield Study(
        "4. Electrode position",
        (60,),
        train=Simulated(640),
        tests={"belt 2 mm off": Simulated(160, shifts=SHIFTS[1:])},
        published={("belt 2 mm off", 60, ADJUSTED, input): (1, None) for input in INPUTS},
    )
    yield Study(
        "5. Anatomy",
        (60,),
        train=Simulated(10_240),
        tests={"80 other heads": Simulated(2_560, heads=(1, None))},
        published=dict.fromkeys(product(["80 other heads"], [60], POINTS, INPUTS), (0.5, 0.5)),
    )
    everything = Simulated(15_552, shifts=SHIFTS, heads=(0, None))
    yield Study(
        "6. Overall",
        EVERY_DB,
        train=replace(everything, count=size.overall),
        tests={"the same heads": everything},
        published={("the same heads", 80, ADJUSTED, SORTED): (1, 0.6)},
    )
    yield Study(
        "Unseen heads (not in the paper)",
        (60, 40, 30, 20),
        train=Unseen(size.unseen, split="train"),
        calibration=Unseen(1_600 * size.shards[1], split="calibration"),
        tests={"unseen heads": Unseen(3_200 * size.shards[2], split="test")},
    )


def measured() -> Iterator[Study]:
    """The phantom protocol, on a tenth of its training frames, as these are copies of a few.

    Metal stands for the bleed, but the one object in Sciospec's tank is an insulating cup.
    """
    empty, large, medium, small = map(kit4, ("1_0", "1_2", "1_3", "1_4"))
    elsewhere = kit4("2_3", "2_4", "2_5", "2_6")
    yield Study(
        "Measured tanks 1. Repeatability",
        PHANTOM_DB,
        train=Measured(680, sciospec(1, 10), sciospec(91, 150)),
        tests={"later frames": Measured(800, sciospec(11, 20), sciospec(151, 210))},
    )
    yield Study(
        "Measured tanks 2. Location",
        PHANTOM_DB,
        train=Measured(780, empty, large + medium),
        tests={"other places": Measured(1_200, empty, elsewhere)},
    )
    yield Study(
        "Measured tanks 3. Size",
        PHANTOM_DB,
        train=Measured(1_480, empty, large),
        tests={"medium": Measured(1_600, empty, medium), "small": Measured(1_600, empty, small)},
    )
    plain = Measured(1_440, empty, large + medium + small + elsewhere)
    ringed, other = Measured(1_440, kit4("8_1"), kit4("8_2")), Measured(1_440, ktc("ref"), ktc("data3"))
    yield Study(
        "Measured tanks 4. Another set-up",
        PHANTOM_DB,
        train=plain,
        tests={"with a foam ring": ringed, "another tank": other},
        published={
            ("with a foam ring", 50, DEFAULT, RAW): (None, 1),
            ("with a foam ring", 50, DEFAULT, SORTED): (1, None),
        },
    )
    pooled = Measured(
        2_880, empty + ringed.healthy + other.healthy, plain.bleeds + ringed.bleeds + other.bleeds
    )
    yield Study(
        "Measured tanks 5. Overall",
        PHANTOM_DB,
        train=pooled,
        tests={"the same recordings": pooled},
        published={("the same recordings", 50, DEFAULT, SORTED): (0.75, 0.75)},
    )
