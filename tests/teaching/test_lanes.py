from pathlib import Path

import numpy as np
import pytest

from sortd.settings.files import parse_recipe
from sortd.vision.decide.lanes import LanePlan, Scored, ScoredPhotos

CLASSES = ["a", "b", "c"]
APART = "lanes: {a: one, b: two, c: three}\n"


def held_out(count=3000):
    """a and b are often confused, and c seldom with either."""
    rng = np.random.default_rng(0)
    labels = np.arange(count) % 3
    centres = np.array([0, 1.5, 8])
    odds = np.exp(-((rng.normal(centres[labels])[:, None] - centres) ** 2) / 2)
    scores, ones = odds / odds.sum(axis=1, keepdims=True), np.ones(count)
    return ScoredPhotos(
        labels.astype(str), labels, np.arange(count), scores, ones, ones < 0, ones * 100
    )


def plan(text, pass_name=None):
    recipe = parse_recipe(f"product: nugget\n{text}", Path("recipe.yaml"))
    return LanePlan(recipe, CLASSES, held_out(), 0.1, pass_name)


def piece(*scores, size_mm=10.0, strangeness=1.0):
    return Scored(np.array(scores), strangeness, False, size_mm)


def test_classes_that_share_a_bin_are_confused_at_no_cost():
    torn = piece(0.52, 0.48, 0)
    assert plan(APART).decide(torn).reason == "uncertain"
    decision = plan("lanes: {a: one, b: one, c: two}").decide(torn)
    assert (decision.class_name, decision.lane, decision.confidence) == ("a", "one", 1)


def test_a_lane_with_its_own_limit_is_stricter_than_its_neighbour():
    strict = plan(APART + "max_error: 15%\nlane_errors: {one: 5%}")
    assert strict.decide(piece(0.8, 0.2, 0)).lane is None
    assert strict.decide(piece(0.2, 0.8, 0)).lane == "two"


def test_others_ride_on_and_are_not_counted_as_rejected():
    decision = plan("passes: {last: {c: one, others: default}}", "last").decide(piece(0.5, 0.5, 0))
    assert (decision.class_name, decision.lane, decision.reason) == ("a", None, None)


def test_pieces_that_ride_on_do_not_dilute_the_error_in_the_bins():
    only_a, photos = plan("lanes: {a: one, others: default}\nmax_error: 10%"), held_out()
    binned = [only_a.decide(scored).lane == "one" for scored in photos.each(0.1)]
    assert 0.03 < np.mean(photos.labels[binned] != 0) <= 0.1


@pytest.mark.parametrize(
    ("size_mm", "lane", "reason"),
    [(3, None, "too-small"), (8, "small", None), (8.1, "large", None), (21, None, "too-large")],
)
def test_size_chooses_the_lane_within_the_limits(size_mm, lane, reason):
    sized = plan(
        "lanes: {c: [{up_to: 8 mm, lane: small}, {lane: large}], others: default}\n"
        "size: {min: 4 mm, max: 20 mm}"
    )
    decision = sized.decide(piece(0, 0, 1, size_mm=size_mm))
    assert (decision.lane, decision.reason) == (lane, reason)


def test_borderline_piece_can_go_to_the_nearest_but_a_foreign_one_never():
    nearest = plan(APART + "borderline: nearest")
    assert nearest.decide(piece(0.51, 0.49, 0)).lane == "one"
    assert nearest.decide(piece(1, 0, 0, strangeness=3)).reason == "foreign"


def test_threshold_holds_in_the_real_mix():
    lanes, photos = "lanes: {a: one, others: default}\nmax_error: 20%\n", held_out()

    def error_with_b_common(recipe):
        binned = [recipe.decide(scored).lane == "one" for scored in photos.each(0.1)]
        a, b = (np.sum(photos.labels[binned] == label) for label in (0, 1))
        return 3 * b / (a + 3 * b)

    assert error_with_b_common(plan(lanes)) > 0.3
    assert 0.1 < error_with_b_common(plan(lanes + "mix: {a: 20%, b: 60%}")) <= 0.2


def test_favour_moves_the_boundary():
    favouring = plan(APART + "borderline: nearest\nfavour: {b: 1}")
    assert favouring.decide(piece(0.72, 0.28, 0)).lane == "two"
    assert favouring.decide(piece(0.74, 0.26, 0)).lane == "one"
