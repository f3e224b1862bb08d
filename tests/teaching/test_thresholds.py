import math

import numpy as np
import pytest
from scipy import stats

from benchmarks.teaching_promises import standings
from sortd.vision.decide.thresholds import (
    MARGIN,
    Standing,
    error_bound,
    find_threshold,
    foreign_limit,
)


def threshold(wrong, limit=0.05, groups=None):
    """For verdicts listed from the surest down."""
    count = len(wrong)
    groups = np.arange(count) if groups is None else groups
    return find_threshold(np.linspace(1, 0.7, count), np.array(wrong, bool), groups, limit)


@pytest.mark.parametrize(("limit", "needed"), [(0.1, 29), (0.05, 59), (0.01, 299)])
def test_a_limit_is_proven_by_enough_right_answers_and_no_fewer(limit, needed):
    assert threshold([0] * needed, limit).standing is Standing.PROVEN
    short = threshold([0] * (needed - 1), limit)
    assert (short.standing, short.confidence) == (Standing.UNPROVEN, MARGIN)


def test_the_bound_is_the_binomial_one():
    assert stats.binom.cdf(7, 200, error_bound(7, 200)) == pytest.approx(0.05)


def test_threshold_admits_only_the_errors_that_the_bound_allows():
    found = threshold([0] * 400 + [1] * 100)
    # Four of the five starts pass, and hand on four fifths of the risk.
    assert error_bound(12, 412, 0.04) <= 0.05 < error_bound(13, 413, 0.04)
    assert (found.samples, found.errors) == (412, 12)
    assert (np.linspace(1, 0.7, 500) >= found.confidence).sum() == 412


@pytest.mark.parametrize("photos", [160, 1000])
def test_error_just_over_the_limit_is_proven_at_most_one_time_in_twenty(photos):
    assert standings(photos, 0.051, trials=1000)[Standing.PROVEN] <= 50


@pytest.mark.parametrize(("photos", "true_error"), [(160, 0.005), (1000, 0.02)])
def test_error_well_within_the_limit_is_nearly_always_proven(photos, true_error):
    assert standings(photos, true_error, trials=200)[Standing.PROVEN] >= 180


def test_lucky_run_of_sure_verdicts_does_not_sort_at_an_error_over_the_limit():
    assert standings(1000, 0.07, trials=200)[Standing.OUT_OF_REACH] >= 180


def test_one_mislabelled_photo_among_a_few_dozen_does_not_stop_the_sorting():
    found = threshold([1] + [0] * 71)
    assert (found.standing, found.confidence) == (Standing.UNPROVEN, MARGIN)


def test_nothing_is_sorted_when_even_the_surest_verdicts_err():
    found = threshold([0] * 12 + [1, 0, 0] * 100)
    assert (found.standing, found.confidence) == (Standing.OUT_OF_REACH, math.inf)


def test_ten_photos_of_each_of_ten_pieces_prove_nothing():
    assert threshold([0] * 100, groups=np.arange(100) // 10).standing is Standing.UNPROVEN


def test_verdicts_that_tie_are_accepted_together_or_not_at_all():
    wrong = np.arange(200) >= 150
    assert find_threshold(np.ones(200), wrong, np.arange(200), 0.05).confidence == math.inf


def test_more_photos_draw_the_foreign_limit_closer_at_a_cost_under_two_in_a_hundred():
    good = stats.lognorm(0.2)
    limits = [foreign_limit(good.ppf((np.arange(n) + 0.5) / n), 3) for n in (200, 800, 3200)]
    assert limits[0] > 1.03 * limits[1] > 1.03 * limits[2]
    assert good.sf(limits).max() < 0.02
