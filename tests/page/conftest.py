import pytest
from playwright.sync_api import expect

from benchmarks.waiting import PATIENCE_S
from tests.page.rig import open_page

expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture
def page(program):
    with open_page(program("chromium")) as page:
        yield page
