import pickle

import msgspec
import pytest

from stroke_eit.errors import InputError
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
