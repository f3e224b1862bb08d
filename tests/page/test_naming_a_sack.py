import pytest
from playwright.sync_api import expect

from benchmarks.teaching_sack import SIZE, ScriptedOperator
from hw_sim.pictures.folders import write_photos
from sortd.teaching.evaluate import evaluate
from tests.page.rig import on_each_screen
from tests.page.steps import misfits, tap

pytestmark = pytest.mark.slow

CLASSES = ("clear-gold", "darkish-cherry", "opaque-cream")


def test_three_classes_are_taught_from_one_unsorted_feed(page, open_line, tmp_path):
    rig = open_line()
    operator = ScriptedOperator(page, rig)
    operator.feed(write_photos(tmp_path / "lots", "nugget", CLASSES, 20, 1, SIZE))
    assert not any(misfits(page) for _ in on_each_screen(page, "sack-feed"))
    tap(page, "Groups")
    expect(page.get_by_text("4 groups left")).to_be_visible()
    assert not any(misfits(page) for _ in on_each_screen(page, "sack-group"))
    tap(page, "Split")
    expect(page.get_by_text("5 groups left")).to_be_visible()
    operator.name_groups()

    tap(page, "Proof")
    drawn = page.locator(".question img").get_attribute("alt")
    first = page.locator(".choice:enabled").first.bounding_box()
    for _ in range(2):
        page.touchscreen.tap(first["x"] + 20, first["y"] + 20)
        page.wait_for_timeout(150)
    expect(page.get_by_text("1 confirmed")).to_be_visible()
    assert not any(misfits(page) for _ in on_each_screen(page, "sack-proof"))
    tap(page, "Undo")
    expect(page.locator(".question img")).to_have_attribute("alt", drawn)
    expect(page.get_by_text("0 confirmed")).to_be_visible()
    operator.answer("Proof", 3)

    outlook = operator.teach()
    assert (outlook["tested"], outlook["proven"]) == (3, False)
    assert operator.taps <= 30
    write_photos(tmp_path / "new", "nugget", CLASSES, 10, 2, SIZE)
    assert evaluate(rig.line.recipes / "amber.yaml", tmp_path / "new").card.accuracy > 0.95
