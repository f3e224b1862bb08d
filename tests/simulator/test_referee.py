import pytest

from hw_sim.latency import Latency
from hw_sim.referee import Record, Referee
from hw_sim.world.pieces import Exposure, Look, TruePiece

LIGHT = Look(0, "light", 10)


def score(lane, record, *, frame=True, touched=False, second_opinion=None):
    referee = Referee({"light": "a", "dark": "b"}, second_opinion)
    frames = [Exposure(1, 500, LIGHT, 1.0, delivered_s=0.1)] * frame
    referee.landed(TruePiece(1, LIGHT, 10, 0, touched, landed_s=1, lane=lane, frames=frames))
    if record:
        referee.recorded(500, Record(*record))
    counts = vars(referee.settle())
    return {name for name, count in counts.items() if count} - {"fed", "untouched"}


@pytest.mark.parametrize(
    ("lane", "record", "expected"),
    [
        ("a", ("a", "fired", "a"), {"right_bin"}),
        ("b", ("b", "fired", "b"), {"wrong_bin"}),
        ("b", ("a", "fired", "a"), {"wrong_bin", "misrouted", "misrecorded"}),
        ("a", (None, "rode-on", None), {"right_bin", "misrouted", "misrecorded"}),
        ("b", ("a", "unknown", "a"), {"wrong_bin", "misrouted"}),
        (None, (None, "rode-on", None), {"default_lane"}),
        (None, ("a", "rode-on", None), {"default_lane", "missed", "untouched_missed"}),
        (None, ("a", "fired", "a"), {"default_lane", "missed", "untouched_missed", "misrecorded"}),
        (None, None, {"default_lane", "missed", "untouched_missed"}),
    ],
)
def test_piece_is_scored_by_its_bin_and_its_own_picture(lane, record, expected):
    assert score(lane, record) == expected


def test_gated_piece_with_no_picture_is_misrouted_even_in_the_right_bin():
    assert score("a", None, frame=False) == {"right_bin", "misrouted"}


def test_gated_piece_with_no_record_is_judged_by_its_pixels():
    assert score("a", None, second_opinion=lambda frame: "a") == {"right_bin"}
    assert score("a", None, second_opinion=lambda frame: None) == {"right_bin", "misrouted"}


def test_touched_piece_is_still_missed_but_excused():
    assert score(None, None, touched=True) == {"default_lane", "missed"}


def test_piece_is_not_settled_before_its_record_can_have_come():
    referee = Referee({})
    referee.landed(TruePiece(1, LIGHT, 10, 0, False, landed_s=5))
    assert referee.settle(4).fed == 0
    assert referee.settle(6).fed == 1


def test_latency_percentiles_are_within_a_hundredth():
    latency = Latency()
    assert latency.summary_ms() == {"p50": None, "p99": None, "max": None}
    for ms in range(1, 1001):
        latency.add(ms / 1e3)
    assert latency.summary_ms() == pytest.approx({"p50": 500, "p99": 990, "max": 1000}, rel=0.01)
