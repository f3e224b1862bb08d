from pathlib import Path

from sortd.ipc.messages import SetMode, SetUpLoaded
from sortd.ipc.set_ups import RecipeCopy, SetUp
from sortd.line.recipe_change import RecipeChange
from sortd.model.states import LineState, Mode
from tests.tracking.scripted_line import ScriptedLine


def set_up(number, **recipe):
    return SetUp(number, RecipeCopy(f"v{number}", Path(), **recipe))


def running_the_first():
    change = RecipeChange()
    change.want(set_up(1))
    change.on_loaded(SetUpLoaded(change.release(belt_is_clear=False).id))
    return change


def stages(change):
    return [report.stage.name for report in change.reports()]


def test_another_reject_gate_waits_for_a_clear_belt_and_can_be_overtaken_there():
    change = running_the_first()
    change.want(set_up(2, reject_gate="left"))
    assert change.holds_feeder and change.release(belt_is_clear=False) is None
    change.want(set_up(3))
    change.on_loaded(SetUpLoaded(change.release(belt_is_clear=False).id))
    assert stages(change) == ["REPLACED", "OVERTAKEN", "IN_USE"]


def test_set_up_that_vision_died_of_gives_way_to_a_later_one():
    change = running_the_first()
    change.want(set_up(2))
    change.release(belt_is_clear=True)
    change.want(set_up(3))
    change.on_vision_lost()
    assert stages(change) == ["UNLOADED", "OVERTAKEN", "WAITING"]
    assert change.release(belt_is_clear=False).id == 3


def test_even_the_recipe_in_use_is_given_up_if_it_kills_vision_at_each_load():
    change = running_the_first()
    change.on_vision_lost()
    for _ in range(2):
        assert change.release(belt_is_clear=True).id == 1
        change.on_vision_lost()
    assert stages(change) == ["FAILED"]
    assert change.is_idle and change.in_use is None


def test_reports_do_not_pile_up():
    change = running_the_first()
    for number in range(2, 50):
        change.want(set_up(number))
    assert stages(change) == ["IN_USE", *["OVERTAKEN"] * 4, "WAITING"]


def test_old_recipe_does_not_feed_into_bins_that_were_emptied_for_the_next():
    line = ScriptedLine(Mode.STOP)
    line.order(SetUp(2, RecipeCopy("v2", Path()), holds_feeder=True))
    line.order(SetMode(Mode.SORT))
    line.run(5)
    assert line.logic.state is LineState.HELD
    line.answer_loads()
    line.run(1)
    assert line.logic.state is LineState.RUNNING


def test_start_that_reaches_control_too_late_moves_nothing():
    line = ScriptedLine(Mode.STOP)
    line.order(SetMode(Mode.SORT, expires_s=0.0))
    line.run(1)
    assert line.logic.state is LineState.STOPPED
