from pathlib import Path

import pytest

from sortd.ipc.messages import Acknowledge, SetMode, SetUpLoaded, TestFire
from sortd.ipc.set_ups import RecipeCopy, SetUp
from sortd.line import events
from sortd.line.events import Role
from sortd.line.states import STATES, Duty
from sortd.model.records import Outcome
from sortd.model.states import LineState, Mode
from sortd.protocol.blocks import Input, Output
from tests.tracking.scripted_line import ScriptedLine


def order(line, mode, by_person=True):
    line.order(SetMode(mode, by_person))
    line.run(2)


def restart_vision(line):
    line.handle(events.ChildExited(Role.VISION))
    line.handle(events.ChildReady(Role.VISION))


def feeds(line):
    return bool(line.request.outputs & Output.FEEDER)


def test_only_sorting_ever_arms_the_gates():
    armed = {duty for duty in Duty for row in STATES[duty].values() if row.outputs & Output.ARMED}
    assert armed == {Duty.SORT, Duty.EMPTY}


@pytest.mark.parametrize("mode", [Mode.DRY_RUN, Mode.TEACH])
def test_rehearsal_records_the_verdict_and_fires_nothing(mode):
    line = ScriptedLine(mode)
    line.feed()
    line.run(400)
    assert feeds(line) and not line.commands
    assert line.records[0].verdict.lane == "left"


def test_stop_halts_the_feeder_and_sorts_what_is_on_the_belt():
    line = ScriptedLine()
    line.feed()
    order(line, Mode.STOP)
    assert line.request.state is LineState.STOPPING and not feeds(line)
    line.run(500)
    assert line.request.state is LineState.STOPPED
    assert line.records[0].outcome == "fired"


def test_after_an_emergency_stop_nothing_moves_until_a_person_starts_the_line():
    line = ScriptedLine()
    line.inputs |= Input.EMERGENCY_STOP | Input.STOP_LATCHED
    line.run(2)
    order(line, Mode.SORT)  # the button is still down
    line.inputs &= ~Input.EMERGENCY_STOP
    line.run(2)
    order(line, Mode.SORT, by_person=False)
    assert line.request.outputs == Output.RED
    order(line, Mode.SORT)
    assert line.request.outputs & Output.RESET_STOP
    line.inputs = Input.MOVING
    line.run(2)
    assert line.request.state is LineState.RUNNING


def test_passing_fault_clears_by_itself_and_stays_listed_until_acknowledged():
    line = ScriptedLine(inputs={"air_pressure": True})
    line.inputs |= Input.LOW_AIR
    line.run(2)
    assert line.request.state is LineState.FAULTED
    line.inputs = Input.MOVING
    line.run(2)
    assert feeds(line)
    assert [(each.name, each.active) for each in line.status.alarms] == [("low-air", False)]
    line.order(Acknowledge("low-air"))
    assert not line.status.alarms


def test_alarm_that_is_acknowledged_as_it_rises_still_reaches_the_service():
    line = ScriptedLine()
    line.handle(events.Stalled(0.5))
    line.run(2100)
    line.to_service.clear()
    line.order(Acknowledge())
    shown = [[each.name for each in status.alarms] for status in line.to_service]
    assert shown == [["control-stalled"], []]


def test_run_of_rejections_stops_the_feeder_until_acknowledged():
    line = ScriptedLine()
    for number in range(5):
        line.feed(5 + 40 * number, lane=None)
    line.run(3000)
    assert line.alarms == {"rejection-run"} and not feeds(line)
    line.order(Acknowledge())
    line.run(1)
    assert feeds(line)


def test_recipe_takes_over_with_no_pause():
    line = ScriptedLine()
    line.order(SetUp(2, RecipeCopy("v2", Path(), number=8)))
    line.run(2)
    assert feeds(line)
    line.answer_loads()
    line.run(1)
    assert feeds(line) and line.request.recipe == 8


def test_recipe_with_another_stroke_waits_for_a_clear_belt():
    line = ScriptedLine()
    line.feed()
    line.load(SetUp(2, RecipeCopy("v2", Path(), strokes_s={"left": 0.001})))
    line.run(250)
    assert not feeds(line) and not line.to_vision
    line.run(250)
    line.answer_loads()
    line.feed()
    line.run(100)
    assert feeds(line)
    assert [each.stroke_us for each in line.commands] == [2000, 1000]


def test_gate_is_test_fired_only_while_the_line_is_stopped():
    line = ScriptedLine()
    line.order(TestFire("left"))
    order(line, Mode.STOP)
    line.run(500)
    line.order(TestFire("right"))
    line.run(1)
    assert [each.gate for each in line.commands] == [2]
    assert line.test_firings == line.commands


def test_test_firing_that_has_not_left_when_the_line_starts_never_does():
    line = ScriptedLine(Mode.STOP)
    line.order(TestFire("left"))
    order(line, Mode.SORT)
    assert feeds(line) and not line.commands


def test_restarted_vision_is_given_the_recipe_again():
    line = ScriptedLine()
    restart_vision(line)
    line.run(1)
    assert not feeds(line)
    line.answer_loads()
    line.run(1)
    assert feeds(line) and line.request.recipe == 7


def test_old_recipe_goes_on_if_vision_restarts_during_a_change_that_then_fails():
    line = ScriptedLine()
    line.order(SetUp(2, RecipeCopy("v2", Path(), number=8)))
    line.run(1)
    restart_vision(line)
    for _ in range(3):
        line.run(1)
        for recipe in line.to_vision:
            error = "damaged" if recipe.id == 2 else None
            line.handle(events.FromVision(SetUpLoaded(recipe.id, error)))
        line.to_vision.clear()
    assert feeds(line) and line.request.recipe == 7


def test_pieces_on_the_belt_are_recorded_when_sortd_ends_with_the_link_down():
    line = ScriptedLine()
    line.feed(5), line.feed(45, frame=False)
    line.run(120)
    line.handle(events.ShutDownAsked())
    line.lose_reply()
    line.handle(events.LinkClosed())
    assert [each.outcome for each in line.records] == [Outcome.UNKNOWN, Outcome.RODE_ON]
