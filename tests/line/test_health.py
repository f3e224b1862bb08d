"""What the line makes of children and devices that fail."""

import pytest

from sortd.ipc.messages import AlarmChange, CannotStart, SetMode, TestFire
from sortd.ipc.pictures import KeepPictures
from sortd.line import events
from sortd.line.events import Role
from sortd.line.logic import LineLogic
from sortd.model.alarms import Alarm
from sortd.model.errors import LinkError
from sortd.model.states import LineState, Mode
from sortd.protocol.blocks import Input
from sortd.settings.line import Line
from tests.tracking.scripted_line import LINE, ScriptedLine


def test_alarms_of_a_dead_vision_process_end_with_it_but_a_lost_camera_stays_lost():
    line = ScriptedLine()
    for name in (Alarm.LIGHT_DRIFT, Alarm.CAMERA_LOST):
        line.handle(events.FromVision(AlarmChange(name, True)))
    line.handle(events.ChildExited(Role.VISION))
    assert line.alarms == {"camera-lost"}
    line.handle(events.ChildReady(Role.VISION))
    assert not line.alarms


def test_sorting_goes_on_without_the_service():
    line = ScriptedLine()
    line.handle(events.ChildExited(Role.SERVICE))
    line.run(1)
    assert line.alarms == {"service-down"} and line.status.state is LineState.RUNNING


def test_new_vision_process_is_told_which_pictures_to_keep():
    line = ScriptedLine()
    line.order(KeepPictures(sample_share=0.5))
    line.handle(events.ChildExited(Role.VISION))
    line.to_vision.clear()
    line.handle(events.ChildReady(Role.VISION))
    assert line.to_vision == [KeepPictures(sample_share=0.5)]


def test_each_order_is_answered_at_once_by_a_status_that_shows_its_effect():
    line = ScriptedLine()
    line.order(SetMode(Mode.STOP, order_id=7))
    line.order(TestFire("left", order_id=8))
    answers = [(each.last_order_id, each.state) for each in line.to_service[-2:]]
    assert answers == [(7, LineState.STOPPING), (8, LineState.STOPPING)]


def test_line_that_is_shutting_down_obeys_no_start():
    line = ScriptedLine()
    line.handle(events.ShutDownAsked())
    line.order(SetMode(Mode.SORT))
    assert (line.write().state, line.request.outputs) == (LineState.STOPPED, 0)


@pytest.mark.parametrize("wait_for_devices", [False, True])
def test_absent_devices_end_the_daemon_unless_it_was_told_to_wait(wait_for_devices):
    logic = LineLogic(Line.model_validate(LINE), wait_for_devices=wait_for_devices)
    for event in (
        events.LinkFailed(LinkError("no PLC")),
        events.FromVision(CannotStart("no camera", "")),
        events.ChildExited(Role.VISION),
    ):
        logic.handle(event, 0)
    assert not logic.handle(events.StatusDue(), 0)
    errors = [str(each.error) for each in logic.handle(events.StatusDue(), 6)]
    assert ["no camera" in each and "no PLC" in each for each in errors] == (
        [] if wait_for_devices else [True]
    )
    assert {each.name for each in logic.status(6).alarms} == {"link-down", "camera-lost"}


def test_feeder_is_held_before_records_that_wait_for_the_service_are_lost():
    line = ScriptedLine()
    states = []
    for backlog_share in (0.4, 0.6, 0.0):
        line.handle(events.StatusDue(backlog_share))
        states.append(line.write().state)
    assert states == [LineState.RUNNING, LineState.HELD, LineState.RUNNING]


@pytest.mark.parametrize("wired", [False, True])
def test_stop_that_the_line_file_does_not_know_is_obeyed_and_explained(wired):
    line = ScriptedLine(inputs={"emergency_stop": wired})
    line.inputs |= Input.EMERGENCY_STOP | Input.STOP_LATCHED
    line.run(2)
    (alarm,) = line.status.alarms
    assert line.status.state is LineState.FAULTED and ("bridge" in alarm.detail) != wired
