import pytest


@pytest.fixture(scope="package")
def chromium():
    from tests.petri.web.browser import start_chromium

    with start_chromium() as driver:
        yield driver
