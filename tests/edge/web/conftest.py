import pytest

from tests.edge.web.browser import chromium


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched
