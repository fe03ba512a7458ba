from contextlib import ExitStack

import pytest


@pytest.fixture
def enter():
    """Enters a context for the length of the test."""
    with ExitStack() as stack:
        yield stack.enter_context
