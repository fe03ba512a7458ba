import pickle
import shutil

import msgspec
import numpy as np
import pytest

from stroke_eit.errors import InputError
from stroke_eit.firmware_interface.cap import CAP_INJECTIONS, CAP_NAMES, cap_layout, cap_pattern
from stroke_eit.firmware_interface.layout import Layout
from stroke_eit.firmware_interface.pattern import Pattern
from stroke_eit.firmware_interface.profile import Gpio, Placement, Profile, load_profile
from tests.firmware_interface.subjects import disc

CLEAN = 'subject = "person"\namperes_rms = 0.0002\nhz = [2000]\n[gpio]\nled = 17\n'


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "device.toml").write_bytes(text.encode(encoding))
        return load_profile(tmp_path / "device.toml")

    return write_and_load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace("amperes_rms", "Amperes-RMS"),
        CLEAN.replace("[2000]", "2e3").replace("0.0002", '"0.0002"'),
    ],
)
def test_a_profile_reads_the_same_however_it_was_typed(load, text):
    assert load(text) == Profile(subject="person", amperes_rms=2e-4, hz=(2000,), gpio=Gpio(led=17))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("electrode = 16", "unknown key 'electrode'; choose from electrodes"),
        ('[gpio]\nsubject = "person"', r"unknown key 'subject' in \[gpio\]"),
        ('subject = "human"', "choose from person, phantom, unstated"),
        ("amperes_rms = 0,001", "line 1.*numbers as 0.001"),
        ("amperes_rms = nan", "amperes_rms"),
        ("electrodes = 1000", "<= 128"),
        ("skip = 1\nSkip = 2", "twice"),
        ("hz = [10, 10]", "twice"),
        ("version = 2\nnew_key = 1", "its version is 2.*update"),
        ("numbering = [1, 2, 2, 4]", "each of 1 to 4 once"),
        ("numbering = [1, 2, 3, 4]\nnose = 2", "either numbering"),
        ("electrodes = 8\nnose = 9", "only 8"),
        ("#" * 70_000, "longer than"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_is_named(load, text, words):
    with pytest.raises(InputError, match=f"device.toml: .*{words}"):
        load(text)


def test_an_unreadable_profile_says_why(load, tmp_path):
    assert load(CLEAN, "utf-16") == load(CLEAN)
    with pytest.raises(InputError, match="No such file"):
        load_profile(tmp_path / "absent.toml")


@pytest.mark.parametrize(
    ("settings", "ring"),
    [
        ({}, None),
        ({"clockwise": False}, (1, 2, 3, 4, 5)),
        ({"clockwise": True}, (1, 5, 4, 3, 2)),
        ({"nose": 4}, (4, 5, 1, 2, 3)),
        ({"numbering": (2, 1, 3, 5, 4)}, (2, 1, 3, 5, 4)),
    ],
)
def test_the_ring_runs_counter_clockwise_from_the_nose(settings, ring):
    assert Profile(**settings).ring(5) == ring


def test_placing_moves_electrodes_once_and_supplies_a_missing_frequency():
    place = Placement(Profile(nose=3, hz=(2000,)))
    placed = place(disc(Pattern.skip(8)))
    assert (placed.pattern.currents[0].argmax(), placed.pattern.plus[0]) == (6, 0)
    assert placed.pattern.frequencies == (2000,)
    assert place(placed).pattern == placed.pattern
    assert place(disc(Pattern.skip(8, hz=[50]))).pattern.frequencies == (50,)


def test_a_profile_knows_whether_the_current_was_given(tmp_path):
    (path := tmp_path / "device.toml").write_text("amperes_rms = 0.0001")
    assert load_profile(path).current_stated and Profile(amperes_rms=1e-4).current_stated
    unstated = msgspec.structs.replace(Profile(), port="/dev/ttyACM0")
    stored = msgspec.json.decode(msgspec.json.encode(unstated), type=Profile)
    for profile in unstated, stored, pickle.loads(pickle.dumps(unstated)):
        assert not profile.current_stated and profile.amperes_rms == 1e-4


def profile_of(folder, text):
    (path := folder / "device.toml").write_text(text)
    return load_profile(path)


CAP = f"positions = {list(CAP_NAMES)}\n"
CAP_INJECTIONS_KEY = f"injections = {[list(pair) for pair in CAP_INJECTIONS]}\n"


@pytest.mark.parametrize("electrodes", ["", "electrodes = 32", "electrodes = 33"])
def test_positions_injections_and_a_reference_describe_the_cap(tmp_path, electrodes):
    pattern = profile_of(
        tmp_path, f"{CAP}{CAP_INJECTIONS_KEY}reference_electrode = 33\n{electrodes}"
    ).pattern()
    assert pattern.with_layout(None) == cap_pattern().with_layout(None)
    assert (pattern.layout.places_mm, pattern.reference) == (cap_layout().places_mm, 32)


def test_a_table_of_positions_is_found_beside_the_profile(tmp_path, data):
    shutil.copy(data / "ucl_stroke/_electrodes.tsv", tmp_path / "electrodes.tsv")
    text = 'positions = "electrodes.tsv"\nreference_electrode = "nfpz"\ninjections = [["Fz", "Oz"], [2, 32]]'
    pattern = profile_of(tmp_path, text).pattern()
    assert pattern.layout == Layout.from_bids(tmp_path / "electrodes.tsv", 32)
    assert pattern.with_layout(None) == cap_pattern().select(np.arange(60)).with_layout(None)


def test_an_electrode_that_every_channel_senses_on_needs_no_position():
    profile = Profile(positions=CAP_NAMES)
    placed = profile.placed(cap_pattern().with_layout(None).placed(range(33, 0, -1)))
    assert (placed.layout.places_mm, placed.layout.reference) == (cap_layout().places_mm, 32)
    assert np.array_equal(placed.sensing, cap_pattern().sensing) and profile.placed(placed) == placed
    with pytest.raises(InputError, match="the data has 16 electrodes, but the layout places 32"):
        profile.placed(Pattern.skip(16))


def test_listed_injections_sense_on_every_undriven_electrode_or_as_sense_skip_says():
    pairs = tuple((k + 1, (k + 3) % 16 + 1) for k in range(16))
    assert Profile(injections=pairs, sense_skip=2).pattern() == Pattern.skip(16, 2)
    pattern = Profile(injections=pairs).pattern()
    assert pattern.channels == 16 * 14 and not pattern.senses_driven.any()
    assert np.linalg.matrix_rank(pattern.sensing[:14]) == 13


def test_a_rings_reference_stays_out_of_the_ring():
    pattern = Profile(electrodes=8, reference_electrode=9, nose=2, clockwise=True).pattern()
    assert (pattern.numbers, pattern.reference, pattern.channels) == ((2, 1, 8, 7, 6, 5, 4, 3, 9), 8, 48)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('positions = ["Fp1", "Cz", "Oz", "XY9"]', "'XY9' is not an electrode of the 10-05 system"),
        ('positions = "absent.tsv"', "absent.tsv: No such file"),
        (CAP + "nose = 1", "leave out numbering, nose and clockwise"),
        (CAP + "electrodes = 16", "electrodes is 16, but positions places 32"),
        (CAP + "injections = [[1, 40]]", "injections has electrode 40, but there are only 32"),
        (CAP + 'injections = [["Cz", "Iz"]]', "no electrode 'Iz' among the positions"),
        (CAP + 'reference_electrode = "nose"', "no electrode 'nose' among the positions"),
        (CAP + "reference_electrode = 35", "must be one of the 32"),
        ('injections = [["Cz", "Oz"]]', "give its number"),
        ("injections = [[1, 1], [2, 8]]", "needs two electrodes"),
        ("injections = [[1, 8], [1, 8]]", r"\[1, 8\] twice"),
        ("injections = [[1, 8]]\nreference_electrode = 8", "neither the reference"),
        ("injections = [[0, 8]]", "injections"),
        ("injections = [[1, 8]]\nskip = 2", "either injections or skip"),
    ],
)
def test_a_wrong_layout_gets_one_message_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"device.toml: .*{cause}"):
        profile_of(tmp_path, text)
