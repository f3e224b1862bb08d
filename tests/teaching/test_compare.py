import itertools

import cv2
import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from hw_sim.pictures.folders import write_photos
from sortd.teaching.experiments.amber import VARIANTS, paper_threshold
from sortd.teaching.experiments.parquet import reference_choices
from sortd.teaching.experiments.regions import SCHEMES, region_labels
from sortd.teaching.folders import read_folder
from sortd.teaching.pieces import describe_photos
from sortd.vision.imaging.optics import Optics
from sortd.vision.methods.registry import method_named
from sortd.vision.methods.rings.features import RING_PIXELS
from tests.teaching.drawn import NUGGETS, SMALL


@pytest.mark.parametrize("scheme", [scheme for scheme in SCHEMES if scheme != "whole"])
def test_regions_lie_on_the_piece_and_fixed_areas_are_equal(scheme):
    mask = cv2.ellipse(np.zeros((130, 170), np.uint8), (85, 65), (80, 55), 10, 0, 360, 255, -1)
    labels, count = region_labels(scheme, mask)
    areas = np.bincount(labels[labels >= 0])
    assert (labels[mask == 0] == -1).all()
    assert len(areas) == count > 10
    if scheme.startswith("area"):
        assert set(areas) == {RING_PIXELS}
    else:
        assert areas.sum() > 0.99 * np.count_nonzero(mask)


def test_papers_threshold_makes_the_fewest_errors_of_both_kinds():
    winning = np.array([0.2, 0.25, 0.3, 0.345, 0.5, 0.6, 0.7, 0.9])
    assert paper_threshold(winning, np.array([0, 1, 0, 0, 1, 1, 0, 1], bool)) == 0.35


def test_too_many_choices_of_references_are_sampled_alike_each_time():
    labels = np.repeat(np.arange(5), 50)
    choices, possible = reference_choices(labels)
    assert (possible, len(choices)) == (50**5, 600)
    assert (labels[choices] == np.arange(5)).all()
    assert np.array_equal(choices, reference_choices(labels)[0])


def test_table_5_is_the_papers_average_over_every_choice_of_references(sortd, tmp_path):
    slabs = write_photos(tmp_path, "slab", None, 4, seed=3, size=SMALL)
    slabs[0].rename(slabs[-1].with_name("astray.png"))
    rows = {
        row["method"]: row for row in sortd("compare", tmp_path, "--product=slab", "--json").rows
    }
    assert len(rows) == 31
    assert all(row["low"] <= row["accuracy"] <= row["high"] for row in rows.values())

    describe = method_named("hsv-quartiles", "slab").describe
    pieces = describe_photos(read_folder(tmp_path), "slab", describe, Optics())
    features, labels, scores = np.array(pieces.features), pieces.labels, []
    for choice in itertools.product(*(np.flatnonzero(labels == tone) for tone in range(3))):
        rest = np.setdiff1d(range(12), choice)
        nearest = KNeighborsClassifier(1).fit(features[list(choice)], range(3))
        scores.append(nearest.score(features[rest], labels[rest]))
    assert rows["hsv-quartiles"]["accuracy"] == pytest.approx(np.mean(scores), abs=1e-6)
    assert np.mean(scores) < 0.95


@pytest.mark.slow
def test_every_amber_experiment_runs_and_beats_chance(sortd, tmp_path):
    write_photos(tmp_path, "nugget", NUGGETS, 8, seed=3, size=SMALL)
    rows = sortd("compare", tmp_path, "--product=nugget", "--json").rows
    assert {row["method"] for row in rows} == {v.name for v in VARIANTS} | {"rings-with-rejection"}
    assert all(0.5 < row["accuracy"] <= row["high"] for row in rows)
