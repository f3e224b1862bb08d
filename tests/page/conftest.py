import pytest
from playwright.sync_api import expect

from benchmarks.service_rig import LINE, Rig, write_line, write_recipe
from benchmarks.waiting import PATIENCE_S
from tests.page.rig import open_page
from tests.page.steps import expect_state

expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture
def page(program):
    with open_page(program("chromium")) as page:
        yield page


@pytest.fixture
def open_line(page, tmp_path):
    """The real service, with the test playing control and vision."""
    rigs = []

    def opened(more="", text=LINE):
        (tmp_path / "secret").write_text("slaptažodis")
        write_recipe(line_path := write_line(tmp_path, more, text))
        rigs.append(rig := Rig(line_path))
        rig.recipe()
        page.goto(rig.url)
        expect_state(page, "Stopped")
        return rig

    yield opened
    for rig in rigs:
        rig.close()
