"""What teaching promises, held against fresh pieces whose true classes are known."""

from collections import Counter

import numpy as np
import pytest

from benchmarks.teaching_promises import foreign_and_cost, true_errors
from hw_sim.pictures.amber import AMBER_CLASSES, draw_nugget
from hw_sim.pictures.folders import write_photos
from sortd.recipes.sorters import load_sorter
from sortd.settings.files import load_line, load_recipe
from sortd.vision.imaging.frame import Frame
from tests.teaching.drawn import SMALL

pytestmark = pytest.mark.slow


@pytest.mark.timeout(900)
def test_error_exceeds_the_limit_in_at_most_one_teaching_in_twenty(tmp_path):
    sorted_share, error, unfiltered_error = true_errors(tmp_path, teachings=200).T
    assert np.median(unfiltered_error) > 0.05, "the classes must need a threshold"
    assert sorted_share.mean() > 0.5
    assert (error > 0.05).sum() <= 15  # 10 are allowed for, and chance gives up to 15


@pytest.mark.parametrize("product", ["nugget", "slab"])
def test_unrelated_product_is_foreign_and_good_pieces_are_not(tmp_path, product):
    foreign, cost = foreign_and_cost(tmp_path, product)
    assert foreign >= 0.95
    assert cost <= 0.02


def test_thirty_classes_are_sorted_through_six_gates(sortd, tmp_path, line_file):
    recipe = tmp_path / "amber.yaml"
    write_photos(tmp_path / "photos", "nugget", None, 24, seed=1, size=SMALL)
    assert sortd("teach", recipe, "--photos", tmp_path / "photos").status == 0
    assert "30 lanes do not fit" in sortd("check", line_file, recipe).err
    assert sortd("check", line_file, recipe, "--write-passes").status == 0
    line, rng = load_line(line_file), np.random.default_rng(2)
    sorters = {name: load_sorter(recipe, line, name) for name in load_recipe(recipe).passes}

    bins = {}
    for name in list(AMBER_CLASSES) * 10:
        frame = Frame(draw_nugget(name, rng, SMALL).bgr)
        group = sorters["groups"].judge(frame).lane
        if group and (gate := sorters[f"bin {group}"].judge(frame).lane):
            assert {group, gate} <= set(line.gates)
            bins.setdefault((group, gate), Counter())[name] += 1
    commonest = dict(contents.most_common(1)[0] for contents in bins.values())
    binned = sum(contents.total() for contents in bins.values())
    assert set(commonest) == set(AMBER_CLASSES)
    assert binned > 0.7 * 300
    assert sum(commonest.values()) >= 0.95 * binned
