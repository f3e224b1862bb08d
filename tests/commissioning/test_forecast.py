from dataclasses import replace

import pytest

from benchmarks.forecast import WITHIN, compare, random_shift
from benchmarks.waiting import until
from hw_sim.campaign.shift import Shift
from hw_sim.world.machines import cell, workshop
from sortd.commissioning.forecast.yields import YieldForecast
from sortd.daemon.service.recording.feed import Feed


@pytest.mark.parametrize(
    "shift", [Shift(workshop(28), pieces=1000), random_shift(7, 1000), random_shift(18, 600)]
)
def test_forecast_is_within_five_points_of_the_simulator(shift):
    assert abs(compare(shift).error) < WITHIN


def test_no_feed_sorts_noticeably_more_than_the_best():
    forecast = YieldForecast(Shift(workshop()).line())
    most_per_s = max(forecast.at(feed_per_s).sorted_per_s for feed_per_s in range(10, 50, 6))
    assert forecast.best().sorted_per_s > 0.97 * most_per_s


@pytest.mark.parametrize(
    ("changes", "limit"),
    [
        ({}, "sweep"),
        ({"transfer_s": 0.03}, "camera"),
        ({"queue": 1}, "queue"),
        ({"link": "modbus-rtu", "baud": 19200, "speed_mm_per_s": 300}, "link"),
        ({"link": "modbus-result", "scan_s": 0.002, "transfer_s": 0.04}, "one-at-a-time"),
        ({"gates": (replace(cell().gates[0], recovery_s=0.05, max_stroke_s=None),)}, "valve-rest"),
    ],
)
def test_what_limits_the_line_is_named(changes, limit):
    assert YieldForecast(Shift(replace(cell(), **changes)).line()).best().limit == limit


def test_pages_advice_is_checks_best_rate_and_ends_once_it_has_been_followed():
    line = Shift(workshop()).line()
    forecast, feed = YieldForecast(line), Feed(line)

    def run(from_s, seconds, feed_per_s):
        crowded = round((1 - forecast.at(feed_per_s).sorted_share) * feed_per_s)
        for index in range(round(seconds * feed_per_s)):
            fate = "crowded" if index % round(feed_per_s) < crowded else "sorted"
            feed.add(from_s + index / feed_per_s, fate)
        return from_s + seconds

    now_s = run(0, 30, 48)
    advised_per_s = until(lambda: feed.report(now_s)["advised_rate_per_s"], 60)
    assert advised_per_s == forecast.best().feed_per_s
    assert feed.report(now_s)["rate_per_s"] == pytest.approx(48, rel=0.01)
    assert "Slow the feeder" in feed.report(now_s)["advice"]
    for seconds in (6, 30):
        now_s = run(now_s, seconds, advised_per_s)
        assert feed.report(now_s)["advice"] is None
