"""The fuzzer's targets, briefly and without atheris."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz.targets import TARGETS

SEEDS = {name: target.seeds() for name, target in TARGETS.items()}
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=8)), min_size=1, max_size=4)


@pytest.mark.parametrize("name", TARGETS)
def test_the_first_seed_parses_so_that_the_fuzzer_starts_deep(name):
    assert TARGETS[name].parse(SEEDS[name][0])


@pytest.mark.parametrize("name", TARGETS)
@given(edits=EDITS)
def test_an_edited_seed_parses_or_is_refused_without_a_traceback(name, edits):
    for data in SEEDS[name]:
        for share, removed, inserted in edits:
            at = int(share * len(data))
            data = data[:at] + inserted + data[at + removed :]
        TARGETS[name](data)
