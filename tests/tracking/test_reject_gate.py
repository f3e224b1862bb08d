"""A recipe that blows out the bad pieces, and keeps the end of the belt."""

from collections import Counter

import pytest

from sortd.ipc.messages import SetMode
from sortd.line import events
from sortd.line.alarm_board import AlarmBoard
from sortd.model.records import Outcome
from sortd.model.states import LineState, Mode
from sortd.model.windows import Window
from sortd.protocol.blocks import Output
from sortd.protocol.handshake import Question
from sortd.settings.line import Line
from sortd.tracking.handshake.tracker import ResultTracker
from sortd.tracking.tracker import Orders
from tests.tracking.scripted_line import LINE, ScriptedLine, judged_frame
from tests.tracking.test_seeing_the_belt import BELT, LONG_STROKES

GOOD = {"lane": None, "reason": None, "class_name": "good"}


def ejecting_line(mode=Mode.SORT):
    line = ScriptedLine(mode, rejects="left", belt=BELT, gates=LONG_STROKES)
    line.run(300)
    line.commands.clear()
    return line


def fates(line):
    line.run(1000)
    return [(each.outcome, each.lane, each.reason, each.escaped) for each in line.records]


def test_doubt_is_ejected_and_good_pieces_ride_on():
    line = ejecting_line()
    line.feed(5, **GOOD), line.feed(45, None), line.feed(85, frame=False), line.feed(125, "left")
    assert fates(line) == [
        (Outcome.RODE_ON, None, None, False),
        (Outcome.FIRED, "left", None, False),
        (Outcome.FIRED, "left", "no-frame", False),
        (Outcome.FIRED, "left", None, False),
    ]
    assert not line.alarms


@pytest.mark.parametrize("gap_mm", [0.1, 0.3, 0.7, 1.1])
def test_good_piece_that_a_stroke_was_moved_to_spare_is_not_put_in_doubt(gap_mm):
    line = ScriptedLine(rejects="left", belt=BELT)
    line.run(300)
    line.shade(5, 20 + gap_mm), line.lay(5, **GOOD), line.lay(15 + gap_mm, "left")
    assert fates(line) == [
        (Outcome.RODE_ON, None, None, False),
        (Outcome.FIRED, "left", None, False),
    ]


def test_piece_too_crowded_for_its_own_gate_is_ejected():
    line = ejecting_line()
    line.feed(5, "right", across_mm=-4), line.lay(6, length_mm=8, across_mm=4, **GOOD)
    assert fates(line) == [
        (Outcome.FIRED, "left", "crowded", False),
        (Outcome.FIRED, "left", "swept", False),
    ]


def test_strokes_for_a_run_of_unwanted_pieces_are_joined():
    line = ejecting_line()
    for number in range(4):
        line.feed(5 + 11 * number, frame=False)
    assert fates(line) == [(Outcome.FIRED, "left", "no-frame", False)] * 4
    for first, second in zip(line.commands, line.commands[1:], strict=False):
        assert second.position / 10 < first.position / 10 + first.stroke_us / 1000


def test_belt_that_nobody_watched_is_blown_out():
    line = ScriptedLine(rejects="left", belt=BELT, gates=LONG_STROKES)
    line.run(300)
    assert sum(each.stroke_us for each in line.commands) > 140_000
    assert max(each.stroke_us for each in line.commands) <= 100_000


def test_ordinary_stop_lets_none_escape():
    line = ejecting_line()
    line.feed(5, None), line.feed(45, None)
    line.run(10)
    line.order(SetMode(Mode.STOP))
    assert fates(line) == [(Outcome.FIRED, "left", None, False)] * 2
    assert line.request.state.name == "STOPPED"


def test_fault_says_how_many_pieces_passed_unchecked_and_holds_the_feeder():
    line = ejecting_line()
    line.feed(5, None), line.feed(45, **GOOD), line.feed(85, None)
    line.extras = {"gates": 2, "inputs": 2 | 8 | 16}  # an emergency stop
    assert [escaped for *_, escaped in fates(line)] == [True, False, True]
    [alarm] = [each for each in line.status.alarms if each.name == "passed-unchecked"]
    assert (alarm.active, alarm.detail) == (True, "2 pieces into the default lane's bin")


def test_product_stays_guarded_while_vision_restarts():
    line = ejecting_line()
    line.handle(events.ChildExited(events.Role.VISION))
    line.feed(5, frame=False)
    assert [fate[:2] for fate in fates(line)] == [(Outcome.FIRED, "left")]


def test_piece_that_a_change_to_a_dry_run_lets_by_has_escaped():
    line = ejecting_line()
    line.feed(5, None)
    line.run(61)
    line.order(SetMode(Mode.DRY_RUN))
    line.epoch += 1
    assert [escaped for *_, escaped in fates(line)] == [True]


def test_reject_gate_close_to_the_camera_spares_good_pieces_that_it_has_pictures_of():
    gates = {"left": LONG_STROKES["left"] | {"distance": "100 mm"}}
    camera = LINE["camera"] | {"trigger_delay": "10 ms"}
    line = ScriptedLine(rejects="left", belt=BELT, gates=gates, camera=camera)
    line.run(300)
    for number in range(12):
        line.feed(5 + 33 * number, **GOOD)
    assert fates(line) == [(Outcome.RODE_ON, None, None, False)] * 12


def test_doubt_that_no_stroke_can_cover_is_not_said_to_be_ejected():
    line = ScriptedLine(rejects="left", belt=BELT)
    line.run(300)
    line.feed(5, length_mm=19, frame=False)
    assert [(outcome, escaped) for outcome, _, _, escaped in fates(line)] == [("unknown", True)]


@pytest.mark.parametrize("arrives", [True, False])
def test_doubt_has_escaped_unless_its_answer_reached_the_plc(arrives):
    plc_line = Line.model_validate(LINE | {"controller": {"link": "modbus-result"}})
    tracker = ResultTracker(plc_line, AlarmBoard(), Counter())
    tracker.set_orders(Orders(LineState.RUNNING, Output.ARMED, reject_gate="right"))

    def exchange(at_s, piece):
        answer = tracker.block()
        tracker.on_reply(Question(piece=piece), Window(at_s, at_s + 1e-4), at_s)
        return answer

    for step in range(60):
        exchange(step / 500, piece=int(step >= 50))
    tracker.on_frame(judged_frame(Window(0.099, 0.0991)), 0.12)
    if arrives:
        assert exchange(0.122, piece=1).lane == 2
    else:
        tracker.on_link_error()
    assert [record.escaped for record in tracker.records()] == [not arrives]


def test_answer_is_withdrawn_once_the_plc_shows_another_id():
    """A PLC that has restarted will use the same id again."""
    plc_line = Line.model_validate(LINE | {"controller": {"link": "modbus-result"}})
    tracker = ResultTracker(plc_line, AlarmBoard(), Counter())
    tracker.set_orders(Orders(LineState.RUNNING, Output.ARMED, reject_gate="right"))
    answers = []
    for step, piece in enumerate([0] * 5 + [1] * 50 + [0] * 2):
        answers.append(tracker.block())
        tracker.on_reply(Question(piece=piece), Window(step / 500, step / 500 + 1e-4), step / 500)
    assert [(each.piece, each.lane) for each in answers[-2:]] == [(1, 2), (0, 0)]


def test_dry_run_ejects_nothing_and_raises_no_alarm():
    line = ejecting_line(Mode.DRY_RUN)
    line.feed(5, None)
    assert fates(line) == [(Outcome.RODE_ON, None, None, False)]
    assert not line.alarms
